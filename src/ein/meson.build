ein_needs = [frontend_dep, scalar_dep]
ein_lib = static_library(
  'ein',
  files(
    'callables.c',
    'derivative.c',
    'environment.c',
    'expand.c',
    'expressions.c',
    'graph.c',
    'listing.c',
    'lower.c',
    'operator.c',
    'reductions.c',
    'routines.c',
    'sequences.c',
    'services.c',
    'statements.c',
    'storage.c',
    'variation.c', 'walk.c',
  ),
  dependencies: ein_needs,
)
ein_dep = declare_dependency(link_with: ein_lib, dependencies: ein_needs)

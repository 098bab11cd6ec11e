base_needs = [threads, libm, dependency('hwloc', version: '>=2.1')]
base_lib = static_library(
  'base',
  files(
    'arena.c',
    'budget.c',
    'cpus.c',
    'diagnostics.c',
    'error.c',
    'forks.c',
    'guard.c',
    'kernel.c',
    'map.c',
    'memory.c',
    'mode.c',
    'options.c',
    'parallel.c',
    'pool.c',
    'ranks.c',
    'replacement.c',
    'samples.c',
    'settings.c',
    'spelling.c',
    'text.c',
  ),
  include_directories: includes,
  dependencies: base_needs,
)
base_dep = declare_dependency(link_with: base_lib, include_directories: includes, dependencies: base_needs)

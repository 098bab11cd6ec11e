runtime_needs = [base_dep, image_dep]
runtime_lib = static_library(
  'runtime',
  files(
    'exact_sum.c',
    'footprint.c',
    'heap.c',
    'independent.c',
    'inputs.c',
    'neighbours.c',
    'outputs.c',
    'prints.c',
    'reduce.c',
    'reports.c',
    'round.c',
    'sequences.c',
    'space_of_doubles.c',
    'space_of_floats.c',
    'store.c',
    'tiles.c',
    'together.c',
    'worker.c',
    'world.c',
  ),
  dependencies: runtime_needs,
)
runtime_dep = declare_dependency(link_with: runtime_lib, dependencies: runtime_needs)

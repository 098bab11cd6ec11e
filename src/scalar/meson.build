scalar_lib = static_library(
  'scalar',
  files(
    'fold.c',
    'function.c',
    'fuse_probes.c',
    'math/arithmetic.c',
    'math/eigen.c',
    'math/exact.c',
    'math/exponential.c',
    'math/math.c',
    'math/power.c',
    'math/trigonometry.c',
    'passes.c',
    'print.c',
    'probe.c',
    'rewrite.c',
    'schedule.c',
  ),
  dependencies: base_dep,
)
scalar_dep = declare_dependency(link_with: scalar_lib, dependencies: base_dep)

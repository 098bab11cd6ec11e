scalar_lib = static_library(
  'scalar',
  files(
    'fold.c',
    'function.c',
  ),
  dependencies: base_dep,
)
scalar_dep = declare_dependency(link_with: scalar_lib, dependencies: base_dep)

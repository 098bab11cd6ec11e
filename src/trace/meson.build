trace_needs = [base_dep]
trace_lib = static_library('trace', files('writer.c'), dependencies: trace_needs)
trace_dep = declare_dependency(link_with: trace_lib, dependencies: trace_needs)

subdir('page')
subdir('figures')

figures_needs = [base_dep, dependency('zlib')]
figures_lib = static_library(
  'trace-figures',
  files(
    'caches.c',
    'events.c',
    'figures.c',
    'findings.c',
    'input.c',
    'json.c',
    'lru.c',
    'read_accesses.c',
    'read_diderot.c',
    'read_halide.c',
    'timeline.c',
    'window.c',
    'write_json.c',
    'write_perfetto.c',
    'write_summary.c',
  ),
  trace_page_source,
  # The loops over cells count on inlining.
  c_args: get_option('optimization') == '2' and get_option('b_sanitize') == 'none' ? ['-O3'] : [],
  dependencies: figures_needs,
)
figures_dep = declare_dependency(link_with: figures_lib, dependencies: figures_needs)

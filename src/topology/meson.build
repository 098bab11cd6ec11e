# The inner loops count on being vectorized and unrolled.
topology_flags = get_option('optimization') == '2' and get_option('b_sanitize') == 'none' ? ['-O3'] : []

loop_tables = {'portable_loops': []}
if host_machine.cpu_family() == 'x86_64'
  loop_tables += {'avx2_loops': ['-mavx2']}
endif
loop_libs = []
foreach name, flags : loop_tables
  loop_libs += static_library(
    name,
    'loops.c',
    c_args: topology_flags + no_coverage + flags + ['-DLOOPS=' + name],
    dependencies: image_dep,
  )
endforeach

topology_lib = static_library(
  'topology',
  files(
    'arrays.c',
    'bundle.c',
    'classify.c',
    'column.c',
    'csv.c',
    'device_kernel.c',
    'devices.c',
    'files.c',
    'graph.c',
    'grid.c',
    'link.c',
    'pairing.c',
    'paths.c',
    'saturation.c',
    'simplify.c',
    'source.c',
    'stitch.c',
    'sweep.c',
    'trace.c',
  ),
  c_args: topology_flags,
  link_whole: loop_libs,
  dependencies: image_dep,
)
topology_dep = declare_dependency(link_with: topology_lib, dependencies: [image_dep, scalar_dep, device_dep])

# No code here reads errno or the floating-point flags, and without them loops over sqrt become vectors.
geometry_flags = ['-fno-math-errno', '-fno-trapping-math'] + no_coverage

geometry_cpus = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  geometry_cpus += {'avx2': ['-DFOR_AVX2', '-mavx2', '-mbmi', '-mbmi2']}
endif
geometry_kernels = []
foreach name, flags : geometry_cpus
  geometry_kernels += static_library(
    'geometry_' + name,
    files('kernel_classify.c', 'kernel_edges.c', 'kernel_plane.c', 'kernel_points.c'),
    c_args: geometry_flags + flags,
    override_options: get_option('b_sanitize') == 'none' ? ['optimization=3'] : [],
    dependencies: image_dep,
  )
endforeach

mesh_readers = static_library(
  'mesh_readers',
  files('load/columns.c', 'load/draft.c', 'load/load.c', 'load/ply.c', 'load/text.c', 'load/vtk.c'),
  dependencies: image_dep,
)

geometry_lib = static_library(
  'geometry',
  files(
    'cases.c',
    'contour.c',
    'device/bit_kernels.c',
    'device/contour_kernels.c',
    'device/offload.c',
    'device/operators.c',
    'device/point_kernels.c',
    'device/samples.c',
    'device/threshold_kernels.c',
    'field_crossings.c',
    'grid.c',
    'marching_simplices.c',
    'mesh.c',
    'mesh_binary.c',
    'mesh_edit.c',
    'mesh_save.c',
    'mesh_text.c',
    'mesh_vtp.c',
    'points/glyph_sites.c',
    'points/glyph_templates.c',
    'points/glyphs.c',
    'points/halo_cubes.c',
    'points/halo_links.c',
    'points/halos.c',
    'points/kdtree_build.c',
    'points/kdtree_nearest.c',
    'points/kdtree_order.c',
    'points/kdtree_range.c',
    'points/points.c',
    'statistics.c',
    'stitch.c',
    'threshold.c',
    'threshold_mesh.c',
  ),
  c_args: geometry_flags,
  link_whole: geometry_kernels + [mesh_readers],
  dependencies: image_dep,
)
geometry_dep = declare_dependency(link_with: geometry_lib, dependencies: [image_dep, scalar_dep, device_dep])

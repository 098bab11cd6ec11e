geometry_lib = static_library(
  'geometry',
  files(
    'mesh.c',
    'mesh_binary.c',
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
  ),
  # No code here reads errno or the floating-point flags, and without them loops over sqrt become vectors.
  c_args: ['-fno-math-errno', '-fno-trapping-math'],
  dependencies: image_dep,
)
geometry_dep = declare_dependency(link_with: geometry_lib, dependencies: image_dep)

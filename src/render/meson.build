render_lib = static_library(
  'render',
  files(
    'camera.c',
    'chart.c',
    'colours.c',
    'draw.c',
    'image_layer.c',
    'legend.c',
    'light.c',
    'mesh_layer.c',
    'persistence.c',
    'raster.c',
    'settings.c',
    'sheet.c',
    'survey.c',
    'volume_layer.c',
  ),
  c_args: geometry_flags,
  dependencies: geometry_dep,
)
render_dep = declare_dependency(link_with: render_lib, dependencies: geometry_dep)

# Teem and bzip2 have no pkg-config files.
teem = cc.find_library('teem', has_headers: ['teem/nrrd.h'])
image_needs = [base_dep, teem, cc.find_library('bz2', has_headers: ['bzlib.h']), dependency('zlib'), dependency('libpng')]
image_lib = static_library(
  'image',
  files(
    'affine.c',
    'array.c',
    'canvas.c',
    'components.c',
    'contents.c',
    'decompress.c',
    'encodings.c',
    'font.c',
    'filter.c',
    'header.c',
    'header_axes.c',
    'layout.c',
    'like.c',
    'lines.c',
    'load.c',
    'nrrd_load.c',
    'nrrd_save.c',
    'nrrd_struct.c',
    'picture.c',
    'png.c',
    'pnm.c',
    'reader.c',
    'save.c',
    'space.c',
    'table.c',
    'view.c',
    'vtk_xml.c',
    'writer.c',
  ),
  dependencies: image_needs,
)
image_dep = declare_dependency(link_with: image_lib, dependencies: image_needs)

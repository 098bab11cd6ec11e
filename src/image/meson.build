# Teem, bzip2 and libnifti2 have no pkg-config files.
teem = cc.find_library('teem', has_headers: ['teem/nrrd.h'])
image_needs = [base_dep, teem, cc.find_library('bz2', has_headers: ['bzlib.h']), dependency('zlib'), dependency('libpng')]
nifti = declare_dependency(
  dependencies: cc.find_library('nifti2', has_headers: ['nifti/nifti2.h']),
  compile_args: ['-idirafter', '/usr/include/nifti'],
)
# libtiff is loaded at its first use, except in a wheel, which can only carry the libraries that it links.
tiff = dependency('libtiff-4', version: '>=4.5')
if get_option('python')
  tiff = declare_dependency(dependencies: tiff, compile_args: '-DTIFF_IS_LINKED')
else
  tiff = tiff.partial_dependency(compile_args: true, includes: true)
endif
image_needs += [nifti, tiff, cc.find_library('deflate', has_headers: ['libdeflate.h']), dependency('expat'), dependency('dl')]
# A wheel carries only what is linked.
if get_option('python')
  image_needs += declare_dependency(link_args: '-Wl,--push-state,--no-as-needed,-ltiff,--pop-state')
endif
image_lib = static_library(
  'image',
  files(
    'affine.c',
    'array.c',
    'canvas.c',
    'components.c',
    'contents.c',
    'data_files.c',
    'decompress.c',
    'describe.c',
    'encodings.c',
    'filter.c',
    'font.c',
    'gzip.c',
    'header.c',
    'header_axes.c',
    'layout.c',
    'like.c',
    'lines.c',
    'load.c',
    'metaimage.c',
    'nifti_load.c',
    'nifti_save.c',
    'npy.c',
    'nrrd_load.c',
    'nrrd_save.c',
    'nrrd_struct.c',
    'picture.c',
    'png.c',
    'pnm.c',
    'reader.c',
    'save.c',
    'series.c',
    'space.c',
    'summary.c',
    'table.c',
    'table_save.c',
    'tiff.c',
    'tiff_library.c',
    'view.c',
    'vti_data.c',
    'vti_load.c',
    'vtk_grid.c',
    'vtk_legacy.c',
    'vtk_outline.c',
    'vtk_save.c',
    'vtk_xml.c',
    'writer.c',
  ),
  dependencies: image_needs,
)
image_dep = declare_dependency(link_with: image_lib, dependencies: image_needs)

project(
  'diderot-jit',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=c17', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
# Contraction is off so that constant folding and the runtime round the same way on every host.
add_project_arguments(
  '-D_GNU_SOURCE', '-ffp-contract=off', '-ffunction-sections', '-fvisibility=hidden',
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', '-Wno-missing-field-initializers',
  language: 'c',
)
# A finding ends the process. GCC would otherwise warn of null formats on the paths that carry on after one.
if get_option('b_sanitize') != 'none'
  add_project_arguments('-fno-sanitize-recover=all', language: 'c')
endif
public_includes = include_directories('include')
includes = [public_includes, include_directories('src')]
threads = dependency('threads')
libm = cc.find_library('m')

subdir('src')
if get_option('python')
  subdir('bindings/python')
  subdir_done()
endif
subdir('examples/demo')
subdir('tests')

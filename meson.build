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
  # Clang would read the bytes before a function that it calls, which generated code lacks, and would warn of the loops
  # that its checks keep from being unrolled.
  if cc.get_id() == 'clang'
    add_project_arguments('-fno-sanitize=function', '-Wno-pass-failed', language: 'c')
  endif
endif
# Fuzzers steer by coverage. Numerical code that reads no input leaves it out, to build and run sooner.
no_coverage = []
if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fsanitize-address-use-after-return=never', language: 'c')
  no_coverage = ['-fno-sanitize=fuzzer-no-link']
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

# NAME.c is listed with what it links.
reading_dep = declare_dependency(
  sources: files('reading.c'),
  compile_args: no_coverage,
  dependencies: api_dep,
  include_directories: includes,
)
compiling_dep = declare_dependency(
  sources: files('compiling.c', 'mutate_program.c'),
  compile_args: no_coverage,
  dependencies: api_dep,
  include_directories: includes,
)
programs_dep = declare_dependency(compile_args: '-DSOURCES="@0@"'.format(meson.current_source_dir()))
fuzzers = {
  'checkpoints': [reading_dep, programs_dep, dependency('zlib')],
  'compiler': [compiling_dep],
  'frontend': [compiling_dep],
  'images': [reading_dep, dependency('zlib')],
  'meshes': [reading_dep],
  'stored': [reading_dep],
  'traces': [reading_dep],
}

foreach name, needs : fuzzers
  if get_option('fuzzers')
    executable(name, name + '.c', dependencies: needs, link_args: '-fsanitize=fuzzer')
  else # so that the linter learns its flags
    static_library(name, name + '.c', dependencies: needs, build_by_default: false)
  endif
endforeach

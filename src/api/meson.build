exports = files('exports.map')
api_lib = shared_library(
  'diderot-jit',
  files(
    'array.c',
    'c_signature.c',
    'call.c',
    'diagnostics.c',
    'diderotc.c',
    'dropin.c',
    'externs.c',
    'field.c',
    'field_probe.c',
    'field_programs.c',
    'field_sampler.c',
    'field_source.c',
    'files.c',
    'graph_mesh.c',
    'geometry.c',
    'inputs.c',
    'library.c',
    'listing.c',
    'mesh.c',
    'operators.c',
    'outputs.c',
    'points.c',
    'program.c',
    'reflection.c',
    'repl.c',
    'repl_outline.c',
    'source.c',
    'specialization.c',
    'statistics.c',
    'stats.c',
    'sweep/cases.c',
    'sweep/csv.c',
    'sweep/files.c',
    'sweep/folder.c',
    'sweep/index.c',
    'sweep/records.c',
    'sweep/running.c',
    'sweep/sheet.c',
    'sweep/sweep.c',
    'sweep/thumbnail.c',
    'topology.c',
    'world.c',
  ),
  c_args: '-DDIDEROT_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [dependency('libffi'), base_dep, frontend_dep, scalar_dep, ein_dep, backend_dep, image_dep, runtime_dep, geometry_dep, topology_dep],
  # LLVM stays hidden from a host that has its own. The pool's threads outlive dlclose, so the code must too.
  link_args: [
    '-Wl,--exclude-libs,ALL,--gc-sections,--as-needed,--build-id=sha1,-z,nodelete',
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  ],
  link_depends: exports,
  version: meson.project_version(),
  soversion: 0,
  install: true,
)
api_dep = declare_dependency(link_with: api_lib, include_directories: public_includes)

install_subdir(meson.project_source_root() / 'include/diderot', install_dir: get_option('includedir'))
import('pkgconfig').generate(
  api_lib,
  description: 'Compiles and runs Diderot programs at run time',
  # Outside /usr, a host would otherwise need LD_LIBRARY_PATH or ldconfig.
  libraries: get_option('prefix') == '/usr' ? [] : ['-Wl,-rpath,${libdir}'],
)
subdir('cmake')

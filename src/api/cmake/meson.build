# What find_package(diderot-jit) reads. Its paths are relative, so the whole prefix can be moved.
cmake_folder = get_option('libdir') / 'cmake/diderot-jit'
to_headers = get_option('prefix') / get_option('includedir')
if not (get_option('libdir').startswith('/') or get_option('includedir').startswith('/'))
  to_headers = '${_diderot_here}'
  foreach folder : cmake_folder.split('/')
    to_headers = to_headers / '..'
  endforeach
  to_headers = to_headers / get_option('includedir')
endif
foreach name : ['diderot-jit-config.cmake', 'diderot-jit-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {'VERSION': meson.project_version(), 'HEADERS': to_headers},
    install_dir: cmake_folder,
    install_tag: 'devel',
  )
endforeach

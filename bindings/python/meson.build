# The package carries stripped copies of the library and the command. They lie as in the build folder, so the command's
# relative path to the library holds.
python = import('python').find_installation(pure: false)
strip = find_program('strip')

install_subdir(
  'diderot',
  install_dir: python.get_install_dir(),
  exclude_directories: ['__pycache__'],
  install_tag: 'python-runtime',
)
foreach part : [[api_lib, 'api', 'libdiderot-jit.so.0'], [diderot_exe, 'cli', 'command']]
  custom_target(
    input: part[0],
    output: part[2],
    command: [strip, '-o', '@OUTPUT@', '@INPUT@'],
    install: true,
    install_dir: python.get_install_dir() / 'diderot/_engine' / part[1],
    install_tag: 'python-runtime',
  )
endforeach

# An installed command finds the library by a relative path, so the whole prefix can be moved.
fs = import('fs')
if fs.is_absolute(get_option('bindir')) or fs.is_absolute(get_option('libdir'))
  cli_rpath = get_option('prefix') / get_option('libdir')
else
  cli_rpath = '$ORIGIN'
  foreach folder : get_option('bindir').split('/')
    cli_rpath = cli_rpath / '..'
  endforeach
  cli_rpath = cli_rpath / get_option('libdir')
endif

cli_lib = static_library(
  'cli',
  files(
    'arguments.c',
    'checkpoints.c',
    'flags.c',
    'follow.c',
    'interrupt.c',
    'job.c',
    'progress.c',
    'report.c',
    'runner.c',
    'saving.c',
    'source.c',
  ),
  include_directories: includes,
)
cli_dep = declare_dependency(link_with: cli_lib, include_directories: includes, dependencies: api_dep)

subdir('repl')

diderot_exe = executable(
  'diderot',
  files(
    'command.c',
    'extrema.c',
    'histogram_command.c',
    'info.c',
    'geometry_commands.c',
    'main.c',
    'mesh_input.c',
    'operator.c',
    'operator_input.c',
    'point_commands.c',
    'program_commands.c',
    'render_command.c',
    'watch.c',
    'sweep_command.c',
    'table_output.c',
    'trace_command.c',
  ),
  dependencies: [
    cli_dep,
    repl_dep,
  ],
  install: true,
  install_rpath: cli_rpath,
)
diderotc_exe = executable(
  'diderotc',
  files(
    'diderotc/build.c',
    'diderotc/executable.c',
    'diderotc/library.c',
    'diderotc/main.c',
    'diderotc/object.c',
    'diderotc/stubs.S',
  ),
  dependencies: [cli_dep, base_dep],
  install: true,
  install_rpath: cli_rpath,
)

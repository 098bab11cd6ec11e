# The command loads this only when mpirun has started it, so nothing else depends on MPI.
open_mpi = dependency('ompi-c', required: get_option('mpi'), include_type: 'system')
if open_mpi.found() and not get_option('python')
  shared_module(
    'diderot-mpi',
    files('calls.c', 'job.c', 'waiting.c'),
    name_prefix: '',
    include_directories: includes,
    dependencies: open_mpi,
    install: true,
    install_dir: get_option('libdir') / 'diderot-jit',
  )
endif

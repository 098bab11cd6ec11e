# The sanitizers allocate before they are ready to check anything.
allocator = static_library('allocator', 'allocator.c', c_args: '-fno-sanitize=all')
# test_allocation_faults.py runs these.
executable(
  'allocations',
  'file_scenarios.c',
  'operator_scenarios.c',
  'program_scenarios.c',
  'trials.c',
  dependencies: [api_dep, threads],
  link_whole: allocator,
)
executable('llvm_errors', 'llvm_errors.c', dependencies: backend_dep)

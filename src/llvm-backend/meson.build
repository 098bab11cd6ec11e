# Meson's own LLVM dependency knows no version past 15. LLVM is linked statically and hidden, because a host may hold
# another copy: a shared one crashes beside PoCL's.
llvm_config = find_program('llvm-config-22', 'llvm-config-21', 'llvm-config-20', 'llvm-config-19', 'llvm-config', version: '>=19')
llvm_components = ['orcjit', 'orcdebugging', 'native']
llvm_targets = run_command(llvm_config, '--targets-built', check: true).stdout().split()
device_flags = []
foreach target, oldest : {'SPIRV': '>=20', 'NVPTX': '>=19'}
  if target in llvm_targets and llvm_config.version().version_compare(oldest)
    llvm_components += target.to_lower()
    device_flags += '-DHAS_' + target
  endif
endforeach
if 'spirv' in llvm_components # for spirv_state.c
  spirv_archive = run_command(llvm_config, '--libdir', check: true).stdout().strip() / 'libLLVMSPIRVCodeGen.a'
  foreach symbol : run_command('nm', '-gP', '--defined-only', spirv_archive, check: false).stdout().split('\n')
    if symbol.startswith('_ZN4llvm19SPIRVModuleAnalysis3MAIE ') and symbol.split().length() == 4
      device_flags += '-DSPIRV_STATE_BYTES=0x' + symbol.split()[3]
    endif
  endforeach
endif
# The C++ library is private too, so that rescue.c can handle the failures of its `new`.
llvm = declare_dependency(
  compile_args: ['-isystem', run_command(llvm_config, '--includedir', check: true).stdout().strip()],
  link_args: run_command(llvm_config, '--link-static', '--libfiles', llvm_components, check: true).stdout().split()
  + ['-l:libstdc++.a', '-lm', '-lz', '-lzstd'],
)
backend_needs = [scalar_dep, llvm]
backend_lib = static_library(
  'backend',
  files(
    'arithmetic.c',
    'backend.c',
    'cache.c',
    'convolve.c',
    'debugger.c',
    'device_axes.c',
    'device_code.c',
    'device_emit.c',
    'device_rows.c',
    'emit.c',
    'generation.c',
    'grids.c',
    'jit.c',
    'memory.c',
    'rescue.c',
    'row_sums.c',
    'runs.c',
    'spirv_state.c',
    'strided.c',
    'target.c',
    'vectors.c',
  ),
  c_args: device_flags,
  dependencies: backend_needs,
)
backend_dep = declare_dependency(link_with: backend_lib, dependencies: backend_needs)

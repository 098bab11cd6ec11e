device_needs = [base_dep, threads, cc.find_library('dl', required: false)]
device_lib = static_library('device', files('devices.c', 'host_state.c', 'kernels.c', 'opencl.c', 'queue.c'), dependencies: device_needs)
device_dep = declare_dependency(link_with: device_lib, dependencies: device_needs)

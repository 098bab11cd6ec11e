# Programs that need a device. test_devices.py runs them.
executable('kernel', 'kernel.c', dependencies: [backend_dep, device_dep, libm])
shared_module('faults', 'faults.c')
executable('operator_modules', 'operator_modules.c', dependencies: [backend_dep, geometry_dep, topology_dep, libm])

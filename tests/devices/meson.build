# Programs that need a device. test_devices.py runs them.
executable('kernel', 'kernel.c', dependencies: [backend_dep, device_dep, libm])
shared_module('faults', 'faults.c')

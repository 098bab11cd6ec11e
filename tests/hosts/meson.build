# test_host_process.py runs it.
executable('host', 'host.c', 'tour.c', dependencies: [api_dep, threads, libm])

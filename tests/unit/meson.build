# NAME_test.c is a program that exits with 0 when its checks hold. Each is listed with what it links.
unit_tests = {
  'api': [api_dep, threads, libm],
  'call': [api_dep, libm],
  'canvas': [image_dep],
  'eigen': [scalar_dep],
  'field': [api_dep, threads, libm],
  'geometry': [api_dep, libm],
  'host_memory': [api_dep, libm],
  'image': [image_dep],
  'kdtree': [geometry_dep],
  'math': [scalar_dep],
  'parallel': [base_dep],
  'pool': [base_dep],
  'resume': [api_dep, threads],
  'text': [base_dep],
}

foreach name, needs : unit_tests
  test(name, executable(name + '_test', name + '_test.c', dependencies: needs))
endforeach

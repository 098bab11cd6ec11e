executable(
  'demo',
  'demo.c',
  c_args: '-DDEMO_FOLDER="@0@"'.format(meson.current_source_dir()),
  dependencies: [api_dep, libm],
)

runtime_needs = [base_dep, image_dep, device_dep, trace_dep]

spaces = {'space_of_floats': ['-DREAL_BYTES=4'], 'space_of_doubles': ['-DREAL_BYTES=8']}
if host_machine.cpu_family() == 'x86_64'
  spaces += {'avx2_space_of_floats': ['-DREAL_BYTES=4', '-mavx2'], 'avx2_space_of_doubles': ['-DREAL_BYTES=8', '-mavx2']}
endif
space_libs = []
foreach name, flags : spaces
  flags += no_coverage + ['-DSPACE=' + name]
  space_libs += static_library(name, 'space.c', c_args: flags, dependencies: runtime_needs)
endforeach

runtime_lib = static_library(
  'runtime',
  files(
    'batch.c',
    'bins.c',
    'bins_sort.c',
    'bounds.c',
    'bounds_strip.c',
    'caller.c',
    'checkpoint/blocks.c',
    'checkpoint/facts.c',
    'checkpoint/restore.c',
    'checkpoint/save.c',
    'device_independent.c',
    'device_launches.c',
    'device_neighbours.c',
    'device_pool.c',
    'device_reduce.c',
    'device_together.c',
    'device_world.c',
    'exact_sum.c',
    'externs.c',
    'footprint.c',
    'heap.c',
    'independent.c',
    'inputs.c',
    'inspect.c',
    'neighbours.c',
    'outputs.c',
    'paging.c',
    'prints.c',
    'records.c',
    'ranks/census.c',
    'ranks/collect.c',
    'ranks/halo.c',
    'ranks/likeness.c',
    'ranks/migration.c',
    'ranks/totals.c',
    'reduce.c',
    'reports.c',
    'resample.c',
    'round.c',
    'sequences.c',
    'store.c',
    'tiles.c',
    'together.c',
    'watching/choice.c',
    'watching/describe.c',
    'watching/events.c',
    'watching/follower.c',
    'watching/lifetimes.c',
    'watching/recorder.c',
    'watching/replay.c',
    'watching/sampler.c',
    'watching/watch.c',
    'worker.c',
    'world.c',
  ),
  link_whole: space_libs,
  dependencies: runtime_needs,
)
runtime_dep = declare_dependency(link_with: runtime_lib, dependencies: runtime_needs)

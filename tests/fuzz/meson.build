# NAME.c is listed with what it links.
fuzzers = {
}

foreach name, needs : fuzzers
  if get_option('fuzzers')
    executable(name, name + '.c', dependencies: needs, link_args: '-fsanitize=fuzzer')
  else # so that the linter learns its flags
    static_library(name, name + '.c', dependencies: needs, build_by_default: false)
  endif
endforeach

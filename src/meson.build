# Each folder defines one static library and NAME_dep, which brings in what it may use.
subdir('base')
subdir('frontend')
subdir('image')
subdir('scalar')
subdir('ein')
subdir('llvm-backend')
subdir('runtime')

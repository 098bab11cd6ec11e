# cmake -S . -B build && cmake --build build
# Add -DCMAKE_PREFIX_PATH=PREFIX if the library is not installed in a usual place.
cmake_minimum_required(VERSION 3.16)
project(diderot-hosts C CXX)

find_package(diderot-jit 0.1 REQUIRED)

add_executable(descend descend.c)
target_link_libraries(descend PRIVATE diderot-jit::diderot-jit)

add_executable(heat heat.cpp)
target_compile_features(heat PRIVATE cxx_std_17)
target_link_libraries(heat PRIVATE diderot-jit::diderot-jit)

find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(SDL IMPORTED_TARGET sdl2 SDL2_ttf fontconfig)
endif()
if(SDL_FOUND)
  find_package(Threads REQUIRED)
  add_executable(sliders viewer/main.cpp viewer/controls.cpp viewer/renderer.cpp viewer/window.cpp)
  target_compile_features(sliders PRIVATE cxx_std_17)
  target_link_libraries(sliders PRIVATE diderot-jit::diderot-jit PkgConfig::SDL Threads::Threads)
else()
  message(STATUS "Leaving out the viewer, which needs SDL2, SDL2_ttf and fontconfig")
endif()

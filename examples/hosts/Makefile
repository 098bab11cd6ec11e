# `make` builds the hosts through pkg-config, and `make sliders` the viewer.
# Set PKG_CONFIG_PATH if the library is not installed in a usual place.
CFLAGS ?= -O2
CXXFLAGS ?= -O2
DIDEROT = $(shell pkg-config --cflags --libs diderot-jit)
SDL = $(shell pkg-config --cflags --libs sdl2 SDL2_ttf fontconfig)

all: descend heat

descend: descend.c
	$(CC) $(CFLAGS) $< $(DIDEROT) -o $@

heat: heat.cpp diderot.hpp
	$(CXX) -std=c++17 $(CXXFLAGS) $< $(DIDEROT) -o $@

sliders: $(wildcard viewer/*) diderot.hpp
	$(CXX) -std=c++17 -pthread $(CXXFLAGS) $(filter %.cpp,$^) $(DIDEROT) $(SDL) -o $@

// Analyses a running simulation in place: the host diffuses heat along a ring, and a program finds the steepest slope
// between its cells. The cells are never copied, and the program is compiled once.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include "diderot.hpp"

namespace
{

const char *const source = R"(#version 2.0
input image(1)[] cells;
field#4(1)[] T = c4hexic ⊛ wrap(cells);
strand point(int i) { output real slope = |∇T(i/4.0)|; update { stabilize; } }
create_array { point(i) | i in 0..4*size(cells)[0] - 1 }
)";

void diffuse(std::vector<double> &cells)
{
    const std::vector<double> old = cells;
    const size_t count = old.size();
    for (size_t i = 0; i < count; i++)
        cells[i] = (old[(i + count - 1) % count] + 2 * old[i] + old[(i + 1) % count]) / 4;
}

void simulate()
{
    const int64_t count = 64;
    std::vector<double> cells(count);
    for (int64_t i = 0; i < count; i++)
        cells[i] = 100 * std::sin(2 * M_PI * static_cast<double>(i) / count);

    const char *const options[] = {"double", nullptr};
    const diderot::Program program = diderot::compile(source, "slope", options);
    const diderot::World world = diderot::make_world(program);
    diderot_array *wrapped = nullptr;
    diderot::check(diderot_array_wrap(cells.data(), DIDEROT_FLOAT64, 1, &count, nullptr, nullptr, nullptr, &wrapped));
    const diderot::Array image(wrapped);
    diderot::check(diderot_world_set_array(world.get(), "cells", image.get()));

    for (int time = 100; time <= 500; time += 100) {
        for (int step = 0; step < 100; step++)
            diffuse(cells);
        diderot_array_changed(image.get());
        diderot::check(diderot_world_start(world.get()));
        diderot::check(diderot_world_run(world.get(), 0, nullptr));
        const diderot::Array slopes = diderot::output(world, "slope");
        const auto *first = static_cast<const double *>(diderot_array_data(slopes.get()));
        std::printf("time %d: steepest slope %.4f\n", time,
                    *std::max_element(first, first + diderot_array_shape(slopes.get())[0]));
    }
}

} // namespace

int main()
{
    try {
        simulate();
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}

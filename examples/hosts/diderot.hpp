// All that C++ needs on top of the C interface: handles that free themselves, and failures as exceptions.
#pragma once

#include <diderot/diderot.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace diderot
{

struct Free {
    void operator()(diderot_program *program) const { diderot_program_free(program); }
    void operator()(diderot_world *world) const { diderot_world_free(world); }
    void operator()(diderot_array *array) const { diderot_array_free(array); }
};

using Program = std::unique_ptr<diderot_program, Free>;
using World = std::unique_ptr<diderot_world, Free>;
using Array = std::unique_ptr<diderot_array, Free>;

inline void check(diderot_status status)
{
    if (status != DIDEROT_OK)
        throw std::runtime_error(diderot_error_message());
}

inline Program compile(const std::string &source, const std::string &name, const char *const *options = nullptr)
{
    diderot_program *program = nullptr;
    check(diderot_compile(source.c_str(), name.c_str(), options, &program));
    return Program(program);
}

inline World make_world(const Program &program)
{
    diderot_world *world = nullptr;
    check(diderot_world_new(program.get(), nullptr, &world));
    return World(world);
}

inline Array output(const World &world, const char *name)
{
    diderot_array *array = nullptr;
    check(diderot_world_output(world.get(), name, &array));
    return Array(array);
}

} // namespace diderot

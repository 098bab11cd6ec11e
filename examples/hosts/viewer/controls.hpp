// Sliders for any program, made from what it says about its inputs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "../diderot.hpp"

// Each input's value, as typed on a command line.
using Inputs = std::map<std::string, std::string>;

// One scalar of an input.
struct Slider {
    const diderot_variable *input;
    std::string name;
    double value, initial, low, high;

    [[nodiscard]] double fraction() const { return (value - low) / (high - low); }
    [[nodiscard]] std::string text() const;
    void slide_to(double fraction);
    // By hundredths of the range, which grows if the value leaves it.
    void nudge(int steps);
};

// `given` holds values and ranges (`LOW:HIGH`). Those that became sliders are taken out of it.
std::vector<Slider> make_sliders(const diderot_program *program, Inputs &given);
Inputs slider_inputs(const std::vector<Slider> &sliders);

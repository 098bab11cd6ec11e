#include "controls.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <sstream>

namespace
{

size_t scalar_count(const diderot_variable &input)
{
    size_t count = 1;
    for (size_t axis = 0; axis < input.rank; axis++)
        count *= static_cast<size_t>(input.shape[axis]);
    return count;
}

double sample(const diderot_array *array, size_t index)
{
    const void *data = diderot_array_data(array);
    switch (diderot_array_sample_type(array)) {
    case DIDEROT_UINT8: return static_cast<const uint8_t *>(data)[index];
    case DIDEROT_INT32: return static_cast<const int32_t *>(data)[index];
    case DIDEROT_INT64: return static_cast<double>(static_cast<const int64_t *>(data)[index]);
    case DIDEROT_FLOAT32: return static_cast<const float *>(data)[index];
    default: return static_cast<const double *>(data)[index];
    }
}

// Reads "1,2,3", "true" or "0:10". Anything else gives too few numbers, and is left for the library to judge.
std::vector<double> read_numbers(const diderot_variable &input, std::string text)
{
    if (input.kind == DIDEROT_KIND_BOOL && (text == "true" || text == "false"))
        return {text == "true" ? 1.0 : 0.0};
    std::replace_if(text.begin(), text.end(), [](char c) { return c == ',' || c == ':' || c == '[' || c == ']'; }, ' ');
    std::istringstream words(text);
    std::vector<double> numbers;
    for (double number = 0; words >> number;)
        numbers.push_back(number);
    return words.eof() ? numbers : std::vector<double>();
}

// A program declares no ranges, so a scalar gets 0 to twice its value, and a vector's components share one about 0.
std::array<double, 2> guess_range(const diderot_variable &input, const std::vector<double> &values)
{
    double largest = 0;
    for (const double value : values)
        largest = std::max(largest, std::abs(value));
    const double reach = largest > 0 ? 2 * largest : input.kind == DIDEROT_KIND_INT ? 10 : 1;
    if (input.kind == DIDEROT_KIND_BOOL)
        return {0, 1};
    if (values.size() > 1 || values[0] == 0)
        return {-reach, reach};
    if (values[0] < 0)
        return {-reach, 0};
    return {input.kind == DIDEROT_KIND_INT && reach > 2 ? 1 : input.kind == DIDEROT_KIND_INT ? 0 : reach / 100, reach};
}

void add_sliders(const diderot_variable &input, Inputs &given, std::vector<Slider> &sliders)
{
    const size_t count = scalar_count(input);
    std::vector<double> values(count), range;
    for (size_t i = 0; input.default_value && i < count; i++)
        values[i] = sample(input.default_value, i);
    const auto text = given.find(input.name);
    if (text != given.end()) {
        const bool is_range = text->second.find(':') != std::string::npos;
        (is_range ? range : values) = read_numbers(input, text->second);
        if (is_range && (range.size() != 2 || !(range[0] < range[1])))
            throw std::runtime_error("expected LOW:HIGH for " + text->first + ", found " + text->second);
        if (values.size() != count)
            return;
        given.erase(text);
    } else if (input.default_text && !input.default_value) {
        return; // its default follows other inputs
    }
    if (values.empty() || !std::all_of(values.begin(), values.end(), [](double value) { return std::isfinite(value); }))
        return;
    const auto [low, high] = range.empty() ? guess_range(input, values) : std::array{range[0], range[1]};
    for (size_t i = 0; i < count; i++) {
        const double value = std::clamp(values[i], low, high);
        const std::string name = input.name + (count > 1 ? "[" + std::to_string(i) + "]" : "");
        sliders.push_back({&input, name, value, value, low, high});
    }
}

} // namespace

std::string Slider::text() const
{
    if (input->kind == DIDEROT_KIND_BOOL)
        return value != 0 ? "true" : "false";
    std::array<char, 32> digits{};
    std::snprintf(digits.data(), digits.size(), input->kind == DIDEROT_KIND_INT ? "%.18g" : "%.7g", value);
    return digits.data();
}

// To a round number.
void Slider::slide_to(double fraction)
{
    const double fine = std::pow(10, std::floor(std::log10(high - low)) - 2);
    const double unit = input->kind == DIDEROT_KIND_REAL ? fine : std::max(fine, 1.0);
    value = std::clamp(std::round((low + fraction * (high - low)) / unit) * unit, low, high) + 0.0;
}

void Slider::nudge(int steps)
{
    const double step = (high - low) / 100;
    const double wanted = value + steps * (input->kind == DIDEROT_KIND_REAL ? step : std::ceil(step));
    if (input->kind != DIDEROT_KIND_BOOL) {
        low = std::min(low, wanted);
        high = std::max(high, wanted);
    }
    slide_to((wanted - low) / (high - low));
}

std::vector<Slider> make_sliders(const diderot_program *program, Inputs &given)
{
    std::vector<Slider> sliders;
    for (size_t i = 0; i < diderot_program_input_count(program); i++) {
        const diderot_variable &input = *diderot_program_input(program, i);
        if (!input.is_dynamic && input.kind != DIDEROT_KIND_STRING && input.kind != DIDEROT_KIND_IMAGE)
            add_sliders(input, given, sliders);
    }
    return sliders;
}

Inputs slider_inputs(const std::vector<Slider> &sliders)
{
    Inputs inputs;
    for (const Slider &slider : sliders) {
        std::string &text = inputs[slider.input->name];
        text += (text.empty() ? "" : ",") + slider.text();
    }
    return inputs;
}

#include "renderer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace
{

// A frame that is nearly done is worth finishing: otherwise a steady drag would show nothing until it ended.
constexpr double PATIENCE_SECONDS = 0.15;

const diderot_variable *find_picture(const diderot_program *program)
{
    for (size_t i = 0; diderot_program_grid_rank(program) == 2 && i < diderot_program_output_count(program); i++) {
        const diderot_variable *output = diderot_program_output(program, i);
        if (!output->is_dynamic && (output->rank == 0 || (output->rank == 1 && output->shape[0] <= 4)))
            return output;
    }
    throw std::runtime_error(
        "the program makes no picture: it needs a grid with two axes, and an output of 1 to 4 numbers");
}

// Values outside [0, 1] are stretched. Alpha is left out, which shows a premultiplied picture over black.
template <typename Sample> void fill(Frame &frame, const void *data, size_t channels)
{
    const auto *samples = static_cast<const Sample *>(data);
    const size_t pixels = static_cast<size_t>(frame.width) * frame.height;
    const size_t colours = channels < 3 ? 1 : 3;
    double low = 0, high = 1;
    for (size_t i = 0; i < pixels * channels; i++) {
        const auto value = static_cast<double>(samples[i]);
        if (i % channels < colours && std::isfinite(value)) {
            low = std::min(low, value);
            high = std::max(high, value);
        }
    }
    if (low > -0.1 && high < 2) { // highlights and ringing are clipped
        low = 0;
        high = 1;
    }
    frame.rgb.resize(3 * pixels);
    for (size_t i = 0; i < 3 * pixels; i++) {
        const size_t index = i / 3 * channels + i % 3 % colours;
        const double level = (static_cast<double>(samples[index]) - low) / (high - low);
        frame.rgb[i] = level > 0 ? static_cast<uint8_t>(std::lround(255 * std::min(level, 1.0))) : 0;
    }
}

void convert(const diderot_array *array, Frame &frame)
{
    const int64_t *shape = diderot_array_shape(array);
    frame.height = static_cast<int>(shape[0]);
    frame.width = static_cast<int>(shape[1]);
    const size_t channels = diderot_array_rank(array) > 2 ? shape[2] : 1;
    const void *data = diderot_array_data(array);
    switch (diderot_array_sample_type(array)) {
    case DIDEROT_UINT8: fill<uint8_t>(frame, data, channels); break;
    case DIDEROT_INT32: fill<int32_t>(frame, data, channels); break;
    case DIDEROT_INT64: fill<int64_t>(frame, data, channels); break;
    case DIDEROT_FLOAT32: fill<float>(frame, data, channels); break;
    default: fill<double>(frame, data, channels); break;
    }
}

} // namespace

Renderer::Renderer(const diderot::Program &program, const Inputs &files, std::function<void()> on_frame)
    : world(diderot::make_world(program)), output(find_picture(program.get())), on_frame(std::move(on_frame))
{
    for (const auto &[name, text] : files)
        diderot::check(diderot_world_set_text(world.get(), name.c_str(), text.c_str()));
    diderot_world_on_progress(
        world.get(),
        [](void *self, const diderot_progress *progress) {
            static_cast<Renderer *>(self)->consider_cancelling(progress->fraction);
        },
        this);
    thread = std::thread(&Renderer::serve, this);
}

Renderer::~Renderer()
{
    {
        const std::scoped_lock lock(mutex);
        is_closing = true;
    }
    diderot_world_cancel(world.get()); // the one call that may come from another thread
    wakeup.notify_one();
    thread.join();
}

void Renderer::request(Inputs inputs)
{
    const std::scoped_lock lock(mutex);
    wanted = std::move(inputs);
    wakeup.notify_one();
}

std::optional<Frame> Renderer::take_frame()
{
    const std::scoped_lock lock(mutex);
    if (finished)
        finished->is_newest &= !wanted;
    return std::exchange(finished, std::nullopt);
}

void Renderer::consider_cancelling(double fraction)
{
    const double spent = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
    const std::scoped_lock lock(mutex);
    if (wanted && spent * (1 - fraction) > PATIENCE_SECONDS * fraction)
        diderot_world_cancel(world.get());
}

// Setting inputs and starting again compiles nothing. Returns false if the frame was given up.
bool Renderer::render(Frame &frame)
{
    try {
        for (const auto &[name, text] : frame.inputs)
            diderot::check(diderot_world_set_text(world.get(), name.c_str(), text.c_str()));
        diderot::check(diderot_world_start(world.get()));
        began = std::chrono::steady_clock::now();
        const diderot_status status = diderot_world_run(world.get(), 0, nullptr);
        if (status == DIDEROT_CANCELLED)
            return false;
        diderot::check(status);
        convert(diderot::output(world, output->name).get(), frame);
        frame.seconds = diderot_world_stats(world.get())->run_seconds;
    } catch (const std::exception &error) {
        frame.error = error.what();
    }
    return true;
}

void Renderer::serve()
{
    int cancelled = 0;
    std::unique_lock lock(mutex);
    for (;;) {
        wakeup.wait(lock, [this] { return wanted || is_closing; });
        if (is_closing || !wanted)
            return;
        Frame frame;
        frame.inputs = std::move(*wanted);
        wanted.reset();
        lock.unlock();
        const bool is_done = render(frame);
        lock.lock();
        if (is_done) {
            frame.is_newest = !wanted;
            frame.cancelled = cancelled;
            finished = std::move(frame);
            on_frame();
        } else {
            cancelled++;
            if (!wanted) // a cancellation that came too late for its own run has stopped this one
                wanted = std::move(frame.inputs);
        }
    }
}

// Runs a program on a thread of its own, always for the newest inputs.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "controls.hpp"

struct Frame {
    Inputs inputs;
    int width = 0, height = 0;
    std::vector<uint8_t> rgb;
    double seconds = 0;
    std::string error;
    bool is_newest = false;
    int cancelled = 0; // frames given up so far
};

class Renderer
{
  public:
    // `files` are the inputs that never change. `on_frame` is called on the rendering thread.
    Renderer(const diderot::Program &program, const Inputs &files, std::function<void()> on_frame);
    Renderer(const Renderer &) = delete;
    Renderer &operator=(const Renderer &) = delete;
    ~Renderer();

    void request(Inputs inputs);
    std::optional<Frame> take_frame();

  private:
    void serve();
    bool render(Frame &frame);
    void consider_cancelling(double fraction);

    diderot::World world;
    const diderot_variable *output;
    std::function<void()> on_frame;
    std::chrono::steady_clock::time_point began;

    std::mutex mutex; // for what follows
    std::condition_variable wakeup;
    std::optional<Inputs> wanted;
    std::optional<Frame> finished;
    bool is_closing = false;
    std::thread thread;
};

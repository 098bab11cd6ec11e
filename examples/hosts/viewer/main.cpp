// Shows the picture that a program makes, with a slider for each of its numbers.
#include <cmath>
#include <fstream>
#include <iostream>
#include <sstream>

#include "window.hpp"

namespace
{

const char *const usage = "usage: sliders FILE [--OPTION...] [INPUT=VALUE...] [INPUT=LOW:HIGH...]\n"
                          "Drag a slider, or use the arrow keys. Backspace resets it, and Escape quits.\n";

std::string read_file(const std::string &path)
{
    const std::ifstream file(path);
    std::ostringstream text;
    if (!(text << file.rdbuf()))
        throw std::runtime_error("cannot read " + path);
    return text.str();
}

std::string describe(const Frame &frame, const diderot::Program &program)
{
    if (!frame.error.empty())
        return frame.error.substr(0, frame.error.find('\n'));
    std::ostringstream text;
    text << frame.width << " × " << frame.height << " in " << std::lround(1000 * frame.seconds)
         << " ms; compilations: " << diderot_program_specialization_count(program.get())
         << "; stale frames cancelled: " << frame.cancelled;
    return text.str();
}

// As `diderot run` takes them, to make the same picture again.
void print_changes(const Frame &frame, const Inputs &initial, const std::string &status)
{
    for (const auto &[name, text] : frame.inputs)
        if (text != initial.at(name))
            std::cout << '-' << name << ' ' << text << ' ';
    std::cout << "# " << status << '\n' << std::flush;
}

void view(const std::string &path, const diderot::Program &program, Inputs given)
{
    std::vector<Slider> sliders = make_sliders(program.get(), given);
    const Inputs initial = slider_inputs(sliders);
    Renderer renderer(program, given, [] {
        SDL_Event wake{};
        wake.type = SDL_USEREVENT;
        SDL_PushEvent(&wake);
    });
    Window window(path, sliders);
    renderer.request(initial);
    std::string status = "rendering…";
    for (SDL_Event event; SDL_WaitEvent(&event);) {
        if (event.type == SDL_QUIT || (event.type == SDL_KEYDOWN && event.key.keysym.sym == SDLK_ESCAPE))
            return;
        if (window.handle(event)) {
            renderer.request(slider_inputs(sliders));
            status = "rendering…";
        }
        if (const std::optional<Frame> frame = renderer.take_frame()) {
            if (frame->error.empty())
                window.show(*frame);
            if (frame->is_newest) {
                status = describe(*frame, program);
                print_changes(*frame, initial, status);
            }
        }
        if (!SDL_HasEvents(SDL_FIRSTEVENT, SDL_USEREVENT))
            window.draw(status);
    }
}

} // namespace

int main(int argc, char **argv)
{
    try {
        std::string path;
        std::vector<const char *> options;
        Inputs given;
        bool is_wrong = false;
        for (int i = 1; i < argc; i++) {
            const std::string word = argv[i];
            const size_t equals = word.find('=');
            if (word.rfind("--", 0) == 0 && word != "--help")
                options.push_back(argv[i] + 2);
            else if (equals != std::string::npos)
                given[word.substr(0, equals)] = word.substr(equals + 1);
            else if (path.empty() && word[0] != '-')
                path = word;
            else
                is_wrong = true;
        }
        if (is_wrong || path.empty()) {
            std::cerr << usage;
            return 2;
        }
        options.push_back(nullptr);
        view(path, diderot::compile(read_file(path), path, options.data()), given);
    } catch (const std::exception &error) {
        std::cerr << "sliders: " << error.what() << '\n';
        return 1;
    }
}

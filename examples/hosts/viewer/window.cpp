#include "window.hpp"

#include <fontconfig/fontconfig.h>

#include <algorithm>

namespace
{

constexpr int PANEL = 340, ROW = 26, MARGIN = 12, TRACK_LEFT = 110, TRACK_WIDTH = 150, FOOTER = 50;
constexpr SDL_Color PAPER{32, 34, 38, 255}, CHOSEN{46, 50, 58, 255}, TRACK{78, 82, 92, 255}, ACCENT{240, 170, 70, 255};
constexpr SDL_Color INK{236, 238, 242, 255}, FAINT_INK{150, 156, 168, 255}, BLACK{0, 0, 0, 255};

template <typename T> T *require(T *made)
{
    if (!made)
        throw std::runtime_error(SDL_GetError());
    return made;
}

std::string find_font()
{
    FcPattern *wanted = FcNameParse(reinterpret_cast<const FcChar8 *>("sans-serif"));
    FcConfigSubstitute(nullptr, wanted, FcMatchPattern);
    FcDefaultSubstitute(wanted);
    FcResult result{};
    FcPattern *found = FcFontMatch(nullptr, wanted, &result);
    FcChar8 *file = nullptr;
    if (!found || FcPatternGetString(found, FC_FILE, 0, &file) != FcResultMatch)
        throw std::runtime_error("no font is installed");
    std::string path = reinterpret_cast<const char *>(file);
    FcPatternDestroy(found);
    FcPatternDestroy(wanted);
    return path;
}

} // namespace

Window::Window(const std::string &title, std::vector<Slider> &sliders) : sliders(sliders)
{
    if (SDL_Init(SDL_INIT_VIDEO) != 0 || TTF_Init() != 0)
        throw std::runtime_error(SDL_GetError());
    const std::string driver = SDL_GetCurrentVideoDriver();
    if (driver == "offscreen" || driver == "dummy")
        throw std::runtime_error("there is no display to open a window on");
    font.reset(require(TTF_OpenFont(find_font().c_str(), 13)));
    window.reset(require(SDL_CreateWindow(title.c_str(), SDL_WINDOWPOS_UNDEFINED, SDL_WINDOWPOS_UNDEFINED, PANEL + 620,
                                          620, SDL_WINDOW_RESIZABLE)));
    SDL_SetWindowMinimumSize(window.get(), PANEL + 100, 4 * ROW + FOOTER);
    SDL_SetHint(SDL_HINT_RENDER_SCALE_QUALITY, "linear");
    screen.reset(require(SDL_CreateRenderer(window.get(), -1, 0)));
}

SDL_Point Window::size() const
{
    SDL_Point size{};
    SDL_GetWindowSize(window.get(), &size.x, &size.y);
    return size;
}

// ---- Events ----

int Window::slider_at(int x, int y) const
{
    const int index = first_shown + (y - MARGIN) / ROW;
    return x < PANEL && y >= MARGIN && y < size().y - FOOTER && index < static_cast<int>(sliders.size()) ? index : -1;
}

void Window::scroll(int rows)
{
    const int hidden = static_cast<int>(sliders.size()) - (size().y - FOOTER - MARGIN) / ROW;
    first_shown = std::clamp(first_shown + rows, 0, std::max(hidden, 0));
}

void Window::handle_key(SDL_Keycode key)
{
    if (key == SDLK_LEFT || key == SDLK_RIGHT) {
        sliders[chosen].nudge(key == SDLK_LEFT ? -1 : 1);
    } else if (key == SDLK_BACKSPACE) {
        sliders[chosen].value = sliders[chosen].initial;
    } else if (key == SDLK_UP || key == SDLK_DOWN) {
        const int step = key == SDLK_UP ? -1 : 1;
        chosen = std::clamp(chosen + step, 0, static_cast<int>(sliders.size()) - 1);
        if (chosen < first_shown || chosen >= slider_at(0, size().y - FOOTER - 1))
            scroll(step);
    }
}

bool Window::handle(const SDL_Event &event)
{
    if (sliders.empty())
        return false;
    const Inputs before = slider_inputs(sliders);
    if (event.type == SDL_MOUSEBUTTONDOWN && slider_at(event.button.x, event.button.y) >= 0) {
        chosen = slider_at(event.button.x, event.button.y);
        is_dragging = event.button.x > TRACK_LEFT - MARGIN && event.button.x < TRACK_LEFT + TRACK_WIDTH + MARGIN;
    } else if (event.type == SDL_MOUSEBUTTONUP) {
        is_dragging = false;
    } else if (event.type == SDL_MOUSEWHEEL) {
        scroll(-event.wheel.y);
    } else if (event.type == SDL_KEYDOWN) {
        handle_key(event.key.keysym.sym);
    }
    if (is_dragging && (event.type == SDL_MOUSEBUTTONDOWN || event.type == SDL_MOUSEMOTION)) {
        const int x = event.type == SDL_MOUSEMOTION ? event.motion.x : event.button.x;
        sliders[chosen].slide_to(static_cast<double>(x - TRACK_LEFT) / TRACK_WIDTH);
    }
    return slider_inputs(sliders) != before;
}

// ---- Drawing ----

void Window::show(const Frame &frame)
{
    picture.reset(
        SDL_CreateTexture(screen.get(), SDL_PIXELFORMAT_RGB24, SDL_TEXTUREACCESS_STATIC, frame.width, frame.height));
    if (picture)
        SDL_UpdateTexture(picture.get(), nullptr, frame.rgb.data(), 3 * frame.width);
}

void Window::fill(SDL_Rect area, SDL_Color colour)
{
    SDL_SetRenderDrawColor(screen.get(), colour.r, colour.g, colour.b, colour.a);
    SDL_RenderFillRect(screen.get(), &area);
}

void Window::write(int x, int y, const std::string &text, SDL_Color colour, bool ends_there)
{
    const Owned<SDL_Surface> surface(TTF_RenderUTF8_Blended(font.get(), text.c_str(), colour), SDL_FreeSurface);
    if (!surface)
        return;
    const Owned<SDL_Texture> texture(SDL_CreateTextureFromSurface(screen.get(), surface.get()), SDL_DestroyTexture);
    const SDL_Rect area{ends_there ? x - surface->w : x, y - surface->h / 2, surface->w, surface->h};
    SDL_RenderCopy(screen.get(), texture.get(), nullptr, &area);
}

void Window::draw_slider(int index)
{
    const Slider &slider = sliders[index];
    const int top = MARGIN + (index - first_shown) * ROW, middle = top + ROW / 2;
    const int filled = static_cast<int>(slider.fraction() * TRACK_WIDTH);
    const SDL_Color paper = index == chosen ? CHOSEN : PAPER;
    fill({0, top, PANEL, ROW}, paper);
    write(MARGIN, middle, slider.name, INK);
    fill({TRACK_LEFT - 8, top, PANEL - TRACK_LEFT + 8, ROW}, paper); // cuts a long name
    fill({TRACK_LEFT, middle - 2, TRACK_WIDTH, 4}, TRACK);
    fill({TRACK_LEFT, middle - 2, filled, 4}, ACCENT);
    fill({TRACK_LEFT + filled - 3, middle - 7, 6, 14}, INK);
    write(PANEL - MARGIN, middle, slider.text(), slider.value == slider.initial ? FAINT_INK : ACCENT, true);
}

void Window::draw(const std::string &status)
{
    const auto [width, height] = size();
    fill({0, 0, PANEL, height}, PAPER);
    for (int index = first_shown; index < static_cast<int>(sliders.size()); index++)
        draw_slider(index);

    const SDL_Rect room{PANEL, 0, width - PANEL, height - FOOTER};
    fill(room, BLACK);
    SDL_Rect area{};
    if (picture && SDL_QueryTexture(picture.get(), nullptr, nullptr, &area.w, &area.h) == 0) {
        const double scale = std::min(static_cast<double>(room.w) / area.w, static_cast<double>(room.h) / area.h);
        const int across = static_cast<int>(area.w * scale), down = static_cast<int>(area.h * scale);
        area = {room.x + (room.w - across) / 2, (room.h - down) / 2, across, down};
        SDL_RenderCopy(screen.get(), picture.get(), nullptr, &area);
    }

    fill({0, height - FOOTER, width, FOOTER}, CHOSEN);
    if (!sliders.empty()) {
        const diderot_variable &input = *sliders[chosen].input;
        const std::string description = input.description ? std::string(": ") + input.description : "";
        write(MARGIN, height - FOOTER + 15, std::string(input.type) + " " + input.name + description, INK);
    }
    write(MARGIN, height - 15, status, FAINT_INK);
    SDL_RenderPresent(screen.get());
}

// The picture and the sliders on the screen, through SDL. Nothing here calls Diderot.
#pragma once

#include <SDL.h>
#include <SDL_ttf.h>

#include "renderer.hpp"

class Window
{
  public:
    Window(const std::string &title, std::vector<Slider> &sliders);

    // Returns whether a slider's value has changed.
    bool handle(const SDL_Event &event);
    void show(const Frame &frame);
    void draw(const std::string &status);

  private:
    template <typename T> using Owned = std::unique_ptr<T, void (*)(T *)>;

    [[nodiscard]] SDL_Point size() const;
    [[nodiscard]] int slider_at(int x, int y) const;
    void scroll(int rows);
    void handle_key(SDL_Keycode key);
    void fill(SDL_Rect area, SDL_Color colour);
    void write(int x, int y, const std::string &text, SDL_Color colour, bool ends_there = false);
    void draw_slider(int index);

    std::vector<Slider> &sliders;
    int chosen = 0, first_shown = 0;
    bool is_dragging = false;
    Owned<SDL_Window> window{nullptr, SDL_DestroyWindow};
    Owned<SDL_Renderer> screen{nullptr, SDL_DestroyRenderer};
    Owned<SDL_Texture> picture{nullptr, SDL_DestroyTexture};
    Owned<TTF_Font> font{nullptr, TTF_CloseFont};
};

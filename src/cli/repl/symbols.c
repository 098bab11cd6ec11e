/* Typing the language's symbols by their names in LaTeX. */
#include <string.h>

#include "cli/repl/commands.h"

const SymbolName symbol_names[] = {
    {"\\nabla", "∇"},  {"\\grad", "∇"},  {"\\div", "∇•"},   {"\\curl", "∇×"}, {"\\hessian", "∇⊗∇"},
    {"\\otimes", "⊗"}, {"\\times", "×"}, {"\\bullet", "•"}, {"\\cdot", "•"},  {"\\circledast", "⊛"},
    {"\\conv", "⊛"},   {"\\circ", "∘"},  {"\\infty", "∞"},  {"\\alpha", "α"}, {"\\beta", "β"},
    {"\\gamma", "γ"},  {"\\zeta", "ζ"},  {"\\eta", "η"},    {"\\theta", "θ"}, {"\\lambda", "λ"},
    {"\\mu", "μ"},     {"\\xi", "ξ"},    {"\\pi", "π"},     {"\\rho", "ρ"},   {"\\sigma", "σ"},
    {"\\tau", "τ"},    {"\\phi", "φ"},   {"\\psi", "ψ"},    {"\\omega", "ω"}, {0},
};

/* The longest name that the text starts with, so that `\nablaF` needs no space. */
static const SymbolName *symbol_at(const char *text, size_t length)
{
    const SymbolName *found = NULL;
    for (const SymbolName *row = symbol_names; row->name; row++) {
        const size_t size = strlen(row->name);
        if (size <= length && memcmp(text, row->name, size) == 0 && (!found || size > strlen(found->name)))
            found = row;
    }
    return found;
}

void append_with_symbols(Text *text, const char *line, size_t length)
{
    bool is_in_string = false;
    for (size_t at = 0; at < length;) {
        const SymbolName *row = line[at] == '\\' && !is_in_string ? symbol_at(line + at, length - at) : NULL;
        size_t taken = 1;
        if (row)
            taken = strlen(row->name);
        else if (at + 1 < length && is_in_string && line[at] == '\\')
            taken = 2;
        else if (at + 1 < length && !is_in_string && line[at] == '/' && line[at + 1] == '/')
            taken = length - at;
        is_in_string ^= line[at] == '"';
        text_append(text, row ? row->symbol : line + at, row ? strlen(row->symbol) : taken);
        at += taken;
    }
}

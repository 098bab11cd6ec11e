#include "frontend/names.h"

#include <string.h>

Name *name_intern(Names *names, const char *text, size_t length)
{
    uint64_t key = hash_bytes(0, text, length);
    for (uint32_t number = 0; (number = map_get(&names->numbers, key)); key++) {
        Name *known = names->all.items[number - 1];
        if (strncmp(known->text, text, length) == 0 && !known->text[length])
            return known;
    }
    Name *name = arena_new(names->arena, Name);
    name->text = arena_string(names->arena, text, length);
    list_push(names->arena, names->all, name);
    map_put(names->arena, &names->numbers, key, names->all.count);
    return name;
}

Name *name_of(Names *names, const char *text) { return name_intern(names, text, strlen(text)); }

bool name_is(const Name *name, const char *text) { return strcmp(name->text, text) == 0; }

#define NEEDS_VERSION_2 " needs '#version 2.0' as the first line"

const char *foreign_word_hint(const char *word, int dialect)
{
    static const struct {
        int dialect; /* where the word is foreign; 0 for both */
        const char *word, *hint;
    } hints[] = {
        {1, "const", "'const'" NEEDS_VERSION_2},
        {1, "create_array", "write 'initially [ ... ];'; 'create_array'" NEEDS_VERSION_2},
        {1, "create_collection", "write 'initially { ... };'; 'create_collection'" NEEDS_VERSION_2},
        {1, "initialize", "an 'initialize' block" NEEDS_VERSION_2},
        {1, "start", "a 'start' block" NEEDS_VERSION_2},
        {1, "load_image", "write 'image(\"file\")'; 'load_image'" NEEDS_VERSION_2},
        {1, "load_sequence", "write 'load(\"file\")'; 'load_sequence'" NEEDS_VERSION_2},
        {1, "mat2", "write 'tensor[2,2]'; 'mat2'" NEEDS_VERSION_2},
        {1, "mat3", "write 'tensor[3,3]'; 'mat3'" NEEDS_VERSION_2},
        {1, "mat4", "write 'tensor[4,4]'; 'mat4'" NEEDS_VERSION_2},
        {2, "global", "in version 2, the global block is written 'update { ... }' after the strand"},
        {2, "initially", "in version 2, write 'create_array { ... }' or 'create_collection { ... }'"},
        {2, "load", "in version 2, write 'load_image' or 'load_sequence'"},
        {0, "arccos", "write 'acos'"},
        {0, "arcsin", "write 'asin'"},
        {0, "arctan", "write 'atan'"},
        {0, "not", "write '!'"},
        {0, "and", "write '&&'"},
        {0, "or", "write '||'"},
        {0, "float", "write 'real'"},
        {0, "double", "write 'real'; the option 'double' gives it 64 bits"},
        {0, "auto", "write 'var'"},
        {0, "fabs", "write 'abs'"},
        {0, "norm", "the norm of x is written '|x|'"},
        {0, "gradient", "the gradient of a field is '∇F' or 'grad(F)'"},
        {0, "divergence", "the divergence of a field is '∇•V' or 'div(V)'"},
        {0, "hessian", "the Hessian of a field is '∇⊗∇F' or 'jacobian(grad(F))'"},
        {0, "laplacian", "the Laplacian of a field is '∇•∇F' or 'div(grad(F))'"},
        {0, "ln", "write 'log'"},
        {0, "sinh", "there is no 'sinh': write '(exp(x) - exp(-x))/2'"},
        {0, "cosh", "there is no 'cosh': write '(exp(x) + exp(-x))/2'"},
        {0, "tanh", "there is no 'tanh': write '1 - 2/(exp(2*x) + 1)'"},
        {0, "printf", "write 'print', which takes values and no format"},
        {0, "for", "the only loop is 'foreach'; a strand's 'update' method also repeats"},
        {0, "while", "the only loop is 'foreach'; a strand's 'update' method also repeats"},
        {0, "break", "there is no 'break': put the rest of the loop under an 'if'"},
    };
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if ((!hints[i].dialect || hints[i].dialect == dialect) && strcmp(hints[i].word, word) == 0)
            return hints[i].hint;
    return NULL;
}

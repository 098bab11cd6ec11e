/* :help, most of which comes from the tables of commands, builtins and kernels. */
#include <string.h>

#include "base/spelling.h"
#include "cli/repl/commands.h"
#include "cli/repl/screen.h"

/* What is not a row of the compiler's table. */
static const struct {
    const char *names, *help;
} words[] = {
    {"field",
     "field#k(d)[shape]  A function from d-space to tensors, which can be differentiated k times.\n"
     "Make one from an image, `bspln3 ⊛ img`, or by a formula, `field(2)[] G(p) = p•p`. Probe it with `G([1, 2])`."},
    {"image load_image", "image(d)[shape]  A grid of tensors, placed in d-dimensional space.\n"
                         "`img = load_image(\"scan.nrrd\")` reads one, and `bspln3 ⊛ img` makes it a field."},
    {"load_sequence", "`vec3[] seeds = load_sequence(\"seeds.txt\")` reads a table, with one element in a row."},
    {"bool int real string tensor vec2 vec3 vec4 mat2 mat3 mat4 true false",
     "The types of values are bool, int, real, string and tensor[shape]; vec3 is tensor[3], and mat3 is tensor[3,3].\n"
     "Tensors are written [1, 2, 3] or [[1, 0], [0, 1]]. T[n] and T[] are sequences, written {1, 2, 3}."},
    {"identity zeros nan inf pi", "The constants are identity[n], zeros[shape], nan, nan[shape], inf, and π or pi."},
    {"function return", "`function real half (real x) = x/2`, or with a block that ends in `return`."},
    {"input const var",
     "`input real iso = 3` can be changed with :set, with no compiling. A `const` may be used in types.\n"
     "`var`, or no word at all, lets the type be inferred."},
    {"all exists sum product min max mean variance", "A reduction, of a sequence or as in `sum{ x^2 | x in 1..10 }`."},
    {"print if else foreach",
     "`print(a, b)`, `if (c) ... else ...` and `foreach (int i in 1..3) { ... }` are statements."},
    {"strand output update stabilize die new start initialize create_array create_collection",
     "Each strand of a program repeats its update method until it stabilizes:\n"
     "  strand S (int i) { output real x = i; update { x = x/2; if (x < 1) stabilize; } }\n"
     "  create_array { S(i) | i in 0..9 }"},
    {"sphere", "In a strand's methods, `sphere(r)` is the sequence of the other strands whose `pos` is within r."},
};

static void visit_words(const char *list, NameVisitor *visit, void *context)
{
    for (size_t length = 0; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if ((*list | 0x20) >= 'a' && (*list | 0x20) <= 'z')
            visit(context, list, length);
    }
}

static bool has_word(const char *list, const char *word)
{
    for (size_t length = 0; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (strncmp(list, word, length) == 0 && !word[length])
            return true;
    }
    return false;
}

void visit_language_names(NameVisitor *visit, void *context)
{
    diderot_internal_builtin builtin;
    for (size_t i = 0; diderot_internal_builtin_at(i, &builtin); i++)
        visit_words(builtin.spellings, visit, context);
    const char *kernel = NULL;
    for (size_t i = 0; (kernel = diderot_internal_kernel_at(i, &(int){0}, &(int){0})); i++)
        visit_words(kernel, visit, context);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        visit_words(words[i].names, visit, context);
}

typedef struct {
    const char *wanted;
    bool is_found;
} Lookup;

static void compare_name(void *context, const char *name, size_t length)
{
    Lookup *lookup = context;
    lookup->is_found |= strncmp(name, lookup->wanted, length) == 0 && !lookup->wanted[length];
}

bool is_builtin(const char *name)
{
    Lookup lookup = {name};
    visit_language_names(compare_name, &lookup);
    return lookup.is_found;
}

/* ---- Topics. Each returns whether it knew the name. ---- */

static void show_usage(const ReplCommand *command)
{
    printf("%*s%s\n", 26 - printf("  :%s %s", command->name, command->operands), "", command->help);
}

static bool explain_command(const char *name)
{
    const ReplCommand *command = find_command(name + (*name == ':'), strlen(name) - (*name == ':'));
    if (!command || (*name != ':' && strcmp(command->name, name) != 0))
        return false;
    show_usage(command);
    if (command->details)
        puts(command->details);
    return true;
}

/* The table writes sequences as dialect 1 does. */
static const char *in_dialect(Session *s, const char *signature)
{
    char *text = arena_printf(&s->scratch, "%s", signature);
    for (char *at = text; s->dialect == 2 && (at = strpbrk(at, "{}")); at++)
        *at = *at == '{' ? '[' : ']';
    return text;
}

static bool explain_builtin(Session *s, const char *name)
{
    diderot_internal_builtin builtin;
    bool is_found = false;
    for (size_t i = 0; diderot_internal_builtin_at(i, &builtin); i++) {
        if (!has_word(builtin.spellings, strcmp(name, "|") == 0 ? "||" : name))
            continue;
        is_found = true;
        const char *other = strchr(builtin.spellings, ' ');
        const int length = (int)strcspn(builtin.spellings, " ");
        const char *first =
            *builtin.spellings == '|' ? "|x|" : arena_string(&s->scratch, builtin.spellings, (size_t)length);
        show_heading(other ? arena_printf(&s->scratch, "%s or%s", first, other) : first,
                     in_dialect(s, builtin.signature));
        printf("\n  %s%s\n", builtin.help, builtin.takes_fields ? " It also takes fields." : "");
    }
    for (const SymbolName *row = symbol_names; row->name && is_found; row++)
        if (strcmp(row->symbol, name) == 0)
            return printf("Type it as %s.\n", row->name) > 0;
    return is_found;
}

static bool explain_kernels(const char *name)
{
    bool is_found = false;
    int continuity = 0;
    int support = 0;
    const char *kernel = NULL;
    for (size_t i = 0; (kernel = diderot_internal_kernel_at(i, &continuity, &support)); i++) {
        if (strcmp(name, kernel) != 0 && strcmp(name, "kernels") != 0 && strcmp(name, "kernel") != 0)
            continue;
        is_found = true;
        printf("%s : kernel#%d, which reads %d samples along each axis\n", kernel, continuity, 2 * support);
    }
    if (is_found)
        puts("`KERNEL ⊛ img` is a field, which can be differentiated as often as the number after # says.");
    return is_found;
}

static void show_in_paragraph(int *column, const char *word)
{
    const int width = text_columns(word) + 2;
    printf("%s  %s", *column + width > 78 ? "\n" : "", word);
    *column = (*column + width > 78 ? 0 : *column) + width;
}

static bool explain_lists(Session *s, const char *name)
{
    int column = 0;
    diderot_internal_builtin builtin;
    const char *shown = "";
    for (size_t i = 0; strcmp(name, "builtins") == 0 && diderot_internal_builtin_at(i, &builtin); i++) {
        const char *first = arena_string(&s->scratch, builtin.spellings, strcspn(builtin.spellings, " "));
        if (!has_word(shown, first))
            show_in_paragraph(&column, *first == '|' ? "|x|" : first);
        shown = arena_printf(&s->scratch, "%s %s", first, shown);
    }
    for (const SymbolName *row = symbol_names; strcmp(name, "symbols") == 0 && row->name; row++)
        show_in_paragraph(&column, arena_printf(&s->scratch, "%s %s", row->name, row->symbol));
    if (column)
        putchar('\n');
    return column;
}

static bool explain_word(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (has_word(words[i].names, name))
            return puts(words[i].help) >= 0;
    return false;
}

static void show_overview(void)
{
    puts("Type an expression to see its type and value, or a definition to keep it:\n"
         "  img = load_image(\"scan.nrrd\")     an image\n"
         "  F = bspln3 ⊛ img                  a continuous field; type \\conv for ⊛\n"
         "  ∇F([10, 20, 30])                  its gradient at a point in world space; \\nabla, or grad(F)\n"
         "  :show |∇F|                        a slice through the gradient's magnitude\n"
         "A definition may be replaced, and all that uses it follows. Whole programs can be typed, pasted or loaded.\n"
         "Tab completes names, files and \\symbols. Ctrl-C drops a line or stops a computation.\n");
    for (const ReplCommand *command = repl_commands; command->name; command++)
        show_usage(command);
    puts("\nSee also ':help builtins', ':help kernels' and ':help symbols'.");
}

typedef struct {
    Session *session;
    NearMiss search;
} Guess;

static void offer_name(void *context, const char *name, size_t length)
{
    Guess *guess = context;
    near_miss_offer(&guess->search, arena_string(&guess->session->scratch, name, length));
}

ExitStatus help_action(Session *s, Excerpt operand)
{
    const char *name = excerpt_string(s, operand);
    if (!*name) {
        show_overview();
        return EXIT_OK;
    }
    if (find_definition(s, name))
        return list_action(s, operand);
    int found = explain_builtin(s, name);
    found += explain_word(name);
    found += explain_command(name);
    if (found || explain_kernels(name) || explain_lists(s, name))
        return EXIT_OK;
    if (has_word("gradient hessian Hessian laplacian Laplacian divergence derivative", name)) {
        puts("The gradient is ∇F or grad(F), and the Hessian ∇⊗∇F or jacobian(grad(F)).\n"
             "The divergence is ∇•V or div(V), and the Laplacian ∇•∇F or div(grad(F)).");
        return EXIT_OK;
    }
    Guess guess = {s, {.wanted = name}};
    visit_language_names(offer_name, &guess);
    if (guess.search.best)
        return complain_at(operand, "there is no help on '%s'; did you mean '%s'?", name, guess.search.best);
    return complain_at(operand, "there is no help on '%s'; ':help builtins' lists the functions", name);
}

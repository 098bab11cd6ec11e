#include "api/rays.h"

#include <stdlib.h>

#include "api/fields.h"

/* A ray is always in a band between two levels, and only stops where it leaves that. So the engine skips all the blocks
 * that no level passes through. */
static const char SOURCE[] =
    "#version 2.0\n"
    "const bool solid = false;\n"
    "const bool smooth = false;\n"
    "input image(3)[] vol;\n"
    "input tensor[3,4] toIndex;\n"
    "input real[] far;\n"
    "input real[] levels; // with -∞ and ∞ at the ends\n"
    "input vec4[] colours;\n"
    "input int[2] film;\n"
    "\n"
    "field#0(3)[] linear = tent ⊛ clamp(vol);\n"
    "field#1(3)[] cubic = ctmr ⊛ clamp(vol);\n"
    "field#2(3)[] soft = bspln3 ⊛ clamp(vol);\n"
    "function real value(vec3 p) = cubic(p) if smooth else linear(p);\n"
    "\n"
    "int[3] sizes = size(vol);\n"
    "vec3 last = [sizes[0] - 1, sizes[1] - 1, sizes[2] - 1];\n"
    "vec3 dir = toIndex[:,2];\n"
    "real step = min(0.8, |last|/100)/|dir|;\n"
    "\n"
    "// Where a ray is between two sides of the volume.\n"
    "function vec2 span(real base, real heading, real end) {\n"
    "    if (heading == 0) return [-∞, ∞] if base >= 0 && base <= end else [∞, -∞];\n"
    "    return [min(-base/heading, (end - base)/heading), max(-base/heading, (end - base)/heading)];\n"
    "}\n"
    "\n"
    "function vec3 onFilm(vec3 slope) {\n"
    "    vec4 n = (slope/max(|slope[0]|, max(|slope[1]|, |slope[2]|)))•toIndex;\n"
    "    vec3 normal = normalize([n[0], n[1], n[2]]);\n"
    "    return normal if normal[2] <= 0 else -normal if normal[2] > 0 else [0, 0, -1];\n"
    "}\n"
    "\n"
    "// Premultiplied. A shell is thicker at a grazing angle.\n"
    "function vec4 shell(vec4 colour, vec3 n) {\n"
    "    real light = sqrt(0.3 - 0.12*n[2] + 0.7*max(0, n•[-0.48, -0.58, -0.66]));\n"
    "    real gloss = 0.22*max(0, n•[-0.263, -0.318, -0.911])^48;\n"
    "    real alpha = colour[3]/(colour[3] + (1 - colour[3])*(0.12 - 0.88*n[2]));\n"
    "    vec3 rgb = light*[colour[0], colour[1], colour[2]] + gloss*[1, 1, 1];\n"
    "    return alpha*[min(1, rgb[0]), min(1, rgb[1]), min(1, rgb[2]), 1];\n"
    "}\n"
    "\n"
    "strand ray(int row, int column) {\n"
    "    vec3 base = toIndex•[column, row, 0, 1];\n"
    "    real t = 0;\n"
    "    real end = 0;\n"
    "    int band = -1;\n"
    "    real below = 0;\n"
    "    real above = 0;\n"
    "    output vec4 seen = [0, 0, 0, ∞ if solid else 0];\n"
    "\n"
    "    update {\n"
    "        if (band < 0) {\n"
    "            vec2 x = span(base[0], dir[0], last[0]);\n"
    "            vec2 y = span(base[1], dir[1], last[1]);\n"
    "            vec2 z = span(base[2], dir[2], last[2]);\n"
    "            t = max(x[0], max(y[0], z[0]));\n"
    "            end = min(min(x[1], y[1]), min(z[1], far[row*film[0] + column]));\n"
    "            if (!(t < end)) stabilize;\n"
    "            real first = linear(base + t*dir);\n"
    "            band = 0;\n"
    "            foreach (int n in 1..length(levels) - 2) { if (first > levels[n]) band = n; }\n"
    "            if (solid && band > 0) {\n"
    "                vec3 side = onFilm([1, 0, 0] if t == x[0] else [0, 1, 0] if t == y[0] else [0, 0, 1]);\n"
    "                seen = [side[0], side[1], side[2], t];\n"
    "                stabilize;\n"
    "            }\n"
    "            below = levels[band];\n"
    "            above = levels[band + 1];\n"
    "        }\n"
    "        real next = min(t + step, end);\n"
    "        if (!(next > t)) stabilize;\n"
    "        real v = value(base + next*dir);\n"
    "        if (v > above || v < below) {\n"
    "            real beyond = v;\n"
    "            foreach (int halving in 1..6) {\n"
    "                real middle = (t + next)/2;\n"
    "                real there = value(base + middle*dir);\n"
    "                if (middle > t && (there > above || there < below)) { next = middle; beyond = there; }\n"
    "                else t = middle;\n"
    "            }\n"
    "            vec3 normal = onFilm(∇soft(base + next*dir));\n"
    "            if (solid) {\n"
    "                seen = [normal[0], normal[1], normal[2], next];\n"
    "                stabilize;\n"
    "            }\n"
    "            seen += (1 - seen[3])*shell(colours[band if beyond > above else band - 1], normal);\n"
    "            if (seen[3] > 0.99) stabilize;\n"
    "            band += 1 if beyond > above else -1;\n"
    "            below = levels[band];\n"
    "            above = levels[band + 1];\n"
    "        }\n"
    "        t = next;\n"
    "    }\n"
    "}\n"
    "\n"
    "create_array { ray(row, column) | row in 0..film[1] - 1, column in 0..film[0] - 1 }\n";

/* Whether floats would lose the levels, or the differences between them. */
static bool needs_doubles(const Layer *layer)
{
    const double size = fmax(fabs(layer->scale.low), fabs(layer->scale.high));
    return size > 1e30 || size < 1e-30 || layer->scale.high - layer->scale.low < 1e-4 * size;
}

static diderot_status new_world(const char *const *options, const Rays *rays, diderot_world **world)
{
    size_t count = 0;
    while (options[count])
        count++;
    const char **all = (const char **)calloc(count + 4, sizeof *all);
    if (!all)
        return fail_out_of_memory();
    for (size_t n = 0; n < count; n++)
        all[n] = options[n];
    all[count++] = rays->is_solid ? "const=solid=true" : "const=solid=false";
    all[count++] = rays->is_smooth ? "const=smooth=true" : "const=smooth=false";
    all[count] = needs_doubles(rays->layer) ? "double" : NULL;
    diderot_program *program = NULL;
    diderot_status status = field_program(SOURCE, all, &program);
    if (!status)
        status = diderot_world_new(program, NULL, world);
    diderot_program_free(program);
    free((void *)all);
    return status;
}

/* A world reads its inputs when it starts. */
static diderot_status start_world(diderot_world *world, const Rays *rays)
{
    const Style *style = &rays->layer->style;
    const Film *film = rays->film;
    double levels[MAX_LEVELS + 2] = {-INFINITY};
    for (int n = 0; n <= style->level_count; n++)
        levels[n + 1] = n < style->level_count ? style->levels[n] : INFINITY;
    const int64_t sides[] = {film->columns, film->rows};
    const struct {
        const char *name;
        const void *data;
        SampleType sample;
        int64_t shape[2];
        const int64_t *strides;
    } inputs[] = {
        {"toIndex", rays->to_index, SAMPLE_F64, {3, 4}},
        {"far", &film->fragments->depth, SAMPLE_F32, {film->columns * film->rows}, (int64_t[]){sizeof(Fragment)}},
        {"levels", levels, SAMPLE_F64, {style->level_count + 2}},
        {"colours", rays->colours, SAMPLE_F64, {style->level_count, 4}},
        {"film", sides, SAMPLE_I64, {2}},
    };
    diderot_status status = diderot_world_set_array(world, "vol", rays->layer->values);
    for (size_t n = 0; n < COUNT_OF(inputs) && !status; n++) {
        Array *array = NULL;
        status = array_wrap(inputs[n].sample, inputs[n].shape[1] ? 2 : 1, inputs[n].shape, inputs[n].strides,
                            (void *)inputs[n].data, NULL, NULL, &array);
        if (!status)
            status = diderot_world_set_array(world, inputs[n].name, array);
        array_release(array);
    }
    return status ? status : diderot_world_start(world);
}

diderot_status cast_rays(const void *context, const Rays *rays, Array **samples)
{
    diderot_world *world = NULL;
    Array *seen = NULL;
    diderot_status status = new_world((const char *const *)context, rays, &world);
    if (!status)
        status = start_world(world, rays);
    if (!status)
        status = diderot_world_run(world, 0, NULL);
    if (!status)
        status = diderot_world_output(world, NULL, &seen);
    diderot_world_free(world);
    if (!status)
        status = array_packed_as(seen, SAMPLE_F32, samples);
    array_release(seen);
    return status;
}

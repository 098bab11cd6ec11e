/* Steps a program and watches it: particles slide to the bottom of a bowl, and the host reads them as they go. */
#include <diderot/diderot.h>
#include <stdio.h>

static const char source[] = "#version 2.0\n"
                             "input vec2 bottom;\n"
                             "field(2)[] height(p) = (p - bottom)•(p - bottom);\n"
                             "strand particle(int i) {\n"
                             "    output vec2 pos = [8*i, 0];\n"
                             "    update {\n"
                             "        if (|∇height(pos)| < 0.001) stabilize;\n"
                             "        pos -= 0.25*∇height(pos);\n"
                             "    }\n"
                             "}\n"
                             "create_array { particle(i) | i in 0..2 }\n";

enum { PARTICLES = 3, STEPS_PER_LOOK = 4 };

static diderot_status watch(diderot_world *world)
{
    diderot_status status = diderot_world_start(world);
    while (!status && diderot_world_active_count(world)) {
        float pos[PARTICLES][2];
        status = diderot_world_run(world, STEPS_PER_LOOK, NULL);
        if (!status)
            status = diderot_world_output_into(world, "pos", pos, sizeof pos, NULL);
        for (int i = 0; !status && i < PARTICLES; i++)
            printf("%.4f %.4f%s", pos[i][0], pos[i][1], i + 1 < PARTICLES ? "   " : "\n");
    }
    return status;
}

int main(int argc, char **argv)
{
    diderot_program *program = NULL;
    diderot_world *world = NULL;
    const int failed = diderot_compile(source, "descend", NULL, &program) || diderot_world_new(program, NULL, &world) ||
                       diderot_world_set_text(world, "bottom", argc > 1 ? argv[1] : "1,2") || watch(world);
    if (failed)
        fprintf(stderr, "%s\n", diderot_error_message());
    diderot_world_free(world);
    diderot_program_free(program);
    return failed;
}

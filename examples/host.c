/* Runs a program on an image in this process's memory. Build: cc host.c $(pkg-config --cflags --libs diderot-jit) */
#include <diderot/diderot.h>
#include <stdio.h>

static const char source[] = "#version 1.0\n"
                             "input image(1)[] samples;\n"
                             "input real x;\n"
                             "field#1(1)[] F = ctmr ⊛ clamp(samples);\n"
                             "strand Probe(int i) { output real value = F(x); update { stabilize; } }\n"
                             "initially [ Probe(i) | i in 0..0 ];\n";

int main(void)
{
    float squares[] = {0, 1, 4, 9, 16}, value = 0;
    diderot_program *program = NULL;
    diderot_world *world = NULL;
    diderot_array *image = NULL;
    const int failed = diderot_compile(source, "probe", NULL, &program) || diderot_world_new(program, NULL, &world) ||
                       diderot_array_wrap(squares, DIDEROT_FLOAT32, 1, (int64_t[]){5}, NULL, NULL, NULL, &image) ||
                       diderot_world_set_array(world, "samples", image) || diderot_world_set_text(world, "x", "1.5") ||
                       diderot_world_start(world) || diderot_world_run(world, 0, NULL) ||
                       diderot_world_output_into(world, "value", &value, sizeof value, NULL);
    if (failed)
        fprintf(stderr, "%s\n", diderot_error_message());
    else
        printf("F(1.5) = %g\n", value);
    diderot_array_free(image);
    diderot_world_free(world);
    diderot_program_free(program);
    return failed;
}

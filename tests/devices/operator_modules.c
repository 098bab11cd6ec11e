/* Writes each form of the operators' kernels into the current folder, as SPIR-V and as PTX. With the argument `few`, it
 * takes only the first form of each. */
#include <string.h>

#include "../unit/check.h"
#include "geometry/device/kernels.h"
#include "llvm-backend/device_code.h"
#include "topology/device_kernel.h"

static Arena arena;
static bool wants_few;

static void write_module(ScalarKernel kernel, DeviceCodeKind kind, int number)
{
    Text code = {0};
    char path[64];
    snprintf(path, sizeof path, "%s-%d.%s", kernel.f->name, number, kind == DEVICE_CODE_PTX ? "ptx" : "spv");
    CHECK(device_code_generate(kernel, &(DeviceTarget){kind, true, 32}, &code) == DIDEROT_OK);
    FILE *file = fopen(path, "wb");
    CHECK(file && fwrite(code.bytes, 1, code.length, file) == code.length && fclose(file) == 0);
    text_free(&code);
}

static void write_form(KernelRecipe *recipe, KernelForm form)
{
    static KernelRecipe *seen[32];
    static int seen_count, number;
    int index = 0;
    while (index < seen_count && seen[index] != recipe)
        index++;
    if (index < seen_count && wants_few)
        return;
    seen[index] = recipe;
    seen_count += index == seen_count;
    write_module(recipe(&arena, form), DEVICE_CODE_SPIRV, number);
    write_module(recipe(&arena, form), DEVICE_CODE_PTX, number++);
}

static void write_forms_for(SampleType sample)
{
    const KernelForm reals[] = {
        {0, sample, SAMPLE_F32, SCALAR_F64}, {0, sample, SAMPLE_F64, SCALAR_F64}, {0, sample, SAMPLE_F32, SCALAR_F32}};
    write_form(classify_kernel, (KernelForm){.sample = sample});
    for (size_t i = 0; i < COUNT_OF(reals); i++) {
        write_form(measure_kernel, reals[i]);
        write_form(carry_kernel, reals[i]);
        if (sample == SAMPLE_F32)
            write_form(place_kernel, reals[i]);
    }
    if (sample >= SAMPLE_F32 || sample % 2)
        return;
    write_form(carry_kernel, (KernelForm){.sample = sample});
    for (uint32_t dim = 2; dim <= 6; dim++)
        write_form(classify_points_kernel, (KernelForm){dim, sample});
}

static void write_forms_in(uint32_t dim)
{
    for (int uses_simplices = 0; uses_simplices < 2; uses_simplices++) {
        write_form(count_crossings_kernel, (KernelForm){dim, .uses_simplices = uses_simplices});
        write_form(emit_crossings_kernel, (KernelForm){dim, .uses_simplices = uses_simplices});
    }
    KernelRecipe *const passes[] = {find_cells_kernel, find_surface_kernel, emit_surface_kernel, list_cells_kernel};
    for (size_t i = 0; i < COUNT_OF(passes); i++)
        write_form(passes[i], (KernelForm){dim});
}

int main(int count, char **arguments)
{
    static jmp_buf out_of_memory;
    arena.out_of_memory = &out_of_memory;
    if (setjmp(out_of_memory))
        return 1;
    wants_few = count > 1 && strcmp(arguments[1], "few") == 0;
    write_form(scan_kernel, (KernelForm){0});
    write_form(plane_bits_kernel, (KernelForm){0});
    write_form(plane_shares_kernel, (KernelForm){0});
    write_forms_in(3);
    write_forms_in(2);
    for (int sample = SAMPLE_F64; sample >= SAMPLE_I8; sample--)
        write_forms_for(sample);
    arena_free(&arena);
    return 0;
}

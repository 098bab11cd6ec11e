/* Loads an image or a table, describes it, offers it to a program's inputs, and saves it. */
#include <string.h>
#include <zlib.h>

#include "api/internal.h"
#include "reading.h"

static const char PROGRAM[] = "#version 2.0\n"
                              "input image(1)[] a; input image(1)[3] b; input image(2)[] c; input image(2)[3] d;"
                              "input image(2)[2,2] e; input image(3)[] f; input image(3)[3] g; input image(3)[3,3] h;"
                              "input image(3)[6] i; input image(4)[] j; input real[] k; input vec3[] l; input int[] m;"
                              "strand S (int n) { output int out = n; update { stabilize; } }"
                              "create_array { S(n) | n in 0..0 }";

static void offer(diderot_array *array, const char *const *options)
{
    static diderot_program *program;
    diderot_world *world = NULL;
    PROMISE(program || diderot_compile(PROGRAM, NULL, NULL, &program) == DIDEROT_OK);
    PROMISE(diderot_world_new(program, options, &world) == DIDEROT_OK);
    for (size_t n = 0; n < diderot_program_input_count(program); n++)
        (void)was_accepted(diderot_world_set_array(world, diderot_program_input(program, n)->name, array));
    diderot_world_free(world);
}

static bool is_small(const diderot_array *array)
{
    double count = 1;
    for (size_t axis = 0; axis < diderot_array_rank(array); axis++)
        count *= (double)diderot_array_shape(array)[axis];
    return count < 1 << 14;
}

static bool read_image(const char *path, size_t choice)
{
    static const char *const settings[][2] = {{NULL}, {"space=RAS"}, {"mmap"}};
    static const char *const copies[] = {"o.nrrd", "o.nii", "o.vti", "o.npy", "o.png", "o.csv", "o.txt"};
    const char *const *options = settings[choice % 3];
    diderot_array *array = NULL;
    if (!was_accepted(diderot_array_load_with_options(path, options, &array)))
        return false;
    if (is_small(array)) {
        char *summary = NULL;
        PROMISE(diderot_internal_summarize(array, &summary) == DIDEROT_OK);
        free(summary);
        offer(array, options);
        const PrivatePath copy = private_path(copies[choice % 7]);
        (void)diderot_array_save(array, copy.text);
        (void)remove(copy.text);
    }
    diderot_array_free(array);
    return true;
}

/* A PNG chunk is its length, its type, its data, and the CRC of those two. */
static void mend_chunks(uint8_t *bytes, size_t size)
{
    for (size_t at = 8; at + 12 <= size;) {
        size_t length = 0;
        for (size_t n = 0; n < 4; n++)
            length = length << 8 | bytes[at + n];
        if (length > size - at - 12)
            return;
        const uLong sum = crc32_z(0, bytes + at + 4, 4 + length);
        at += 12 + length;
        for (size_t n = 0; n < 4; n++)
            bytes[at - 1 - n] = (uint8_t)(sum >> 8 * n);
    }
}

const FuzzedReader fuzzed_readers[] = {
    {"nrrd", read_image, {"a", "0", "1", "2"}, "NRRD"},
    {"nifti", read_image, {"a.hdr", "a.img", "a.img.gz"}},
    {"metaimage", read_image, {"a", "0", "1", "2"}, "ObjectType"},
    {"vtk", read_image, {"a"}, "# vtk DataFile"},
    {"vti", read_image, {"a"}, "<"},
    {"npy", read_image, {"a"}, "\x93NUMPY"},
    {"png", read_image, {"a"}, "\x89PNG", .mend = mend_chunks},
    {"pnm", read_image, {"a"}, "P"},
    {"tiff", read_image, {"a"}},
    {"table", read_image, {"a"}},
    {"series", read_image, {"stack/8", "stack/9", "stack/10", "stack/12"}, .path = "stack"},
    {0},
};

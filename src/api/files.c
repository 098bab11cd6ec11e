/* What the commands ask about files and the arrays in them. */
#include "api/handles.h"
#include "api/internal.h"
#include "base/mode.h"
#include "image/encodings.h"
#include "image/like.h"
#include "image/summary.h"
#include "image/writer.h"

diderot_status diderot_internal_write_file(const char *path, const void *bytes, size_t size)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_write_file, path, bytes, size);
    return writer_save_bytes(path, bytes, size);
}

diderot_status diderot_internal_check_writable(const char *path)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_check_writable, path);
    const diderot_status status = writer_check(path);
    return status ? fail(status, "%s: %s", path, error_message()) : DIDEROT_OK;
}

bool diderot_internal_is_mapped(const diderot_array *array) { return array_is_mapped(array); }

diderot_status diderot_internal_summarize(const diderot_array *array, char **summary)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_summarize, array, summary);
    Text text = {0};
    const diderot_status status = array_summarize(array, &text);
    if (status)
        text_free(&text);
    *summary = text.bytes;
    return status;
}

diderot_status diderot_internal_check_like(const diderot_world *world, const diderot_array *image)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_check_like, world, image);
    const size_t rank = diderot_program_grid_rank(world->program);
    if (rank == 0)
        return fail(DIDEROT_ERR_INPUT, "--like needs a grid of strands, but the program makes a collection");
    return array_check_like((uint32_t)rank, world_grid_sizes(world->runtime), image);
}

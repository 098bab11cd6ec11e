#include "cli/table_output.h"

#include <stdlib.h>
#include <string.h>

#include "api/internal.h"

ExitStatus write_table(const char *path, void (*print)(FILE *out, const void *data), const void *data)
{
    if (!path || strcmp(path, "-") == 0) {
        print(stdout, data);
        return EXIT_OK;
    }
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return report_error("out of memory");
    print(out, data);
    const bool failed = ferror(out);
    const ExitStatus status = fclose(out) || failed ? report_error("out of memory")
                                                    : report_status(diderot_internal_write_file(path, text, size));
    free(text);
    return status;
}

/* `diderot render` */
#include <diderot/render.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "api/internal.h"
#include "base/words.h"
#include "cli/operator.h"

/* After the first come the settings of the picture, and then those of a file. */
enum { SHOT_FLAGS = 1, STYLE_FLAGS = 7, FLAG_COUNT = 13 };

static const OperatorFlag flags[FLAG_COUNT] = {
    {"--output", "FILE", "the picture (default: render.png)", "-o"},
    {"--size", "WxH", "in pixels (default: 900x720)"},
    {"--view", "SIDE", "front, back, left, right, top, bottom, or a direction to the camera: 1,-2,1"},
    {"--up", "DIRECTION", "such as 0,0,1 or -y (default: z)"},
    {"--zoom", "Z", "magnify the middle"},
    {"--background", "COLOUR", "such as white or '#203040', or transparent"},
    {"--legend", "on|off", "colour bars and axes (default: on)"},
    {"--color", "NAME", "an array of a mesh, x, y, z, or one colour"},
    {"--colormap", "NAME", "aurora, ember, gray, balance or labels"},
    {"--range", "LOW,HIGH", "the values at the ends of the map"},
    {"--level", "V,...", "the levels of a volume's surfaces"},
    {"--opacity", "A", "of surfaces, up to 1"},
    {"--radius", "R", "of points and lines, in pixels"},
};

static const OperatorSyntax syntax = {
    .command = "render",
    .operands = "FILE...",
    .about =
        "Draws volumes, images, meshes, points and extremum graphs in one picture. Whatever is not given is chosen\n"
        "from the data. --color and the options below it are for the file before them, or else for all files.\n\n"
        "  diderot render scan.nii.gz -o scan.png\n"
        "  diderot render flow.nrrd --field '|∇×F|' --colormap ember\n"
        "  diderot render skin.vtp --opacity 0.3 tracts.vtp --color z --view left",
    .flags = flags,
    .flag_count = FLAG_COUNT,
    .takes_field = true,
    .takes_many_files = true,
};

typedef struct {
    char *list[FLAG_COUNT];
} Settings;

static void settings_free(Settings *settings)
{
    for (char **setting = settings->list; *setting; setting++)
        free(*setting);
}

static ExitStatus gather(const OperatorLine *given, int first, int end, Settings *settings)
{
    *settings = (Settings){0};
    char **next = settings->list;
    for (const OperatorFlag *flag = flags + first; flag < flags + end; flag++) {
        const char *text = operator_text(given, flag->name);
        if (text && asprintf(next++, "%s=%s", flag->name + strlen("--"), text) < 0) {
            next[-1] = NULL;
            return report_error("out of memory");
        }
    }
    return EXIT_OK;
}

static ExitStatus add_file(diderot_scene *scene, const OperatorLine *own, const char *const *style)
{
    if (!operator_wants_field(own))
        return report_status(diderot_scene_add_file(scene, own->path, style));
    OperatorInput input;
    ExitStatus status = operator_load(own, &input);
    if (!status)
        status = report_status(diderot_scene_add_field(scene, input.field, style));
    operator_input_free(&input);
    return status;
}

/* With no scene, it only checks the settings. */
static ExitStatus add_files(diderot_scene *scene, const OperatorLine *given, const char *const *shot)
{
    ExitStatus status = EXIT_OK;
    for (size_t n = 0; !status && operator_nth(given, OPERATOR_FILE, n); n++) {
        OperatorLine own;
        Settings style = {0};
        status = operator_line_of_file(given, n, &own);
        if (!status)
            status = gather(&own, STYLE_FLAGS, FLAG_COUNT, &style);
        if (!status) {
            const char *const *list = (const char *const *)style.list;
            status = scene ? add_file(scene, &own, list) : report_status(diderot_internal_check_render(list, shot));
        }
        settings_free(&style);
        operator_line_free(&own);
    }
    return status;
}

ExitStatus check_picture_path(const char *path)
{
    if (!has_extension(path, ".png"))
        return report_misuse("a picture is saved as .png, but found '%s'", path);
    return report_status(diderot_internal_check_writable(path));
}

static ExitStatus perform(const OperatorLine *given, OperatorInput *unused)
{
    (void)unused;
    const char *path = operator_text(given, "--output") ? operator_text(given, "--output") : "render.png";
    diderot_scene *scene = NULL;
    diderot_array *picture = NULL;
    Settings settings;
    const char *const *shot = (const char *const *)settings.list;
    ExitStatus status = gather(given, SHOT_FLAGS, STYLE_FLAGS, &settings);
    if (!status)
        status = add_files(NULL, given, shot);
    if (!status)
        status = check_picture_path(path);
    if (!status)
        status = report_status(diderot_scene_new(given->options, &scene));
    if (!status)
        status = add_files(scene, given, shot);
    if (!status)
        status = report_status(diderot_render(scene, shot, &picture));
    if (!status)
        status = report_status(diderot_array_save(picture, path));
    if (!status && !operator_text(given, "--output"))
        fprintf(stderr, "wrote %s\n", path);
    diderot_array_free(picture);
    diderot_scene_free(scene);
    settings_free(&settings);
    return status;
}

ExitStatus render_command(CommandLine *line) { return operator_perform(line, &syntax, perform); }

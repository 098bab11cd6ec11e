#include "cli/repl/editor.h"

#include <errno.h>
#include <histedit.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "cli/repl/completion.h"
#include "cli/repl/screen.h"

enum { HISTORY_ENTRIES = 1000, MOST_CHOICES = 200 };

struct Editor {
    Session *session;
    EditLine *line;
    History *history;
    char *history_path; /* NULL if there is nowhere to keep it */
    const char *prompt;
    bool brackets_pastes;
};

static Editor *editor_of(EditLine *line)
{
    Editor *editor = NULL;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *get_prompt(EditLine *line) { return editor_of(line)->prompt; }

/* ---- Keys ---- */

static volatile sig_atomic_t was_resized, was_continued;

static void on_signal(int number) { *(number == SIGWINCH ? &was_resized : &was_continued) = 1; }

/* Signals come only while it waits, so that none is missed. Returns as read() does. */
static int read_byte(EditLine *line, char *byte)
{
    sigset_t watched;
    sigset_t before;
    sigemptyset(&watched);
    sigaddset(&watched, SIGINT);
    sigaddset(&watched, SIGWINCH);
    sigaddset(&watched, SIGCONT);
    pthread_sigmask(SIG_BLOCK, &watched, &before);
    struct termios modes;
    const bool has_modes = tcgetattr(STDIN_FILENO, &modes) == 0;
    struct pollfd input = {STDIN_FILENO, POLLIN};
    while (!was_interrupted() && ppoll(&input, 1, NULL, &before) < 0 && errno == EINTR) {
        if (was_resized)
            el_resize(line);
        if (was_continued && has_modes && tcsetattr(STDIN_FILENO, TCSADRAIN, &modes) == 0)
            el_set(line, EL_REFRESH);
        was_resized = was_continued = 0;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return was_interrupted() ? -1 : (int)read(STDIN_FILENO, byte, 1);
}

static int read_character(EditLine *line, wchar_t *character)
{
    for (mbstate_t state = {0};;) {
        char byte = 0;
        const int count = read_byte(line, &byte);
        if (count <= 0)
            return count;
        const size_t used = mbrtowc(character, &byte, 1, &state);
        if (used == (size_t)-1)
            state = (mbstate_t){0};
        else if (used != (size_t)-2)
            return 1;
    }
}

/* A terminal marks where a paste ends, so its tabs and newlines need not act as keys. */
static unsigned char on_paste(EditLine *line, int key)
{
    static const char end_mark[] = "\033[201~";
    (void)key;
    Text text = {0};
    char byte = 0;
    for (size_t matched = 0, last = 0; end_mark[matched] && read_byte(line, &byte) > 0; last = (unsigned char)byte) {
        matched = byte == end_mark[matched] ? matched + 1 : byte == *end_mark;
        if (byte == '\t')
            text_append(&text, "    ", 4);
        else if (byte == '\r' || (byte == '\n' && last != '\r'))
            text_append(&text, "\n", 1);
        else if (!matched && (unsigned char)byte >= ' ')
            text_append(&text, &byte, 1);
    }
    const bool is_in = !text.failed && (!text.length || el_insertstr(line, text.bytes) == 0);
    text_free(&text);
    return is_in ? CC_REFRESH : CC_ERROR;
}

static void show_choices(const Completion *completion)
{
    int widest = 0;
    list_each (choice, completion->choices)
        widest = text_columns(choice->label) > widest ? text_columns(choice->label) : widest;
    const uint32_t fitting = (uint32_t)(screen_fit(1e9).width / (widest + 2));
    for (uint32_t i = 0; i < completion->choices.count && i < MOST_CHOICES; i++) {
        const char *label = completion->choices.items[i].label;
        if (!fitting || i % fitting == 0)
            putchar('\n');
        show_safely(label);
        printf("%*s", widest + 2 - text_columns(label), "");
    }
    if (completion->choices.count > MOST_CHOICES)
        printf("\nand %u more", completion->choices.count - MOST_CHOICES);
    putchar('\n');
}

/* What all the choices start with, in whole characters. */
static const char *common_start(const Completion *completion)
{
    const Choice *first = completion->choices.items;
    const char *text = completion->are_symbols && completion->choices.count > 1 ? first->label : first->text;
    size_t length = strlen(text);
    list_each (choice, completion->choices)
        while (choice != first && strncmp(text, completion->are_symbols ? choice->label : choice->text, length) != 0)
            length--;
    while (length && ((unsigned char)text[length] & 0xC0U) == 0x80)
        length--;
    return arena_string(completion->arena, text, length);
}

static unsigned char on_tab(EditLine *line, int key)
{
    (void)key;
    Session *s = editor_of(line)->session;
    const LineInfo *info = el_line(line);
    const char *before = arena_string(&s->scratch, info->buffer, (size_t)(info->cursor - info->buffer));
    if (!before[strspn(before, " ")])
        return el_insertstr(line, "    ") == 0 ? CC_REFRESH : CC_ERROR;
    const Completion completion = complete(s, before);
    /* In a paste that the terminal has not marked, the tab is followed at once by more. */
    int waiting = 0;
    if (ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting && !completion.are_symbols)
        return el_insertstr(line, " ") == 0 ? CC_REFRESH : CC_ERROR;
    if (!completion.choices.count)
        return CC_ERROR;
    const char *common = common_start(&completion);
    if (completion.choices.count > 1 && strlen(common) <= strlen(completion.word)) {
        show_choices(&completion);
        return CC_REDISPLAY;
    }
    el_deletestr(line, text_columns(completion.word));
    return el_insertstr(line, common) == 0 ? CC_REFRESH : CC_ERROR;
}

/* ---- History ---- */

/* Makes the folders on the way. */
static char *history_path(void)
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    const bool has_state = state && *state == '/';
    char *path = NULL;
    if ((!has_state && (!home || !*home)) ||
        asprintf(&path, "%s%s/diderot/history", has_state ? state : home, has_state ? "" : "/.local/state") < 0)
        return NULL;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    return path;
}

static History *history_from(const char *path)
{
    History *made = history_init();
    HistEvent event;
    if (made) {
        history(made, &event, H_SETSIZE, HISTORY_ENTRIES);
        history(made, &event, H_SETUNIQUE, 1);
    }
    if (made && path)
        history(made, &event, H_LOAD, path);
    return made;
}

/* The file is read again first, so that sessions side by side keep each other's entries. */
void editor_remember(Editor *editor, const char *entry)
{
    HistEvent event;
    history(editor->history, &event, H_ENTER, entry);
    History *saved = editor->history_path ? history_from(editor->history_path) : NULL;
    char *draft = NULL;
    if (!saved)
        return;
    history(saved, &event, H_ENTER, entry);
    if (asprintf(&draft, "%s.%ld", editor->history_path, (long)getpid()) >= 0) {
        if (history(saved, &event, H_SAVE, draft) < 0 || rename(draft, editor->history_path) != 0)
            unlink(draft);
        free(draft);
    }
    history_end(saved);
}

/* ---- The editor ---- */

/* Programs are UTF-8 whatever the locale says, and libedit goes by the locale. */
static void choose_utf8(void)
{
    if ((!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8") != 0) && !setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "en_US.UTF-8");
}

Editor *editor_new(Session *s)
{
    choose_utf8();
    Editor *editor = arena_new(&s->arena, Editor);
    const char *terminal = getenv("TERM");
    *editor = (Editor){s, el_init("diderot", stdin, stdout, stderr), .history_path = history_path()};
    editor->history = history_from(editor->history_path);
    editor->brackets_pastes = terminal && strcmp(terminal, "dumb") != 0;
    EditLine *line = editor->line;
    if (!line || !editor->history) {
        editor_free(editor);
        return NULL;
    }
    el_set(line, EL_CLIENTDATA, editor);
    el_set(line, EL_EDITOR, "emacs");
    el_set(line, EL_PROMPT, get_prompt);
    el_set(line, EL_HIST, history, editor->history);
    el_wset(line, EL_GETCFN, read_character);
    el_wset(line, EL_ADDFN, L"complete", L"Complete a name", on_tab);
    el_wset(line, EL_ADDFN, L"paste", L"Insert pasted text", on_paste);
    static const char *const bindings[][2] = {
        {"^I", "complete"},
        {"\\e[200~", "paste"},
        {"^R", "em-inc-search-prev"},
        {"^W", "ed-delete-prev-word"},
        {"\\e[3~", "ed-delete-next-char"},
        {"\\e[1~", "ed-move-to-beg"},
        {"\\e[4~", "ed-move-to-end"},
        {"\\e[1;5D", "ed-prev-word"},
        {"\\e[1;5C", "em-next-word"},
    };
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        el_set(line, EL_BIND, bindings[i][0], bindings[i][1], NULL);
    el_source(line, NULL);
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGWINCH, &action, NULL);
    sigaction(SIGCONT, &action, NULL);
    return editor;
}

void editor_free(Editor *editor)
{
    if (editor->line)
        el_end(editor->line);
    if (editor->history)
        history_end(editor->history);
    free(editor->history_path);
}

const char *editor_read(Editor *editor, const char *prompt)
{
    editor->prompt = prompt;
    el_resize(editor->line);
    /* Keys that come before the prompt shows would otherwise be echoed twice. */
    el_set(editor->line, EL_PREP_TERM, 1);
    fputs(editor->brackets_pastes ? "\033[?2004h" : "", stdout);
    int count = 0;
    const char *text = el_gets(editor->line, &count);
    fputs(editor->brackets_pastes ? "\033[?2004l" : "", stdout);
    fflush(stdout);
    return was_interrupted() ? NULL : text;
}

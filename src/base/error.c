#include "base/error.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/text.h"

static pthread_key_t message_key;
static bool have_key;
static _Thread_local bool message_lost;

static void make_key(void) { have_key = pthread_key_create(&message_key, free) == 0; }

static char *current_message(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    return have_key ? pthread_getspecific(message_key) : NULL;
}

/* By a terminal. Messages quote files and programs that anyone may have written. */
static bool is_obeyed(unsigned char byte) { return (byte < ' ' && byte != '\n' && byte != '\t') || byte == 0x7F; }

void error_set(const char *format, ...)
{
    Text text = {0};
    va_list values;
    va_start(values, format);
    text_vprintf(&text, format, values);
    va_end(values);
    for (size_t n = 0; n < text.length; n++)
        if (is_obeyed((unsigned char)text.bytes[n]))
            text.bytes[n] = '?';
    char *old = current_message();
    /* An empty message is the copy of one for which there was no memory. */
    message_lost = text.failed || !text.length || !have_key || pthread_setspecific(message_key, text.bytes) != 0;
    free(message_lost ? text.bytes : old);
}

const char *error_message(void)
{
    if (message_lost)
        return "out of memory";
    const char *message = current_message();
    return message ? message : "";
}

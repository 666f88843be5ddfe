#include "base/error.h"

#include "base/os/platform.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

/* number is an errno whose text is to follow the message, -1 for the current one, or 0. */
void error_set(struct error *err, enum error_kind kind, struct span at, int number,
               const char *format, ...)
{
    char message[sizeof err->message]; /* an argument may be the old message */
    char reason[128];
    va_list args;

    if (number < 0)
        number = errno;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);

    size_t len = strlen(message);

    if (number)
        snprintf(message + len, sizeof message - len, ": %s",
                 errno_description(number, reason, sizeof reason));
    memcpy(err->message, message, sizeof message);
    err->kind = kind;
    err->at = at;
    err->row = 0;
    err->hint[0] = '\0';
}

void error_set_hint(struct error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(err->hint, sizeof err->hint, format, args);
    va_end(args);
}

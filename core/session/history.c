/* What a front end needs to keep the cells that were typed. */
#include "base/os/file.h"
#include "base/redact.h"
#include "session/session.h"

#include <stdlib.h>

const char *weir_history_path(struct weir *weir, bool to_write)
{
    char *sessions = store_home();
    const char *path = NULL;

    if (sessions) {
        *strrchr(sessions, '/') = '\0';
        path = arena_printf(&weir->answers, "%s/history", sessions).bytes;
    }
    free(sessions);
    return path && (!to_write || make_parents(path, 0700)) ? path : NULL;
}

const char *weir_redact(struct weir *weir, const char *cell)
{
    char *copy;

    arena_reset(&weir->answers);
    copy = (char *)arena_str(&weir->answers, str_of(cell)).bytes;
    if (copy)
        redact_in_place(copy);
    return copy;
}

void weir_hide_secrets(char *text)
{
    redact_with_stars(text, strlen(text));
}

#include "session/session.h"

#include "session/settings.h"

#include <stdlib.h>

struct weir *weir_open(const struct weir_options *options, struct weir_error *error)
{
    struct weir *weir = calloc(1, sizeof *weir);
    struct error err;

    if (weir ? settings_resolve(&weir->settings, options, &weir->arena, &err)
             : error_memory(&err)) {
        weir->options = *options;
        weir->settings.cancel = &weir->cancelled;
        return weir;
    }
    error_publish(&err, STR(""), error);
    weir_close(weir);
    return NULL;
}

void weir_close(struct weir *weir)
{
    if (weir)
        arena_release(&weir->arena);
    free(weir);
}

void weir_cancel(struct weir *weir)
{
    weir->cancelled = true;
}

void weir_resume(struct weir *weir)
{
    weir->cancelled = false;
}

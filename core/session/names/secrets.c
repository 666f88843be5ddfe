#include "session/names/secrets.h"

#include "base/redact.h"

#include <stdlib.h>

/* The key includes the name, as the spells of two names may differ only by a password. */
static const char *key_of(struct run *run, const char *name, const char *stored)
{
    return arena_printf(&run->arena, "%s = %s", name, stored).bytes;
}

static bool remember(struct run *run, const char *typed, const char *stored)
{
    struct dict *secrets = &run->weir->secrets;
    const char *key = key_of(run, run->defining, stored);

    if (!key)
        return false;
    /* A spell with no password must also replace one that had one. */
    if (!strcmp(typed, stored) && !dict_get(secrets, key))
        return true;
    return dict_put_text(secrets, key, typed);
}

char *spell_record(struct run *run)
{
    const char *typed = arena_str(&run->arena, run->spell_text).bytes;
    char *stored = typed ? strdup(typed) : NULL;

    if (!stored)
        return NULL;
    redact_in_place(stored);
    if (remember(run, typed, stored))
        return stored;
    free(stored);
    return NULL;
}

struct str spell_recall(struct run *run, const char *name, const char *stored)
{
    const char *key = key_of(run, name, stored);
    const char *typed = key ? dict_get(&run->weir->secrets, key) : NULL;
    struct str spell = { 0 };

    if (key && !typed && redact_left_star(str_of(stored))) {
        (void)error_failed(run->error, "a URL in %s had a password, which was not stored", name);
        error_set_hint(run->error, "define %s again, with the password", name);
        return spell;
    }
    if (key)
        spell = arena_str(&run->arena, str_of(typed ? typed : stored));
    if (!spell.bytes)
        error_memory(run->error);
    return spell;
}

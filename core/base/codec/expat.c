#include "base/codec/expat.h"

bool expat_load_into(struct expat *expat, struct error *err)
{
    static const char *const names[] = { EXPAT_FUNCTIONS(LIBRARY_NAME) NULL };
    static const struct library library = { "libexpat.so.1", "libexpat1", names };

    return library_load(&library, expat, err);
}

const struct expat *expat_load(struct arena *arena, struct error *err)
{
    struct expat *expat = ARENA_NEW(arena, struct expat);

    return (expat || error_memory(err)) && expat_load_into(expat, err) ? expat : NULL;
}

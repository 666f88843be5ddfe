#include "session/session.h"

#include "base/os/system.h"
#include "cluster/spark/application.h"
#include "session/names/names.h"
#include "session/settings.h"

#include <stdlib.h>

enum { CACHE_BYTES = 1 << 30 };

static bool resolve_cache(struct cache *cache, struct error *err)
{
    const char *text = from_environment("WEIR_CACHE");

    cache->limit = CACHE_BYTES;
    if (!text || number_read_size(str_of(text), &cache->limit))
        return true;
    (void)error_spell(err, NO_SPAN, "WEIR_CACHE is %s, which is not a size", text);
    return error_hint(err, "write it as 512M or 2G, or as 0 for no cache");
}

static bool start(struct weir *weir, const struct weir_options *options, struct error *err)
{
    weir->options = *options;
    windows_start(weir);
    if (!settings_resolve(&weir->settings, options, &weir->arena, err))
        return false;
    weir->settings.cancel = &weir->cancelled;
    if (!resolve_cache(&weir->cache, err) ||
        !store_open(&weir->store, options->session ? options->session : getenv("WEIR_SESSION"),
                    err))
        return false;
    weir->store.scratch = options->explain;
    return true;
}

struct weir *weir_open(const struct weir_options *options, struct weir_error *error)
{
    struct weir *weir = calloc(1, sizeof *weir);
    struct error err;

    if (weir ? start(weir, options, &err) : error_memory(&err))
        return weir;
    error_publish(&err, STR(""), error);
    weir_close(weir);
    return NULL;
}

void weir_close(struct weir *weir)
{
    if (!weir)
        return;
    windows_release(weir);
    spark_free(weir->spark);
    last_result_release(&weir->last);
    notebook_cells_release(weir->cells);
    arena_release(&weir->answers);
    cache_clear(&weir->cache);
    store_close(&weir->store);
    entries_release(&weir->held);
    freshness_forget(weir, NULL);
    dict_release(&weir->hidden, NULL);
    dict_release(&weir->mocks, free);
    dict_release(&weir->frames, free);
    dict_release(&weir->secrets, free);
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

#include "lang/verbs/exprs.h"

#include "exec/expect_keys.h"
#include "exec/tabulate.h"
#include "io/open.h"

#include <time.h>

static void release_scope(void *scope)
{
    expr_scope_release(scope);
}

static bool look_up(void *self, struct str word, bool called, struct referent *referent,
                    struct error *err)
{
    const struct host *host = ((struct binder *)self)->binding->host;

    return host->look_up(host->self, word, called, referent, err);
}

static bool find_names(void *binder, const struct expr_scope *scope, const struct expr *map,
                       struct schema *names)
{
    return bind_found_names(binder, scope, map, names);
}

static int64_t statement_time(struct binding *binding)
{
    struct timespec now;

    if (!binding->now && !clock_gettime(CLOCK_REALTIME, &now))
        binding->now = (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
    return binding->now;
}

bool bind_exprs(struct binder *binder, const struct word *word, unsigned syntax,
                struct expr_list *list)
{
    if (binder_schema(binder)->shape == SHAPE_LINES && expr_has_pointer(word->text)) {
        if (list->scope && list->scope->reads_fields)
            return error_spell(binder->error, word->at,
                               "a pointer reads each line as JSON, which has no fields A, B, …");
        if (!bind_as_records(binder))
            return false;
    }
    if (!list->scope && (!(list->scope = BINDER_NEW(binder, struct expr_scope)) ||
                         !binder_defer(binder, release_scope, list->scope)))
        return false;
    list->scope->arena = binder->arena;
    list->scope->schema = *binder_schema(binder);
    list->scope->now = statement_time(binder->binding);

    size_t known = list->scope->key_count;

    list->host = &(struct expr_host){ binder, binder->context->simd, look_up, find_names };

    bool ok =
        expr_parse(list, (struct expr_source){ word->text, word->offsets }, syntax, binder->error);

    list->host = NULL;
    if (list->scope->reads_clock)
        binder->binding->effects |= EFFECT_RANDOM;
    return ok && bind_expected_keys(binder, list->scope, known);
}

struct str *bind_item_names(struct binder *binder, const struct expr_list *list)
{
    struct str *names = BINDER_ARRAY(binder, struct str, list->count);

    for (size_t i = 0; names && i < list->count; i++)
        names[i] = list->items[i].name;
    if (!names || names_make_unique(binder->arena, names, list->count))
        return names;
    error_memory(binder->error);
    return NULL;
}

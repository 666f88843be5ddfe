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

/* Records have no column to carry --dates, so it holds where all their sources agree on it. */
static unsigned dates_of(const struct rel *plan)
{
    unsigned dates = VALUE_DATE_ORDER;

    for (; plan && plan->kind != REL_SCAN; plan = plan->input)
        if (plan->side)
            dates &= dates_of(plan->side);
    return plan ? dates & plan->scan.dates : 0;
}

static struct expr_scope *new_scope(struct binder *binder)
{
    struct expr_scope *scope = BINDER_NEW(binder, struct expr_scope);
    struct scope_notes *notes = BINDER_NEW(binder, struct scope_notes);

    if (!scope || !notes || !binder_defer(binder, release_scope, scope))
        return NULL;
    notes->context = binder->context;
    scope->notes = notes;
    if (schema_is_json(binder_schema(binder)))
        scope->dates = dates_of(binder->head);
    return scope;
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
    if (!list->scope && !(list->scope = new_scope(binder)))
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

/* The search for keys that no record has, which are most often misspelt. */
#include "exec/expect_keys.h"
#include "base/suggest.h"
#include "engine/drive.h"
#include "exec/executors.h"
#include "format/json/json.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    SURVEYED_ROWS = 32, /* rows of a batch in which to look for a similar key to suggest */
    SURVEYED_DEPTH = 6,
    LINGERING_ROWS = 100000, /* rows to search for a key, even if a later take has had enough */
};

/*
 * The state of the check for keys that no record has, which costs nothing once each has been seen.
 * It also covers keys named in quotes, where only the records can tell a typo from a string.
 */
struct expected {
    const struct expr_scope *scope;
    struct expr_key *keys;
    size_t count;
    struct schema schema;
};

struct sighting {
    atomic_bool seen;
    struct suggestion nearest;
};

struct search {
    struct sighting *sightings;
    _Atomic uint64_t rows; /* that were searched for some key */
    pthread_mutex_t lock;  /* of the suggestions */
};

static const struct expected *expected_of(const struct step *step)
{
    return step->node->type == &report_keys_node ? ((const struct rel *)step->params)->params
                                                 : step->params;
}

static bool search_open(struct step *step, struct error *err)
{
    const struct expected *expected = expected_of(step);
    struct search *state = step->state;
    bool expects = false;

    pthread_mutex_init(&state->lock, NULL);
    if (!(state->sightings = calloc(expected->count, sizeof *state->sightings)))
        return error_memory(err);
    for (size_t i = 0; i < expected->count; i++) {
        state->sightings[i].nearest = suggestion_for(expr_name(expected->keys[i].expr));
        expects |= !expected->keys[i].forbidden;
    }
    step->drains_now = expects && !(step->node->effects & ~(EFFECT_WRITES | EFFECT_RANDOM)) &&
                       step_has_consumer(step);
    return true;
}

static bool has_key(struct eval *eval, const struct expr *key, bool *found)
{
    const struct value *values = key ? expr_values(eval, key) : NULL;

    for (size_t i = 0; values && i < eval->batch->count && !*found; i++)
        *found = values[i].kind != VALUE_MISSING;
    return !key || values;
}

static bool check_forbidden(struct eval *eval, const struct expr_key *key)
{
    bool found = false;

    return has_key(eval, key->expr, &found) && (!found || expr_reject_forbidden(key, eval->error));
}

/* Consider the paths in a map, and take one that ends in the typed key: user.plan for plan. */
static void consider_keys(struct suggestion *suggestion, struct arena *arena, struct value map,
                          struct str prefix, unsigned depth)
{
    struct json_walk walk = json_walk(arena, map);

    while (json_next(&walk) && walk.map) {
        struct str key = value_str(walk.key);
        struct str path = arena_printf(arena, "%.*s%.*s.", STR_ARG(prefix), STR_ARG(key));

        if (!path.bytes)
            return;
        suggestion_consider(suggestion, (struct str){ path.bytes, path.len - 1 });
        if (depth && suggestion->distance && path.len <= sizeof suggestion->best &&
            str_equal(key, suggestion->typed)) {
            snprintf(suggestion->best, path.len, "%s", path.bytes);
            suggestion->distance = 0;
        }
        if (depth < SURVEYED_DEPTH && walk.value.kind == VALUE_MAP)
            consider_keys(suggestion, arena, walk.value, path, depth + 1);
    }
}

static bool survey(struct search *state, const struct schema *schema, struct batch batch,
                   struct suggestion *nearest)
{
    if (!batch_slice(&batch, 0, min_size(batch.count, SURVEYED_ROWS)) ||
        (schema->names && !json_objects(&batch, schema->names, schema->width, false)))
        return false;

    const struct value *rows = batch_rows(&batch);

    pthread_mutex_lock(&state->lock);
    for (size_t i = 0; rows && schema->shape != SHAPE_LINES && i < batch.count; i++)
        consider_keys(nearest, batch.arena, rows[i], STR(""), 0);
    pthread_mutex_unlock(&state->lock);
    return rows;
}

static enum flow search_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct expected *expected = expected_of(step);
    struct search *state = step->state;
    struct eval eval = { .scope = expected->scope, .batch = batch, .error = &worker->error };
    bool searched = false, wanting = false;

    if (!batch->count)
        return FLOW_MORE;
    for (size_t i = 0; i < expected->count; i++) {
        struct sighting *sighting = &state->sightings[i];
        bool found = false;

        if (sighting->seen)
            continue;
        if (expected->keys[i].forbidden) {
            if (!check_forbidden(&eval, &expected->keys[i]))
                return FLOW_FAILED;
            continue;
        }
        searched = true;
        if (!has_key(&eval, expected->keys[i].expr, &found) ||
            !has_key(&eval, expected->keys[i].excuse, &found))
            return FLOW_FAILED;
        wanting |= !found;
        if (found)
            sighting->seen = true;
        else if (!survey(state, &expected->schema, *batch, &sighting->nearest))
            return flow_if_memory(worker, false);
    }
    if (searched)
        state->rows += batch->count;
    if (searched && (state->rows > LINGERING_ROWS || !wanting))
        step->drains_now = false;
    return FLOW_MORE;
}

static bool search_finish(struct step *step, struct error *err)
{
    const struct expected *expected = expected_of(step);
    const struct search *state = step->state;

    for (size_t i = 0; state->rows && i < expected->count; i++) {
        const struct expr *key = expected->keys[i].expr;
        const struct sighting *sighting = &state->sightings[i];

        if (sighting->seen || expected->keys[i].forbidden)
            continue;
        /* Where the run stopped early, a later record may have had it. */
        if ((!step_has_consumer(step) && !step->drains_now) || step->context->partial) {
            context_note(
                step->context, "no record so far has the key %.*s%s%s", STR_ARG(expr_name(key)),
                *sighting->nearest.best ? "; the nearest is " : "", sighting->nearest.best);
            continue;
        }
        error_set(err, ERROR_SPELL, expr_span(key), 0, "no record has the key %.*s",
                  STR_ARG(expr_name(key)));
        error_set_hint(
            err, "text needs \"quotes\"; for a key that may be absent, write coalesce(key, nil)");
        return suggestion_offer(&sighting->nearest, err);
    }
    return true;
}

static void search_close(struct step *step)
{
    struct search *state = step->state;

    free(state->sightings);
    pthread_mutex_destroy(&state->lock);
}

static void search_describe(const struct node *node, struct buf *out)
{
    const struct expected *expected = node->params;

    for (size_t i = 0; i < expected->count; i++)
        buf_printf(out, "%s%s%.*s", i ? ", " : "", expected->keys[i].forbidden ? "not " : "",
                   STR_ARG(expr_name(expected->keys[i].expr)));
}

static const struct node_type expect_node = {
    .name = "expect keys",
    .state_size = sizeof(struct search),
    .is_stateless = true,
    .open = search_open,
    .push = search_push,
    .finish = search_finish,
    .close = search_close,
    .describe = search_describe,
};

static bool report_finish(struct step *step, UNUSED struct error *err)
{
    const struct key_report *report = &((const struct rel *)step->params)->report;
    const struct search *state = step->state;

    for (unsigned i = 0; state->rows && i < report->count; i++) {
        uint64_t bit = UINT64_C(1) << (report->first_bit + i);

        if (state->sightings[i].seen)
            report->to->seen |= bit;
        else if (!expected_of(step)->keys[i].forbidden)
            report->to->missed |= bit;
    }
    return true;
}

const struct node_type report_keys_node = {
    .name = "expect keys",
    .state_size = sizeof(struct search),
    .is_stateless = true,
    .open = search_open,
    .push = search_push,
    .finish = report_finish,
    .close = search_close,
};

bool bind_expected_keys(struct binder *binder, const struct expr_scope *scope, size_t first)
{
    struct expected *expected = BINDER_NEW(binder, struct expected);
    struct expr_key *keys = BINDER_ARRAY(binder, struct expr_key, scope->key_count - first);

    if (!expected || !keys)
        return false;
    *expected = (struct expected){ scope, keys, 0, scope->schema };
    for (size_t i = first; i < scope->key_count; i++)
        if (!scope->keys[i].optional)
            keys[expected->count++] = scope->keys[i];
    return !expected->count ||
           bind_rel(binder, (struct rel){ REL_EXPECT, .schema = *binder_schema(binder),
                                          .type = &expect_node, .params = expected,
                                          .report.count = (unsigned)expected->count });
}

#include "exec/join/key_clashes.h"

#include "engine/replay.h"
#include "exec/lower.h"
#include "exec/tabulate.h"
#include "plan/input/files.h"

#include <xxhash.h>

/* The keys that the records of one side have. */
struct key_set {
    struct key_clashes *clashes;
    struct name_set keys;
};

struct key_clashes {
    pthread_mutex_t lock;
    struct key_set left, right; /* once resolved, the right's keys include their new names */
    const struct node *reread;  /* the left plan, if it is to be run for its keys */
    bool resolved, has_left_records;

    struct name_set changed; /* right keys: first those that are shared, then those renamed */
    size_t shared_count;
    struct value *new_names; /* of those that are renamed */
    struct arena arena;
};

static void clashes_release(void *thing)
{
    struct key_clashes *clashes = thing;

    name_set_release(&clashes->left.keys);
    name_set_release(&clashes->right.keys);
    name_set_release(&clashes->changed);
    arena_release(&clashes->arena);
    pthread_mutex_destroy(&clashes->lock);
}

static bool is_shared(const struct key_clashes *clashes, struct str right_key)
{
    return name_set_find(&clashes->changed, right_key) < clashes->shared_count;
}

/* Collecting keys */

static bool key_set_add(struct key_set *key_set, struct str key, struct error *err)
{
    const struct key_clashes *clashes = key_set->clashes;
    size_t known = key_set->keys.table.count;
    uint32_t number = name_set_add(&key_set->keys, key);

    if (number == NAME_SET_FAILED)
        return error_memory(err);
    if (number < known || !clashes->resolved || key_set != &clashes->left ||
        name_set_find(&clashes->right.keys, key) == KEY_ABSENT || is_shared(clashes, key))
        return true;
    (void)error_failed(
        err, "a left record has the key %.*s, which earlier rows took from the right side",
        STR_ARG(key));
    return error_hint(err, "rename the key on one side first, as in: rename new_name = %.*s",
                      STR_ARG(key));
}

static bool collect_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    struct seen_keys *seen = step_local(step, worker->id);

    return records_add_keys(batch, &seen->keys) || error_memory(&worker->error);
}

static enum flow collect_push(struct step *step, struct worker *worker, UNUSED struct batch *batch)
{
    struct key_set *key_set = (struct key_set *)step->params;
    struct seen_keys *seen = step_local(step, worker->id);
    bool ok = true;

    pthread_mutex_lock(&key_set->clashes->lock);
    key_set->clashes->has_left_records |= key_set == &key_set->clashes->left;
    while (ok && seen->reported < seen->keys.table.count)
        ok = key_set_add(key_set, name_set_name(&seen->keys, seen->reported++), &worker->error);
    pthread_mutex_unlock(&key_set->clashes->lock);
    return flow_of(ok);
}

static const struct node_type collect_node = {
    .name = "note the keys",
    .local_size = sizeof(struct seen_keys),
    .ordered = true,
    .prepare = collect_prepare,
    .push = collect_push,
    .close = seen_keys_close,
};

/* Holding rows back until all have been seen */

static bool hold_open(struct step *step, struct error *err)
{
    struct spool **spool = step->state;

    *spool = spool_open(step->context, &step->node->schema, err);
    if (*spool)
        spool_keep_origins(*spool);
    return *spool;
}

static enum flow hold_push(struct step *step, struct worker *worker, struct batch *batch)
{
    return flow_of(spool_add(*(struct spool **)step->state, batch,
                             worker_positions(worker, batch->count), &worker->error));
}

static bool hold_finish(struct step *step, struct error *err)
{
    return step_drive_spool(step, *(struct spool **)step->state, err);
}

static void hold_close(struct step *step)
{
    spool_close(*(struct spool **)step->state);
}

static const struct node_type hold_node = {
    .name = "wait for all keys",
    .state_size = sizeof(struct spool *),
    .is_sink = true,
    .is_blocking = true,
    .open = hold_open,
    .push = hold_push,
    .finish = hold_finish,
    .close = hold_close,
};

/* Binding */

/* Whether the rows come as a pipe or a program gives them, with no end in sight. */
static bool may_never_end(const struct rel *plan)
{
    for (; plan && !rel_is_blocking(plan); plan = plan->input) {
        unsigned own = plan->effects & ~(plan->input ? plan->input->effects : 0);

        if (own & (EFFECT_OUTSIDE | EFFECT_COMMAND | EFFECT_CODE))
            return true;
    }
    return false;
}

struct key_clashes *bind_key_clashes(struct binder *left, struct binder *right)
{
    struct key_clashes *clashes = BINDER_NEW(left, struct key_clashes);

    if (!clashes)
        return NULL;
    *clashes = (struct key_clashes){ PTHREAD_MUTEX_INITIALIZER, { clashes }, { clashes } };
    if (!binder_defer(left, clashes_release, clashes) ||
        !bind_step(right, &collect_node, &clashes->right))
        return NULL;

    bool streams =
        left->context->deadline || may_never_end(left->head) || plan_endless_source(left->head);

    if (!streams && plan_only_reads(left->head))
        return binder_lower(left, &clashes->reread) ? clashes : NULL;
    if (!bind_step(left, &collect_node, &clashes->left))
        return NULL;
    return streams || bind_step(left, &hold_node, NULL) ? clashes : NULL;
}

bool key_clashes_share(struct key_clashes *clashes, struct str left, struct str right)
{
    left = arena_str(&clashes->arena, left);
    right = arena_str(&clashes->arena, right);
    if (!left.bytes || !right.bytes || name_set_add(&clashes->left.keys, left) == NAME_SET_FAILED ||
        name_set_add(&clashes->changed, right) == NAME_SET_FAILED)
        return false;
    clashes->shared_count = clashes->changed.table.count;
    return true;
}

/* Naming */

/* The names are those that the columns of two tables would get. */
static bool choose_names(struct key_clashes *clashes)
{
    size_t lefts = clashes->left.keys.table.count, rights = clashes->right.keys.table.count;
    struct str *names = name_set_copy(&clashes->left.keys, &clashes->arena, rights);
    struct str *own = name_set_copy(&clashes->right.keys, &clashes->arena, 0);
    size_t kept = 0, renamed = 0;

    clashes->new_names = ARENA_ARRAY(&clashes->arena, struct value, rights);
    if (!names || !own || !clashes->new_names)
        return false;
    for (size_t i = 0; i < rights; i++)
        if (!is_shared(clashes, own[i]))
            own[kept++] = own[i];
    memcpy(names + lefts, own, kept * sizeof *own);
    if (!names_make_unique(&clashes->arena, names, lefts + kept))
        return false;
    for (size_t i = 0; i < kept; i++) {
        struct str name = names[lefts + i];

        if (name.len == own[i].len)
            continue;
        clashes->new_names[renamed++] = value_of_text(VALUE_STRING, name);
        if (name_set_add(&clashes->changed, own[i]) == NAME_SET_FAILED ||
            name_set_add(&clashes->right.keys, name) == NAME_SET_FAILED)
            return false;
    }
    return true;
}

bool key_clashes_resolve(struct key_clashes *clashes, struct context *context, struct error *err)
{
    struct node_type sink = collect_node;

    sink.is_sink = true;
    if (clashes->reread &&
        !plan_run(context, &(struct node){ &sink, &clashes->left, clashes->reread }, err))
        return false;
    pthread_mutex_lock(&clashes->lock);
    if (!clashes->resolved)
        clashes->resolved = choose_names(clashes);

    bool ok = clashes->resolved;

    pthread_mutex_unlock(&clashes->lock);
    return ok || error_memory(err);
}

/* The set usually holds only the join key, and comparing a few names is quicker than hashing. */
static uint32_t find_changed(const struct name_set *changed, struct value key)
{
    if (changed->table.count > 4)
        return name_set_find(changed, value_str(key));
    for (uint32_t number = 0; number < changed->table.count; number++)
        if (texts_equal(value_cell(name_set_name(changed, number)), key))
            return number;
    return KEY_ABSENT;
}

struct value key_clashes_rename(const struct key_clashes *clashes, struct value key)
{
    uint32_t number = find_changed(&clashes->changed, key);

    if (number == KEY_ABSENT)
        return key;
    return number < clashes->shared_count ? value_missing()
                                          : clashes->new_names[number - clashes->shared_count];
}

/* Splitting */

bool rel_gathers_left_keys(const struct rel *rel)
{
    return rel->type == &collect_node || rel->type == &hold_node;
}

bool key_clashes_may_split(const struct key_clashes *clashes)
{
    return !clashes->reread;
}

uint64_t key_clashes_digest(const struct key_clashes *clashes)
{
    uint64_t hash = 1;

    for (uint32_t i = clashes->shared_count; i < clashes->changed.table.count; i++) {
        struct str old = name_set_name(&clashes->changed, i);
        struct value new = clashes->new_names[i - clashes->shared_count];

        hash = XXH3_64bits_withSeed(old.bytes, old.len, hash);
        hash = XXH3_64bits_withSeed(new.bytes, new.len, hash);
    }
    return clashes->has_left_records ? hash : 0;
}

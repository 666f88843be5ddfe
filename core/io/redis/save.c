/*
 * save redis://. Every row is checked and kept before the first is sent, so bad input writes
 * nothing. A sketch is then merged into its key through a scratch key, which no other client sees:
 *
 *   MULTI; SET scratch sketch; PFMERGE key scratch; DEL scratch; EXEC
 *
 * EXPIRE is sent only once that has worked, or it would doom a key of another type.
 */
#include "algo/hll_format.h"
#include "base/dict.h"
#include "base/os/system.h"
#include "engine/replay.h"
#include "exec/tabulate.h"
#include "expr/aggregates/aggregate.h"
#include "io/redis/redis.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

enum { QUEUED_REPLIES = 4 }; /* that come before EXEC's */

struct save_params {
    struct redis_url url;
    struct str ttl; /* in seconds; or empty */
};

struct save {
    struct spool *spool;
    size_t width;
    struct redis redis;
    uint64_t nonce; /* in the names of scratch keys */
    struct arena arena;
    struct pool pool;

    struct str keys[REDIS_PIPELINE]; /* that await their replies */
    size_t pending;
    uint64_t written, skipped;
};

/* Add to an error how far the saving got. */
static bool fail_after(uint64_t written, struct error *err)
{
    struct error cause = *err;

    if (cause.kind == ERROR_INTERRUPTED)
        return false;
    error_set(err, cause.kind, cause.at, 0, "%.900s; %" PRIu64 " %s written", cause.message,
              written, written == 1 ? "key was" : "keys were");
    err->row = cause.row;
    if (*cause.hint || written)
        error_set_hint(err, "%s",
                       *cause.hint ? cause.hint
                                   : "saving merges, so it is safe to save all the rows again");
    return false;
}

static bool save_open(struct step *step, struct error *err)
{
    struct save *save = step->state;

    if (!random_fill(&save->nonce, sizeof save->nonce, err))
        return false;
    save->width = step->node->input->schema.width;
    save->spool = spool_open(step->context, &step->node->input->schema, err);
    return save->spool;
}

static enum flow save_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct save *save = step->state;
    const struct value *sketches = batch_column(batch, save->width - 1);
    struct str name = step->node->input->schema.names[save->width - 1];
    struct pool pool = { 0 };
    struct hll checked = { 0 };
    bool ok = sketches || error_memory(&worker->error);

    for (size_t i = 0; ok && i < batch->count; i++)
        ok = sketch_merge_cell(&checked, &pool, batch, i, name, sketches[i], &worker->error);
    pool_release(&pool);
    ok =
        ok && spool_add(save->spool, batch, worker_positions(worker, batch->count), &worker->error);
    return flow_of(ok || fail_after(0, &worker->error));
}

static struct str key_of_row(struct save *save, struct str prefix, const struct batch *batch,
                             size_t row)
{
    struct buf key = { 0 };
    struct number_text room;

    buf_add_str(&key, prefix);
    for (size_t c = 0; c + 1 < save->width; c++) {
        buf_add_text(&key, c ? ":" : "");
        buf_add_str(&key, value_text(batch->columns[c].values[row], &room));
    }

    struct str kept = key.failed ? (struct str){ 0 } : arena_str(&save->arena, buf_str(&key));

    buf_release(&key);
    return kept;
}

static bool send_merge(struct save *save, struct str key, struct value sketch, struct error *err)
{
    struct redis *redis = &save->redis;
    struct hll hll = { 0 };

    pool_reset(&save->pool);
    if (!sketch_read(sketch, &hll, &save->pool, err))
        return false;

    /* The scratch key starts as the key does, so that the same access rules allow it. */
    struct str scratch =
        arena_printf(&save->pool.arena, "%.*s:weir-%016" PRIx64, STR_ARG(key), save->nonce);
    struct str bytes = sketch_to_redis(&hll, &save->pool.arena);

    if (!scratch.bytes || !bytes.bytes)
        return error_memory(err);
    save->keys[save->pending++] = key;
    return REDIS_SEND(redis, err, STR("MULTI")) &&
           REDIS_SEND(redis, err, STR("SET"), scratch, bytes) &&
           REDIS_SEND(redis, err, STR("PFMERGE"), key, scratch) &&
           REDIS_SEND(redis, err, STR("DEL"), scratch) && REDIS_SEND(redis, err, STR("EXEC"));
}

/* Keep the first refusal. Replies to the rest of the pipeline are still read, and counted. */
static void note_refusal(const struct save *save, struct str key, const redisReply *reply,
                         struct error *refusal)
{
    if (refusal->kind)
        return;
    if (redis_is_error(reply, "WRONGTYPE"))
        error_set(refusal, ERROR_FAILED, NO_SPAN, 0,
                  "the key %.*s holds another type than a sketch", STR_ARG(key));
    else if (redis_is_error(reply, "INVALIDOBJ"))
        error_set(refusal, ERROR_FAILED, NO_SPAN, 0, "the key %.*s holds a damaged sketch",
                  STR_ARG(key));
    else
        redis_refused(&save->redis, reply, refusal);
}

/* Read the replies of one transaction. False only if the connection fails. */
static bool receive_merge(struct save *save, struct str key, bool *merged, struct error *refusal,
                          struct error *err)
{
    const redisReply *reply = NULL;

    for (size_t i = 0; i <= QUEUED_REPLIES; i++) {
        reply = redis_receive(&save->redis, err);
        if (!reply)
            return false;
        if (reply->type == REDIS_REPLY_ERROR)
            note_refusal(save, key, reply, refusal);
    }
    *merged = reply->type == REDIS_REPLY_ARRAY && reply->elements;
    for (size_t i = 0; *merged && i < reply->elements; i++) {
        if (reply->element[i]->type == REDIS_REPLY_ERROR) {
            reply = reply->element[i];
            *merged = false;
        }
    }
    if (!*merged)
        note_refusal(save, key, reply, refusal);
    return true;
}

static bool await_replies(struct save *save, struct str ttl, struct error *err)
{
    struct error refusal = { 0 };
    size_t merges = 0;

    for (size_t i = 0; i < save->pending; i++) {
        bool merged;

        if (!receive_merge(save, save->keys[i], &merged, &refusal, err))
            return false;
        save->written += merged;
        if (merged && ttl.len && !REDIS_SEND(&save->redis, err, STR("EXPIRE"), save->keys[i], ttl))
            return false;
        merges += merged;
    }
    for (size_t i = 0; ttl.len && i < merges; i++) {
        const redisReply *reply = redis_receive(&save->redis, err);

        if (!reply)
            return false;
        if (reply->type == REDIS_REPLY_ERROR)
            note_refusal(save, STR(""), reply, &refusal);
    }
    save->pending = 0;
    if (refusal.kind)
        *err = refusal;
    return !refusal.kind;
}

static bool read_batch(struct step *step, size_t nth, struct batch *batch, struct error *err)
{
    struct save *save = step->state;

    arena_reset(&save->arena);
    *batch = (struct batch){ &save->arena, step->context->simd };
    if (!context_check(step->context, err) || !spool_read(save->spool, nth, batch, err))
        return false;
    for (size_t c = 0; c < save->width; c++)
        if (!batch_column(batch, c))
            return error_memory(err);
    return true;
}

/*
 * Two rows with one key differ only if their cells differ in length, and then both have a colon in
 * a cell. For such rows, `splits` maps a hash of the key to a hash of those lengths.
 */
static bool check_key(struct save *save, struct dict *splits, struct str key,
                      const struct batch *batch, size_t row, struct error *err)
{
    struct number_text room;
    bool has_colon = false;
    uint64_t lengths = 0;

    for (size_t c = 0; c + 1 < save->width; c++) {
        struct str cell = value_text(batch->columns[c].values[row], &room);

        has_colon |= cell.len && memchr(cell.bytes, ':', cell.len);
        lengths = XXH3_64bits_withSeed(&cell.len, sizeof cell.len, lengths);
    }
    if (!has_colon)
        return true;

    XXH128_hash_t hash = XXH3_128bits(key.bytes, key.len);
    char name[33], split[17];

    snprintf(name, sizeof name, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    snprintf(split, sizeof split, "%016" PRIx64, lengths);

    const char *earlier = dict_get(splits, name);

    if (!earlier)
        return dict_put_text(splits, name, split) || error_memory(err);
    if (!strcmp(earlier, split))
        return true;
    (void)error_failed(err, "rows that differ would merge into the key %.*s", STR_ARG(key));
    return error_hint(err, "a colon joins the key's columns, so replace those in their cells");
}

static bool check_keys(struct step *step, size_t nth, struct dict *splits, struct error *err)
{
    const struct save_params *params = step->params;
    struct save *save = step->state;
    struct batch batch;

    if (!read_batch(step, nth, &batch, err))
        return false;
    for (size_t row = 0; row < batch.count; row++) {
        struct str key = key_of_row(save, params->url.keys, &batch, row);

        if (!key.bytes)
            return error_memory(err);
        if (!value_is_nil(batch.columns[save->width - 1].values[row]) &&
            !check_key(save, splits, key, &batch, row, err))
            return false;
    }
    return true;
}

static bool write_batch(struct step *step, size_t nth, struct error *err)
{
    const struct save_params *params = step->params;
    struct save *save = step->state;
    struct batch batch;

    if (!read_batch(step, nth, &batch, err))
        return false;
    for (size_t row = 0; row < batch.count; row++) {
        struct value sketch = batch.columns[save->width - 1].values[row];
        struct str key = key_of_row(save, params->url.keys, &batch, row);

        if (!key.bytes)
            return error_memory(err);
        save->skipped += value_is_nil(sketch);
        if ((!value_is_nil(sketch) && !send_merge(save, key, sketch, err)) ||
            (save->pending == REDIS_PIPELINE && !await_replies(save, params->ttl, err)))
            return false;
    }
    return await_replies(save, params->ttl, err);
}

static bool save_finish(struct step *step, struct error *err)
{
    const struct save_params *params = step->params;
    struct save *save = step->state;
    size_t batches = spool_seal(save->spool);
    struct dict splits = { 0 };
    bool ok = true, joins_columns = save->width > 2;

    for (size_t nth = 0; ok && joins_columns && nth < batches; nth++)
        ok = check_keys(step, nth, &splits, err);
    dict_release(&splits, free);
    ok = ok && redis_connect(&save->redis, step->context, &params->url, err);
    for (size_t nth = 0; ok && nth < batches; nth++)
        ok = write_batch(step, nth, err);
    if (!ok)
        return fail_after(save->written, err);
    if (save->skipped)
        context_note(step->context, "rows with no sketch, left out: %" PRIu64, save->skipped);

    struct str line = arena_printf(&save->arena, "%s\n", params->url.shown.bytes);

    return line.bytes ? step_drive_text(step, line, err) : error_memory(err);
}

static void save_close(struct step *step)
{
    struct save *save = step->state;

    redis_close(&save->redis);
    spool_close(save->spool);
    arena_release(&save->arena);
    pool_release(&save->pool);
}

static void save_describe(const struct node *node, struct buf *out)
{
    buf_add_str(out, ((const struct save_params *)node->params)->url.shown);
}

static const struct node_type save_node = {
    .name = "merge into",
    .state_size = sizeof(struct save),
    .is_sink = true,
    .drains = true,
    .open = save_open,
    .push = save_push,
    .finish = save_finish,
    .close = save_close,
    .describe = save_describe,
};

bool bind_save_redis(struct binder *binder, const struct stage *stage)
{
    const struct word *word = &stage->arguments[0].word;
    const struct argument *ttl = stage_option(stage, "--ttl");
    struct save_params *params = BINDER_NEW(binder, struct save_params);

    if (!params ||
        !redis_url_parse(&params->url, binder->arena, word->text, word->at, binder->error))
        return false;
    if (ttl->given && (!ttl->count || ttl->count > INT32_MAX))
        return error_spell(binder->error, ttl->word.at, "--ttl must be from 1 to %d seconds",
                           INT32_MAX);
    params->ttl = ttl->given ? arena_printf(binder->arena, "%" PRIu64, ttl->count) : STR("");
    if (!params->ttl.bytes)
        return error_memory(binder->error);
    if (!bind_as_table(binder))
        return false;
    if (binder_schema(binder)->width == 1 && !params->url.keys.len)
        return error_spell(binder->error, word->at,
                           "with only a sketch in each row, the URL must name the key") ||
               error_hint(binder->error, "as in redis://localhost:6379/visitors");
    return bind_node(binder, (struct node){ &save_node, params, .schema = SCHEMA_LINES,
                                            .effects = EFFECT_WRITES });
}

/* open redis://: one node scans the keys and sorts them, and the next fetches their values. */
#include "algo/hll_format.h"
#include "base/codec/base64.h"
#include "engine/replay.h"
#include "io/redis/redis.h"

/* An empty cell would be nil, which no key or value in Redis is. */
static struct value value_of_string(struct str text)
{
    return value_of_text(text.len ? VALUE_CELL : VALUE_STRING, text);
}

/* Scanning */

struct key_scan {
    struct redis redis;
    struct sorter *sorter;
    struct arena arena;
};

static bool is_page(const redisReply *reply)
{
    return reply->type == REDIS_REPLY_ARRAY && reply->elements == 2 &&
           reply->element[0]->type == REDIS_REPLY_STRING &&
           reply->element[1]->type == REDIS_REPLY_ARRAY;
}

static bool sort_page(struct key_scan *scan, const redisReply *page, struct error *err)
{
    arena_reset(&scan->arena);

    struct value *keys = ARENA_ARRAY(&scan->arena, struct value, page->elements);

    for (size_t i = 0; keys && i < page->elements; i++) {
        keys[i] = value_cell(arena_str(&scan->arena, redis_text(page->element[i])));
        if (!keys[i].bytes)
            return error_memory(err);
    }
    return keys ? sorter_add(scan->sorter, 0,
                             &(struct keyed_rows){ .rows = keys, .count = page->elements }, err)
                : error_memory(err);
}

static bool scan_finish(struct step *step, struct error *err)
{
    const struct redis_url *url = step->params;
    struct key_scan *scan = step->state;
    struct str cursor = STR("0");

    scan->sorter = sorter_open(step->context, (struct sorter_options){ .ties_by_row = true }, err);
    if (!scan->sorter || !redis_connect(&scan->redis, step->context, url, err))
        return false;
    do {
        if (!REDIS_SEND(&scan->redis, err, STR("SCAN"), cursor, STR("MATCH"), url->pattern,
                        STR("COUNT"), STR("2000")))
            return false;

        const redisReply *reply = redis_receive(&scan->redis, err);

        if (!reply)
            return false;
        if (!is_page(reply))
            return redis_refused(&scan->redis, reply, err);
        if (!sort_page(scan, reply->element[1], err))
            return false;
        cursor = redis_text(reply->element[0]);
    } while (!str_is(cursor, "0"));
    redis_close(&scan->redis);
    return step_drive_sorter(step, scan->sorter, NULL, err);
}

static void scan_close(struct step *step)
{
    struct key_scan *scan = step->state;

    redis_close(&scan->redis);
    sorter_close(scan->sorter);
    arena_release(&scan->arena);
}

static void explain_keys(const void *url, struct buf *out)
{
    buf_add_str(out, ((const struct redis_url *)url)->shown);
}

static const struct node_type keys_node = {
    .name = "scan keys",
    .state_size = sizeof(struct key_scan),
    .finish = scan_finish,
    .close = scan_close,
};

/* Fetching */

struct fetch {
    struct redis redis;
    struct buf last; /* key, since SCAN may give one twice */
    bool started;
    struct pool pool;
    struct arena arena; /* of one pipeline's rows */
};

static bool read_sketch(struct fetch *fetch, struct str key, struct str bytes, struct value *value,
                        struct error *err)
{
    struct hll checked = { 0 };
    struct error fault;
    char *text = arena_alloc(&fetch->arena, base64_length(bytes.len));

    if (!text)
        return error_memory(err);
    pool_reset(&fetch->pool);
    *value = value_of_text(VALUE_SKETCH, str_between(text, base64_encode(text, bytes)));
    return sketch_from_redis(bytes, &checked, &fetch->pool, &fault) ||
           error_failed(err, "the key %.*s holds %s", STR_ARG(key), fault.message);
}

/* The value is missing if the key has gone since the scan. */
static bool receive_value(struct fetch *fetch, struct str key, struct value *value,
                          struct error *err)
{
    const redisReply *reply = redis_receive(&fetch->redis, err);

    *value = value_missing();
    if (!reply || reply->type == REDIS_REPLY_NIL)
        return reply;
    if (redis_is_error(reply, "WRONGTYPE"))
        return error_failed(err, "the key %.*s holds another type than a sketch or a string",
                            STR_ARG(key)) ||
               error_hint(err, "narrow the pattern, so that it leaves this key out");
    if (reply->type != REDIS_REPLY_STRING)
        return redis_refused(&fetch->redis, reply, err);
    if (sketch_has_header(redis_text(reply)))
        return read_sketch(fetch, key, redis_text(reply), value, err);
    *value = value_of_string(arena_str(&fetch->arena, redis_text(reply)));
    return value->bytes || error_memory(err);
}

static bool is_repeated(struct fetch *fetch, struct str key)
{
    if (fetch->started && str_equal(buf_str(&fetch->last), key))
        return true;
    fetch->started = true;
    fetch->last.len = 0;
    buf_add_str(&fetch->last, key);
    return false;
}

static bool get_values(struct step *step, const struct value *keys, size_t count,
                       struct value *values, struct error *err)
{
    struct fetch *fetch = step->state;

    if (!fetch->redis.link && !redis_connect(&fetch->redis, step->context, step->params, err))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!REDIS_SEND(&fetch->redis, err, STR("GET"), value_str(keys[i])))
            return false;
    for (size_t i = 0; i < count; i++)
        if (!receive_value(fetch, value_str(keys[i]), &values[i], err))
            return false;
    return true;
}

/* Redis may close a connection that was idle while later stages blocked. GET is safe to repeat. */
static bool get_values_with_retry(struct step *step, const struct value *keys, size_t count,
                                  struct value *values, struct error *err)
{
    struct fetch *fetch = step->state;
    struct error first = { 0 };

    if (get_values(step, keys, count, values, &first))
        return true;
    if (!fetch->redis.dropped) {
        *err = first;
        return false;
    }
    redis_close(&fetch->redis);
    return get_values(step, keys, count, values, err);
}

/* Start the batch again with these keys and their values. */
static bool fetch_values(struct step *step, const struct value *wanted, size_t count,
                         struct batch *batch, struct error *err)
{
    struct fetch *fetch = step->state;

    arena_reset(&fetch->arena);

    struct value *keys = ARENA_ARRAY(&fetch->arena, struct value, 2 * count);
    struct column *columns = ARENA_ZEROS(&fetch->arena, struct column, 2);
    size_t sent = 0, found = 0;

    if (!keys || !columns)
        return error_memory(err);
    for (size_t i = 0; i < count; i++)
        if (!is_repeated(fetch, value_str(wanted[i])))
            keys[sent++] = value_of_string(value_str(wanted[i]));

    struct value *values = keys + count;

    if (!get_values_with_retry(step, keys, sent, values, err))
        return false;
    for (size_t i = 0; i < sent; i++) {
        keys[found] = keys[i];
        values[found] = values[i];
        found += values[i].kind != VALUE_MISSING;
    }
    columns[0].values = keys;
    columns[1].values = values;
    batch_set_columns(batch, columns, 2, found);
    return !fetch->last.failed || error_memory(err);
}

static enum flow fetch_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct value *keys = batch_rows(batch);
    enum flow flow = flow_if_memory(worker, keys);

    for (size_t done = 0; flow == FLOW_MORE && done < batch->count; done += REDIS_PIPELINE) {
        struct batch rows = { batch->arena, batch->simd };

        if (!fetch_values(step, keys + done, min_size(REDIS_PIPELINE, batch->count - done), &rows,
                          &worker->error))
            return FLOW_FAILED;
        flow = step_emit(step, worker, &rows);
    }
    batch_clear(batch);
    return flow;
}

static void fetch_close(struct step *step)
{
    struct fetch *fetch = step->state;

    redis_close(&fetch->redis);
    buf_release(&fetch->last);
    pool_release(&fetch->pool);
    arena_release(&fetch->arena);
}

static const struct node_type fetch_node = {
    .name = "fetch values",
    .state_size = sizeof(struct fetch),
    .ordered = true,
    .push = fetch_push,
    .close = fetch_close,
};

static const char column_names[PADDING + 8] = "keyvalue";
static const struct str columns_of_keys[] = { { column_names, 3 }, { column_names + 3, 5 } };
static const struct schema key_schema = { SHAPE_TABLE, columns_of_keys, 2 };

static bool bind_keys_and_values(struct binder *binder, const struct scan *scan)
{
    return bind_node(binder, (struct node){ &keys_node, scan->table, .schema = SCHEMA_LINES,
                                            .effects = EFFECT_OUTSIDE }) &&
           bind_node(binder, (struct node){ &fetch_node, scan->table, .schema = key_schema });
}

static bool describe_keys(struct binder *binder, const struct stage *stage)
{
    const struct word *word = stage->arguments[0].paths;
    struct redis_url *url = BINDER_NEW(binder, struct redis_url);

    if (stage->arguments[0].path_count > 1)
        return error_spell(binder->error, word[1].at, "open takes a Redis URL alone") ||
               error_hint(binder->error, "add others with union [ open … ]");
    if (!url || !redis_url_parse(url, binder->arena, word->text, word->at, binder->error))
        return false;
    return bind_scan(binder, (struct scan){ &redis_connector, url }, key_schema, EFFECT_OUTSIDE);
}

const struct connector redis_connector = {
    .schemes = "redis rediss",
    .describe = describe_keys,
    .explain = explain_keys,
    .bind_stream = bind_keys_and_values,
};

/* From one shape of stream to a richer one: anything as records, and anything as a table. */
#include "algo/name_set.h"
#include "base/limits.h"
#include "engine/replay.h"
#include "format/json.h"
#include "ops/formats.h"
#include "ops/read.h"

/* Records */

bool bind_as_records(struct binder *binder)
{
    const struct schema *schema = binder_schema(binder);

    if (schema->names || schema->shape == SHAPE_TABLE)
        return bind_as_objects(binder);
    return schema->shape == SHAPE_RECORDS ||
           bind_parse(binder, &(struct open_request){ .options.format = &format_jsonl });
}

/* Tables. The rows wait in a spool while their keys are gathered. */

struct table {
    struct spool *spool;
    struct name_set keys;
    size_t width;
    bool lines;
};

/* What one worker has seen: keys in first-seen order, or the width of the widest line. */
struct seen {
    struct name_set keys;
    size_t told; /* how many of them the table has */
    size_t width;
};

static void table_release(void *thing)
{
    struct table *table = thing;

    spool_close(table->spool);
    name_set_release(&table->keys);
}

/* The members of a record. One that is no map is its only member, and is called value. */
struct members {
    struct json_walk walk;
    struct value lone;
};

static struct members members_of(struct batch *batch, const struct value *rows, size_t row)
{
    struct members members = { json_walk_row(batch, rows, row), value_missing() };

    if (!members.walk.map) {
        members.walk.rest.len = 0;
        members.walk.failed = !json_decode(batch->arena, rows[row], &members.lone);
    }
    return members;
}

static bool next_member(struct members *members)
{
    static const char name[PADDING + 8] = "value";

    if (members->lone.kind == VALUE_MISSING)
        return json_next(&members->walk);
    members->walk.key = value_of_text(VALUE_STRING, str_of(name));
    members->walk.value = members->lone;
    members->lone = value_missing();
    return true;
}

/* Most records have their keys in one order, so the one after the last is tried first. */
static inline bool is_key(const struct name_set *keys, size_t guess, struct value key)
{
    return guess < keys->table.count && str_equal(name_set_name(keys, guess), value_str(key));
}

static bool gather_keys(struct name_set *keys, struct batch *batch)
{
    const struct value *rows = batch_rows(batch);

    for (size_t row = 0; rows && row < batch->count; row++) {
        struct members members = members_of(batch, rows, row);

        for (uint32_t next = 0; next_member(&members); next++)
            if (!is_key(keys, next, members.walk.key) &&
                (next = name_set_add(keys, value_str(members.walk.key))) == NAME_SET_FAILED)
                return false;
        if (members.walk.failed)
            return false;
    }
    return rows;
}

static bool measure_lines(size_t *width, struct batch *batch)
{
    struct cells cells;

    if (!batch_cells(batch, &cells))
        return false;
    for (size_t row = 0; row < batch->count; row++)
        *width = max_size(*width, cells.starts[row + 1] - cells.starts[row]);
    return true;
}

static bool gather_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct table *table = step->params;
    struct seen *seen = step_local(step, worker->id);

    if (!(table->lines ? measure_lines(&seen->width, batch) : gather_keys(&seen->keys, batch)))
        return error_memory(&worker->error);
    return spool_add(table->spool, batch, worker_positions(worker, batch->count), &worker->error);
}

static enum flow gather_push(struct step *step, struct worker *worker, UNUSED struct batch *batch)
{
    struct table *table = (struct table *)step->params;
    struct seen *seen = step_local(step, worker->id);

    for (size_t i = seen->told; i < seen->keys.table.count; i++)
        if (name_set_add(&table->keys, name_set_name(&seen->keys, i)) == NAME_SET_FAILED)
            return flow_if_memory(worker, false);
    seen->told = seen->keys.table.count;
    table->width = max_size(table->width, table->lines ? seen->width : table->keys.table.count);
    return flow_of(table->width <= LIMIT_COLUMNS ||
                   error_failed(&worker->error, "the rows have more than %d columns, the limit",
                                LIMIT_COLUMNS));
}

static void gather_close(struct step *step)
{
    for (unsigned worker = 0; worker < step->context->threads; worker++)
        name_set_release(&((struct seen *)step_local(step, worker))->keys);
}

static const struct node_type gather_node = {
    .name = "gather keys",
    .local_size = sizeof(struct seen),
    .ordered = true,
    .absorbs = true,
    .hoards = true,
    .prepare = gather_prepare,
    .push = gather_push,
    .close = gather_close,
};

static bool replay_finish(struct step *step, struct error *err)
{
    return step_drive_spool(step, ((const struct table *)step->params)->spool, err);
}

static const struct node_type replay_node = {
    .name = "gather the columns",
    .pulls = true,
    .finish = replay_finish,
};

static bool spread_rows(const struct table *table, struct batch *batch)
{
    const struct value *rows = batch_rows(batch);
    size_t count = batch->count;
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, table->width);
    struct value *cells =
        (struct value *)values_repeat(batch->arena, value_nil(), table->width * count);

    if (!rows || !columns || !cells)
        return false;
    for (size_t row = 0; row < count; row++) {
        struct members members = members_of(batch, rows, row);

        for (uint32_t next = 0; next_member(&members); next++) {
            if (!is_key(&table->keys, next, members.walk.key))
                next = name_set_find(&table->keys, value_str(members.walk.key));
            cells[next * count + row] = members.walk.value;
        }
        if (members.walk.failed)
            return false;
    }
    for (size_t i = 0; i < table->width; i++)
        columns[i].values = cells + i * count;
    batch_set_columns(batch, columns, table->width, count);
    return true;
}

/* Records with few keys each may make a very wide table, so they are spread some at a time. */
static enum flow spread_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct table *table = step->params;

    if (table->lines)
        return flow_if_memory(worker, batch_fix_width(batch, table->width));

    size_t count = batch->count, most = (1 << 17) / max_size(table->width, 1) + 1;
    enum flow flow = flow_of(json_index_rows(batch, &worker->error));

    for (size_t done = 0; flow == FLOW_MORE && done < count; done += most) {
        struct arena_mark mark = arena_mark(batch->arena);
        struct batch part = *batch;

        if (!batch_slice(&part, done, min_size(most, count - done)) || !spread_rows(table, &part))
            return flow_if_memory(worker, false);
        flow = step_emit(step, worker, &part);
        arena_rewind(batch->arena, mark);
    }
    batch_clear(batch);
    return flow == FLOW_FAILED ? flow : FLOW_MORE;
}

static const struct node_type spread_node = { .name = "make a table", .push = spread_push };

static const struct str *names_of(struct binder *binder, const struct table *table)
{
    struct str *names = table->lines ? ARENA_ARRAY(binder->arena, struct str, table->width)
                                     : name_set_copy(&table->keys, binder->arena, 0);

    for (size_t i = 0; names && table->lines && i < table->width; i++)
        if (!(names[i] = column_letters(binder->arena, i)).bytes)
            return NULL;
    return names;
}

static bool gather(struct binder *binder, struct table *table)
{
    struct node sink = { &gather_node, table, binder->head };

    if (!binder_may_run(binder, binder->head) || !binder_defer(binder, table_release, table))
        return false;
    table->spool = spool_open(binder->context, binder_schema(binder), binder->error);
    return table->spool && plan_run(binder->context, &sink, binder->error) &&
           bind_step(binder, &replay_node, table);
}

static const struct node_type retype_node = { .name = "take as a table" };

bool bind_as_table(struct binder *binder)
{
    struct table *table = BINDER_NEW(binder, struct table);

    if (!table || !bind_as_rows(binder))
        return false;

    struct schema schema = *binder_schema(binder);

    if (schema.shape == SHAPE_TABLE)
        return true;
    table->lines = schema.shape == SHAPE_LINES;
    table->width = schema.width;
    schema.shape = SHAPE_TABLE;
    if (schema.names)
        return bind_node(binder, (struct node){ &retype_node, .schema = schema });
    if (!(table->lines && table->width) && !gather(binder, table))
        return false;
    schema.width = table->width;
    if (!(schema.names = names_of(binder, table)))
        return error_memory(binder->error);
    return bind_node(binder, (struct node){ &spread_node, table, .schema = schema });
}

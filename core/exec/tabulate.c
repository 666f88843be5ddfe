/* From one shape of stream to a richer one: anything as records, and anything as a table. */
#include "exec/tabulate.h"

#include "base/limits.h"
#include "engine/replay.h"
#include "exec/lower.h"
#include "format/json/json.h"
#include "format/json/scan.h"
#include "plan/input/files.h"

/* Records */

/* Tables. While their keys are gathered the rows wait in a spool, unless they can be read again. */

struct table {
    struct spool *spool; /* or NULL */
    struct name_set keys;
    size_t width;
    bool lines, rereads;
    const struct expr_scope *scope;
    const struct expr *map; /* whose keys are wanted in place of the rows' own; or NULL */
};

/* What one worker has seen: keys in first-seen order, or the width of the widest line. */
struct seen {
    struct seen_keys own;
    size_t width;
};

static void table_release(void *thing)
{
    struct table *table = thing;

    spool_close(table->spool);
    name_set_release(&table->keys);
}

/* A pass over the members of records. With nowhere to put values, it learns their keys. */
struct listing {
    struct name_set *keys;
    struct value *cells;       /* to fill, a column after a column */
    struct key_values *by_key; /* or else to add to */
    struct arena *arena;
    size_t count, row;
    uint32_t next; /* most records have their keys in one order, so this one is tried first */
    bool unknown;  /* a key was not among those learned */
};

static ALWAYS_INLINE bool takes_values(const struct listing *listing)
{
    return listing->cells || listing->by_key;
}

/* False where memory runs out, or the key is unknown. */
static ALWAYS_INLINE bool list_key(struct listing *listing, struct value key, uint32_t *place)
{
    struct name_set *keys = listing->keys;

    *place = listing->next;
    if (*place >= keys->table.count || !texts_equal(value_cell(name_set_name(keys, *place)), key))
        *place = takes_values(listing) ? name_set_find(keys, value_str(key))
                                       : name_set_add(keys, value_str(key));
    listing->next = *place + 1;
    listing->unknown = takes_values(listing) && *place >= keys->table.count;
    return *place < keys->table.count;
}

/* Of two equal keys in a record, the last counts. */
static bool add_value(struct key_values *to, struct arena *arena, size_t row, struct value value)
{
    if (!to->count || to->last_row != row)
        to->values = arena_grow(arena, to->values, to->count++, sizeof value);
    if (to->values)
        to->values[to->count - 1] = value;
    to->last_row = (uint32_t)row;
    return to->values;
}

static ALWAYS_INLINE bool list_member(struct listing *listing, struct value key, struct value value)
{
    uint32_t place;

    if (!list_key(listing, key, &place))
        return false;
    if (listing->cells)
        listing->cells[place * listing->count + listing->row] = value;
    else if (listing->by_key)
        return add_value(&listing->by_key[place], listing->arena, listing->row, value);
    return true;
}

/* A record that is no map is its only member, and is called value. */
static bool list_by_walking(struct listing *listing, struct arena *arena, struct value row)
{
    static const char name[PADDING + 8] = "value";
    struct json_walk walk = json_walk(arena, row);

    if (!walk.map)
        return json_decode(arena, row, &row) &&
               list_member(listing, value_of_text(VALUE_STRING, str_of(name)), row);
    while (json_next(&walk))
        if (!list_member(listing, walk.key, walk.value))
            return false;
    return !walk.failed;
}

static ALWAYS_INLINE bool list_records(struct listing *listing, struct batch *batch)
{
    const struct json_index *index = json_index_of(batch);
    const struct value *rows = batch_rows(batch);

    for (listing->row = 0; rows && listing->row < batch->count; listing->row++) {
        struct json_members members;
        struct value value = value_nil();

        listing->next = 0;
        if (!json_members_of(&members, index, batch, listing->row)) {
            if (!list_by_walking(listing, batch->arena, rows[listing->row]))
                return false;
            continue;
        }
        for (struct str key, spelled; json_next_member(&members, &key, &spelled);)
            if ((takes_values(listing) &&
                 !json_indexed_value(index, spelled, batch->arena, &value)) ||
                !list_member(listing, value_of_text(VALUE_STRING, key), value))
                return false;
    }
    return rows;
}

bool records_add_keys(struct batch *batch, struct name_set *keys)
{
    return list_records(&(struct listing){ keys }, batch);
}

static bool measure_lines(size_t *width, struct batch *batch)
{
    struct cells cells;
    size_t even;

    if (!batch_even_width(batch, &even))
        return false;
    if (even && !batch->columns) {
        *width = max_size(*width, even);
        return true;
    }
    if (!batch_cells(batch, &cells))
        return false;
    for (size_t row = 0; row < batch->count; row++)
        *width = max_size(*width, cells.starts[row + 1] - cells.starts[row]);
    return true;
}

static bool add_inner_keys(struct eval *eval, const struct expr *map, struct name_set *keys)
{
    const struct value *maps = expr_values(eval, map);

    if (!maps)
        return false;
    maps = values_parse_nested(eval->batch, maps);
    for (size_t row = 0; maps && row < eval->batch->count; row++)
        if (maps[row].kind == VALUE_MAP &&
            !list_by_walking(&(struct listing){ keys }, eval->batch->arena, maps[row]))
            return error_memory(eval->error);
    return maps || error_memory(eval->error);
}

static bool add_names(const struct table *table, struct seen *seen, struct batch *batch,
                      struct error *err)
{
    if (table->map)
        return add_inner_keys(&(struct eval){ table->scope, batch, err }, table->map,
                              &seen->own.keys);
    return (table->lines ? measure_lines(&seen->width, batch)
                         : records_add_keys(batch, &seen->own.keys)) ||
           error_memory(err);
}

static bool gather_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct table *table = step->params;
    struct seen *seen = step_local(step, worker->id);

    if (!add_names(table, seen, batch, &worker->error))
        return false;
    return !table->spool ||
           spool_add(table->spool, batch, worker_positions(worker, batch->count), &worker->error);
}

static enum flow gather_push(struct step *step, struct worker *worker, UNUSED struct batch *batch)
{
    struct table *table = (struct table *)step->params;
    struct seen *seen = step_local(step, worker->id);

    for (size_t i = seen->own.reported; i < seen->own.keys.table.count; i++)
        if (name_set_add(&table->keys, name_set_name(&seen->own.keys, i)) == NAME_SET_FAILED)
            return flow_if_memory(worker, false);
    seen->own.reported = seen->own.keys.table.count;
    table->width = max_size(table->width, table->lines ? seen->width : table->keys.table.count);
    return flow_of(table->width <= LIMIT_COLUMNS ||
                   error_failed(&worker->error, "the rows have more than %d columns, the limit",
                                LIMIT_COLUMNS));
}

void seen_keys_close(struct step *step)
{
    for (unsigned worker = 0; worker < step->context->threads; worker++)
        name_set_release(&((struct seen_keys *)step_local(step, worker))->keys);
}

static const struct node_type gather_node = {
    .name = "gather keys",
    .local_size = sizeof(struct seen),
    .ordered = true,
    .is_sink = true,
    .is_blocking = true,
    .prepare = gather_prepare,
    .push = gather_push,
    .close = seen_keys_close,
};

static bool replay_finish(struct step *step, struct error *err)
{
    return step_drive_spool(step, (struct spool *)step->params, err);
}

static const struct node_type replay_node = {
    .name = "gather the columns",
    .pulls = true,
    .finish = replay_finish,
};

static bool has_changed(struct error *err)
{
    return error_failed(err, "the file gained a column while it was being read");
}

static bool widen_lines(const struct table *table, struct batch *batch, struct error *err)
{
    size_t width = 0;

    if (table->rereads && !measure_lines(&width, batch))
        return error_memory(err);
    return width > table->width ? has_changed(err)
                                : batch_fix_width(batch, table->width) || error_memory(err);
}

static bool spread_rows(const struct table *table, struct batch *batch, struct error *err)
{
    size_t count = batch->count;
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, table->width);
    struct listing listing = { (struct name_set *)&table->keys,
                               (struct value *)values_repeat(batch->arena, value_nil(),
                                                             table->width * count),
                               .count = count };

    if (!columns || !listing.cells || !list_records(&listing, batch))
        return listing.unknown ? has_changed(err) : error_memory(err);
    for (size_t i = 0; i < table->width; i++)
        columns[i].values = listing.cells + i * count;
    batch_set_columns(batch, columns, table->width, count);
    return true;
}

const struct key_values *records_by_key(struct batch *batch, const struct name_set *keys,
                                        struct error *err)
{
    struct listing listing = {
        (struct name_set *)keys,
        .by_key = ARENA_ZEROS(batch->arena, struct key_values, keys->table.count),
        .arena = batch->arena,
    };

    if (!json_index_rows(batch, err))
        return NULL;
    if (listing.by_key && list_records(&listing, batch))
        return listing.by_key;
    (void)(listing.unknown ? has_changed(err) : error_memory(err));
    return NULL;
}

/* Records with few keys each may make a very wide table, so they are spread some at a time. */
static enum flow spread_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct table *table = step->params;

    if (table->lines)
        return flow_of(widen_lines(table, batch, &worker->error));

    size_t count = batch->count, most = (1 << 17) / max_size(table->width, 1) + 1;
    enum flow flow = flow_of(json_index_rows(batch, &worker->error));

    for (size_t done = 0; flow == FLOW_MORE && done < count; done += most) {
        struct arena_mark mark = arena_mark(batch->arena);
        struct batch part = *batch;

        if (!batch_slice(&part, done, min_size(most, count - done)))
            return flow_if_memory(worker, false);
        if (!context_check(step->context, &worker->error) ||
            !spread_rows(table, &part, &worker->error))
            return FLOW_FAILED;
        flow = step_emit(step, worker, &part);
        arena_rewind(batch->arena, mark);
    }
    batch_clear(batch);
    return flow == FLOW_FAILED ? flow : FLOW_MORE;
}

static const struct node_type spread_node = { .name = "make a table", .push = spread_push };

static bool name_columns(struct binder *binder, const struct table *table, struct schema *schema)
{
    struct str *names = table->lines ? ARENA_ARRAY(binder->arena, struct str, table->width)
                                     : name_set_copy(&table->keys, binder->arena, 0);

    for (size_t i = 0; names && table->lines && i < table->width; i++)
        if (!(names[i] = column_letters(binder->arena, i)).bytes)
            return error_memory(binder->error);
    *schema = (struct schema){ SHAPE_TABLE, names, table->width };
    return names || error_memory(binder->error);
}

bool bind_first_pass(struct binder *binder, const struct node_type *type, const void *params,
                     struct spool **spool)
{
    struct node sink = { type, params };

    if (!binder_may_await(binder, binder->head) || !binder_may_run(binder, binder->head) ||
        !binder_lower(binder, &sink.input))
        return false;
    /* A preview's time may run out part way, and it must then go on with just those rows. */
    if (!binder->context->deadline && plan_only_reads(binder->head))
        return plan_run(binder->context, &sink, binder->error);
    *spool = spool_open(binder->context, binder_schema(binder), binder->error);
    if (!*spool)
        return false;
    spool_keep_origins(*spool);
    return plan_run(binder->context, &sink, binder->error) &&
           bind_step(binder, &replay_node, *spool);
}

static bool gather(struct binder *binder, struct table *table)
{
    if (!binder_defer(binder, table_release, table) ||
        !bind_first_pass(binder, &gather_node, table, &table->spool))
        return false;
    table->rereads = !table->spool;
    return true;
}

const struct name_set *bind_record_keys(struct binder *binder, struct schema *schema)
{
    struct table *table = BINDER_NEW(binder, struct table);

    return table && gather(binder, table) && name_columns(binder, table, schema) ? &table->keys
                                                                                 : NULL;
}

bool bind_found_names(struct binder *binder, const struct expr_scope *scope, const struct expr *map,
                      struct schema *schema)
{
    struct table *table = BINDER_NEW(binder, struct table);

    if (!table)
        return false;
    *table =
        (struct table){ .lines = scope->schema.shape == SHAPE_LINES, .scope = scope, .map = map };
    if (table->lines)
        table->width = scope->schema.width;
    return (table->width || !binder->head || gather(binder, table)) &&
           name_columns(binder, table, schema);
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
    return name_columns(binder, table, &schema) &&
           bind_node(binder, (struct node){ &spread_node, table, .schema = schema });
}

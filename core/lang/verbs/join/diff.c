/*
 * diff is a full outer sort-merge join: the rows of both sides are sorted together, and each is
 * compared with its neighbour. That gives the order of the output, and shows repeated keys.
 */
#include "engine/drive.h"
#include "exec/tabulate.h"
#include "lang/ops.h"
#include "lang/verbs/join/interleave.h"

/* The columns of the output, after the keys. */
enum { CHANGE, COLUMN, OLD, NEW, REPORTED };

struct diff_params {
    size_t key_count;
    struct row_keys columns; /* of the left: the keys, and then those that are compared */
};

/* A row of the interleaved input: its keys, its cells, and its side. */
struct row {
    const struct value *const *columns;
    size_t at;
};

struct diff {
    /* The last row so far. It waits to be reported unless it has met its partner. */
    struct arena arena;
    struct row last;
    struct key last_key;
    bool paired;
};

/* The output of one batch, a row after another. */
struct report {
    const struct diff_params *params;
    struct buf cells;
};

static struct value cell_of(struct row row, size_t column)
{
    struct value value = row.columns[column][row.at];

    return value.kind == VALUE_MISSING ? value_nil() : value;
}

static int side_of(const struct diff_params *params, struct row row)
{
    return (int)cell_of(row, params->columns.count).integer;
}

static void report_row(struct report *report, struct row row, const struct value cells[REPORTED])
{
    for (size_t k = 0; k < report->params->key_count; k++) {
        struct value key = cell_of(row, k);

        buf_add(&report->cells, &key, sizeof key);
    }
    buf_add(&report->cells, cells, REPORTED * sizeof *cells);
}

static void report_alone(struct report *report, struct row row)
{
    static const char changes[SIDES][2 * PADDING] = { "removed", "added" };
    struct str change = str_of(changes[side_of(report->params, row)]);

    report_row(report, row,
               (struct value[]){ value_of_text(VALUE_STRING, change), value_nil(), value_nil(),
                                 value_nil() });
}

static bool cells_match(struct value a, struct value b)
{
    struct number_text rooms[2];

    if (value_is_nil(a) || value_is_nil(b))
        return value_is_nil(a) == value_is_nil(b);
    if (!value_has_text(a))
        a = value_cell(value_text(a, &rooms[0]));
    if (!value_has_text(b))
        b = value_cell(value_text(b, &rooms[1]));
    return texts_equal(a, b) || texts_equal(key_part(a), key_part(b));
}

static void report_changes(struct report *report, struct row old, struct row new)
{
    static const char changed[2 * PADDING] = "changed";
    const struct row_keys *columns = &report->params->columns;

    for (size_t c = report->params->key_count; c < columns->count; c++)
        if (!cells_match(cell_of(old, c), cell_of(new, c)))
            report_row(report, old,
                       (struct value[]){ value_of_text(VALUE_STRING, str_of(changed)),
                                         value_of_text(VALUE_STRING, columns->items[c].name),
                                         cell_of(old, c), cell_of(new, c) });
}

/* Make the batch of a report, whose cells it then owns. */
static bool report_end(struct report *report, struct batch *batch)
{
    size_t width = report->params->key_count + REPORTED;
    size_t count = report->cells.len / sizeof(struct value) / width;
    const struct value *cells = (const struct value *)report->cells.bytes;
    struct value *values = ARENA_ARRAY(batch->arena, struct value, width * count);
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, width);
    bool ok = values && columns && !report->cells.failed;

    for (size_t c = 0; ok && c < width; c++) {
        for (size_t i = 0; i < count; i++)
            values[c * count + i] = cells[i * width + c];
        columns[c].values = values + c * count;
    }
    buf_release(&report->cells);
    if (ok)
        batch_set_columns(batch, columns, width, count);
    return ok;
}

static bool reject_repeat(const struct diff_params *params, struct row row, struct error *err)
{
    struct buf key = { 0 };

    for (size_t k = 0; k < params->key_count; k++) {
        struct number_text room;
        struct value value = cell_of(row, k);
        struct str text = value_is_nil(value) ? STR("nil") : value_text(value, &room);

        buf_printf(&key, "%s%.*s is %.*s", k ? " and " : "", STR_ARG(params->columns.items[k].name),
                   STR_ARG(text));
    }
    (void)error_failed(err, "%s more than one row where %.*s",
                       side_of(params, row) == LEFT ? "the old side has" : "the new side has",
                       STR_ARG(buf_str(&key)));
    buf_release(&key);
    return error_hint(err, "use keys that are unique, or keep one row per key with take 1 --by");
}

/* Copy a row and its key to an arena. */
static bool keep_row(struct diff *diff, size_t width, struct arena *arena)
{
    const struct value **columns = ARENA_ARRAY(arena, const struct value *, width);

    for (size_t c = 0; columns && c < width; c++) {
        columns[c] = values_copy(arena, &diff->last.columns[c][diff->last.at], 1);
        if (!columns[c])
            return false;
    }
    diff->last = (struct row){ columns };
    return columns && key_keep(&diff->last_key, arena);
}

static bool compare_rows(struct diff *diff, struct report *report,
                         const struct value *const *columns, const struct key *keys, size_t count,
                         struct error *err)
{
    const struct diff_params *params = report->params;

    for (size_t i = 0; i < count; i++) {
        struct row row = { columns, i };
        bool same_key = diff->last.columns && key_equal(keys[i], diff->last_key);

        if (same_key && side_of(params, row) == side_of(params, diff->last))
            return reject_repeat(params, row, err);
        if (same_key)
            report_changes(report, diff->last, row);
        else if (diff->last.columns && !diff->paired)
            report_alone(report, diff->last);
        diff->last = row;
        diff->last_key = keys[i];
        diff->paired = same_key;
    }
    return true;
}

/* What prepare leaves for push, which alone must wait for its turn. */
struct decoded {
    const struct value **columns;
    const struct key *keys;
};

static bool prepare_diff(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct diff_params *params = step->params;
    struct decoded *decoded = step_local(step, worker->id);
    size_t width = params->columns.count + 1;

    if (!batch->count)
        return true;
    decoded->columns = ARENA_ARRAY(batch->arena, const struct value *, width);
    if (!decoded->columns)
        return error_memory(&worker->error);
    for (size_t c = 0; c < width; c++) {
        decoded->columns[c] = batch_column(batch, c);
        if (!decoded->columns[c])
            return error_memory(&worker->error);
    }
    decoded->keys =
        keys_of(batch->arena, decoded->columns, params->key_count, batch->count, KEYS_BY_TEXT);
    return decoded->keys || error_memory(&worker->error);
}

static enum flow push_diff(struct step *step, struct worker *worker, struct batch *batch)
{
    struct diff *diff = step->state;
    const struct decoded *decoded = step_local(step, worker->id);
    struct report report = { step->params };
    size_t width = report.params->columns.count + 1;

    /* The report may hold cells of the row that was carried over, so they move to this batch. */
    if (diff->last.columns && !keep_row(diff, width, batch->arena))
        return flow_if_memory(worker, false);
    arena_reset(&diff->arena);

    bool compared =
        compare_rows(diff, &report, decoded->columns, decoded->keys, batch->count, &worker->error);
    bool kept = keep_row(diff, width, &diff->arena);
    bool ended = report_end(&report, batch);

    return compared ? flow_if_memory(worker, kept && ended) : FLOW_FAILED;
}

static bool finish_diff(struct step *step, struct error *err)
{
    struct diff *diff = step->state;
    struct report report = { step->params };
    struct batch batch = { &diff->arena, step->context->simd };

    if (!diff->last.columns || diff->paired)
        return true;
    report_alone(&report, diff->last);
    return report_end(&report, &batch) ? step_drive_batch(step, &batch, err) : error_memory(err);
}

static void close_diff(struct step *step)
{
    arena_release(&((struct diff *)step->state)->arena);
}

static const struct node_type diff_node = {
    .name = "diff",
    .state_size = sizeof(struct diff),
    .local_size = sizeof(struct decoded),
    .ordered = true,
    .costly = true,
    .prepare = prepare_diff,
    .push = push_diff,
    .finish = finish_diff,
    .close = close_diff,
};

/* Binding */

static bool is_key(const struct row_keys *keys, size_t column)
{
    for (size_t k = 0, own; k < keys->count; k++)
        if (row_key_is_column(keys->items[k], &own) && own == column)
            return true;
    return false;
}

static bool reject_column(struct binder *binder, struct str name, int side)
{
    (void)error_spell(binder->error, binder->stage->at, "only the %s side has the column %.*s",
                      side == LEFT ? "old" : "new", STR_ARG(name));
    return error_hint(binder->error, "drop it there, or rename it to match the other side");
}

/* After the keys of each side, list the left's other columns. */
static bool list_compared(struct interleaved_side sides[SIDES])
{
    const struct schema *schemas[] = { binder_schema(sides[LEFT].binder),
                                       binder_schema(sides[RIGHT].binder) };
    const struct row_keys keys[] = { sides[LEFT].columns, sides[RIGHT].columns };

    for (int side = 0; side < SIDES; side++) {
        const struct schema *own = schemas[side], *other = schemas[!side];
        struct row_key *items = BINDER_ARRAY(sides[side].binder, struct row_key,
                                             keys[side].count + schemas[LEFT]->width);

        if (!items)
            return false;
        for (size_t c = 0; c < own->width; c++)
            if (!is_key(&keys[side], c) && !schema_find(other, own->names[c], &(size_t){ 0 }))
                return reject_column(sides[side].binder, own->names[c], side);
        sides[side].columns.items =
            memcpy(items, keys[side].items, keys[side].count * sizeof *items);
        for (size_t c = 0, column; c < schemas[LEFT]->width; c++)
            if (!is_key(&keys[LEFT], c) && schema_find(own, schemas[LEFT]->names[c], &column))
                items[sides[side].columns.count++] =
                    (struct row_key){ NULL, column, schemas[LEFT]->names[c] };
    }
    return true;
}

static bool bind_diff(struct binder *binder, const struct stage *stage)
{
    static const char *const reported[REPORTED] = { "change", "column", "old", "new" };
    struct diff_params *params = BINDER_NEW(binder, struct diff_params);
    struct binder right;
    struct interleaved_side sides[SIDES] = { { binder }, { &right } };
    struct schema schema = { binder_schema(binder)->shape == SHAPE_RECORDS ? SHAPE_RECORDS
                                                                           : SHAPE_TABLE };

    if (!params || !bind_stream(binder, &stage->arguments[1], &right) || !bind_as_table(binder) ||
        !bind_as_table(&right) ||
        !bind_equal_keys(binder, &right, stage, &sides[LEFT].columns, &sides[RIGHT].columns))
        return false;
    params->key_count = sides[LEFT].columns.count;
    if (!bind_keyed_schema(binder, &sides[LEFT].columns, reported, REPORTED, &schema) ||
        !list_compared(sides))
        return false;
    params->columns = sides[LEFT].columns;
    return bind_interleave(sides, params->key_count) &&
           bind_node(binder, (struct node){ &diff_node, params, .schema = schema });
}

const struct op ops_diff[] = {
    {
        .name = "diff",
        .synopsis = "diff KEYS STREAM",
        .help = "Compare the input (old) with STREAM (new), by key. The output has the keys and "
                "the columns change, column, old and new, sorted by key. There is one row for each "
                "changed cell, and one for each added or removed key. Cells match by text, like "
                "keys. A duplicate key is an error, and so is a column that only one side has.",
        .examples = { { "i[k v] i[a 1] i[b 2] header | diff k [ i[k v] i[b 3] i[c 4] header ]",
                        "k\tchange\tcolumn\told\tnew\na\tremoved\t\t\t\nb\tchanged\tv\t2\t3\nc\tadd"
                        "ed\t\t\t\n" } },
        .verb = true,
        .arguments = { { "KEYS", ARGUMENT_EXPRS }, { "STREAM", ARGUMENT_STREAM } },
        .bind = bind_diff,
    },
    { 0 },
};

#include "view/sample.h"

#include "algo/hll_format.h"
#include "batch/times.h"
#include "format/json/json.h"
#include "plan/rel.h"
#include "view/figures.h"

enum { SAMPLE_BYTES_MAX = 16 << 20, CELL_BYTES_MAX = 256 << 10 };

static bool add_name(struct sample *sample, struct str name)
{
    struct str *names =
        arena_grow(&sample->name_arena, sample->names, sample->width, sizeof *names);

    if (!names)
        return false;
    sample->names = names;
    names[sample->width] = arena_str(&sample->name_arena, name);
    if (!names[sample->width].bytes)
        return false;
    sample->width++;
    return true;
}

bool sample_start(struct sample *sample, const struct schema *schema, size_t limit)
{
    *sample = (struct sample){ .shape = schema->shape,
                               .keyed = schema->shape == SHAPE_RECORDS && !schema->names,
                               .limit = limit };
    for (size_t i = 0; schema->names && i < schema->width; i++)
        if (!add_name(sample, schema->names[i]))
            return false;
    return true;
}

static bool note_assigned(struct sample *sample, const struct expr_list *list)
{
    for (const struct expr_item *item = list->items; item < list->items + list->count; item++) {
        struct value constant;

        if (expr_name(item->expr).bytes || expr_is_constant(item->expr, &constant))
            continue;
        if (name_set_add(&sample->computed, item->name) == NAME_SET_FAILED)
            return false;
    }
    return true;
}

bool sample_note_computed(struct sample *sample, const struct rel *plan)
{
    for (; plan && schema_is_json(&plan->schema); plan = plan->input)
        if (plan->kind == REL_PROJECT && plan->projection.kind == PROJECT_SET &&
            !note_assigned(sample, plan->projection.list))
            return false;
    return true;
}

bool sample_copy_computed(struct sample *sample, const struct sample *from)
{
    for (size_t i = 0; i < from->computed.table.count; i++)
        if (name_set_add(&sample->computed, name_set_name(&from->computed, i)) == NAME_SET_FAILED)
            return false;
    return true;
}

bool sample_is_full(const struct sample *sample)
{
    return sample->limit != SIZE_MAX &&
           (sample->count >= sample->limit || sample->bytes >= SAMPLE_BYTES_MAX);
}

/* A sketch is shown as its count. */
static bool keep_cell(struct sample *sample, struct value value, struct value *kept)
{
    struct number_text room;
    uint64_t estimate;
    struct str text;

    if (sketch_estimate(value, &estimate))
        value = value_int((int64_t)estimate);
    if (sample->limit != SIZE_MAX && value.len > CELL_BYTES_MAX) /* far more than a screen holds */
        value = value_of_text(VALUE_STRING, (struct str){ value.bytes, CELL_BYTES_MAX });
    text = arena_str(&sample->row_arena, value_text(value, &room));
    *kept = value_of_text(value_has_text(value) ? value.kind : VALUE_NUMERAL, text);
    kept->flags = value.flags & ~VALUE_EDN_TWIN;
    if (value.kind == VALUE_REAL || value.kind == VALUE_DECIMAL)
        kept->flags |= FIGURE_COMPUTED;
    sample->bytes += text.len;
    return text.bytes;
}

/* A new row, with every cell missing. */
static struct value *add_row(struct sample *sample, size_t width)
{
    struct value *cells = ARENA_ARRAY(&sample->row_arena, struct value, width + 1);
    struct sample_row *rows =
        arena_grow(&sample->row_arena, sample->rows, sample->count, sizeof *rows);

    if (!cells || !rows)
        return NULL;
    for (size_t i = 0; i < width; i++)
        cells[i] = value_missing();
    sample->rows = rows;
    rows[sample->count++] = (struct sample_row){ cells, width };
    sample->bytes += width * sizeof *cells;
    sample->width = max_size(sample->width, width);
    return cells;
}

/* Find the column of a key, which is padded, or make one. */
static bool find_key(struct sample *sample, struct str key, size_t *column)
{
    *column = name_set_add(&sample->keys, key);
    return *column < sample->width || (*column != NAME_SET_FAILED && add_name(sample, key));
}

/* Learn the keys of a map; and keep its values, if there are cells for them. */
static bool take_members(struct sample *sample, struct arena *scratch, struct value map,
                         struct value *cells)
{
    struct json_walk walk = json_walk(scratch, map);

    for (size_t column; json_next(&walk);) {
        if (!find_key(sample, value_str(walk.key), &column) ||
            (cells && !keep_cell(sample, walk.value, &cells[column])))
            return false;
        if (cells && sample->computed.table.count &&
            name_set_find(&sample->computed, value_str(walk.key)) < sample->computed.table.count)
            cells[column].flags |= FIGURE_COMPUTED;
    }
    return !walk.failed;
}

static bool add_record(struct sample *sample, struct arena *scratch, struct value row)
{
    static const char whole_row[PADDING] = "_";
    struct value record, *cells;
    size_t column;

    if (!json_decode(scratch, row, &record))
        return false;

    bool is_map = record.kind == VALUE_MAP;

    if (is_map ? !take_members(sample, scratch, record, NULL)
               : !find_key(sample, (struct str){ whole_row, 1 }, &column))
        return false;
    cells = add_row(sample, sample->width);
    if (!cells)
        return false;
    return is_map ? take_members(sample, scratch, record, cells)
                  : keep_cell(sample, record, &cells[column]);
}

static bool add_records(struct sample *sample, struct batch *batch)
{
    const struct value *rows = batch_rows(batch);

    for (size_t row = 0; rows && row < batch->count && !sample_is_full(sample); row++)
        if (!add_record(sample, batch->arena, rows[row]))
            return false;
    return rows;
}

static bool add_cells(struct sample *sample, struct batch *batch)
{
    struct cells all;

    if (!batch_cells(batch, &all))
        return false;
    for (size_t row = 0; row < batch->count && !sample_is_full(sample); row++) {
        size_t width = all.starts[row + 1] - all.starts[row];
        struct value *cells;

        width = sample->names ? min_size(width, sample->width) : width;
        cells = add_row(sample, width);
        if (!cells)
            return false;
        for (size_t i = 0; i < width; i++)
            if (!keep_cell(sample, all.values[all.starts[row] + i], &cells[i]))
                return false;
    }
    return true;
}

/* A key that first appears past the kept rows still gets its column. */
static bool learn_keys(struct sample *sample, struct batch batch)
{
    size_t room = sample->key_limit - sample->total;
    const struct value *rows =
        room >= batch.count || batch_slice(&batch, 0, room) ? batch_rows(&batch) : NULL;
    struct value record;

    for (size_t row = 0; rows && row < batch.count; row++) {
        if (!json_decode(batch.arena, rows[row], &record))
            return false;
        if (record.kind == VALUE_MAP && !take_members(sample, batch.arena, record, NULL))
            return false;
    }
    return rows;
}

static bool keep_rows(struct sample *sample, struct batch batch)
{
    size_t room = sample->limit - sample->count;

    if (room < batch.count && !batch_slice(&batch, 0, room))
        return false;
    return sample->keyed ? add_records(sample, &batch) : add_cells(sample, &batch);
}

bool sample_add(struct sample *sample, struct batch *batch)
{
    bool ok = !batch->count || sample_is_full(sample) || keep_rows(sample, *batch);

    if (ok && batch->count && sample->keyed && sample->total < sample->key_limit)
        ok = learn_keys(sample, *batch);
    sample->total += batch->count;
    return ok;
}

void sample_forget_rows(struct sample *sample)
{
    arena_reset(&sample->row_arena);
    sample->rows = NULL;
    sample->count = sample->bytes = 0;
}

void sample_release(struct sample *sample)
{
    name_set_release(&sample->keys);
    name_set_release(&sample->computed);
    arena_release(&sample->name_arena);
    arena_release(&sample->row_arena);
    *sample = (struct sample){ 0 };
}

bool sample_is_numeric(const struct sample *sample, size_t column, size_t first, size_t count)
{
    bool any = false;

    for (size_t row = first; row < first + count; row++) {
        struct number number;
        enum reading reading = value_number(sample_cell(sample, row, column), &number);

        if (reading == READING_TEXT || number_is_time(number) ||
            value_is_unclear_date(sample_cell(sample, row, column)))
            return false;
        any |= reading != READING_NIL;
    }
    return any;
}

size_t sample_tail(const struct sample *sample, size_t column, size_t first, size_t count)
{
    size_t longest = 0;

    for (size_t row = first; row < first + count; row++) {
        struct value cell = sample_cell(sample, row, column);
        struct number_text room;

        longest = max_size(longest, figure_tail(cell, figure_text(cell, &room)));
    }
    return longest;
}

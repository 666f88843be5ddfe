#include "exec/join/right_columns.h"

#include "base/digits.h"
#include "batch/row_codec.h"

#include <stdlib.h>

enum { DECODED_ROWS = 1024, ENTRIES_MAX = 4096 };

/* A whole column in one form. It has one more row than the table, which is nil. */
struct decoded {
    atomic_size_t asked; /* for so many rows */
    atomic_bool is_ready;
    struct vector vector;
    struct slab data;
    struct arena arena; /* of the validity bitmap, or the entries */
    size_t valid;       /* how many bits are set */
    size_t reserved;
};

struct right_columns {
    const struct join_table *table;
    const struct join_params *join;
    struct context *context;
    struct {
        struct decoded integers, codes;
    } of[];
};

struct right_columns *right_columns_open(const struct join_table *table,
                                         const struct join_params *join, struct context *context)
{
    struct right_columns *columns =
        calloc(1, sizeof *columns + join->output.right.width * sizeof *columns->of);

    if (columns)
        *columns = (struct right_columns){ table, join, context };
    return columns;
}

static void release(struct decoded *decoded, struct context *context)
{
    slab_release(&decoded->data);
    arena_release(&decoded->arena);
    budget_return(context, decoded->reserved);
    decoded->reserved = 0;
}

void right_columns_close(struct right_columns *columns)
{
    for (size_t c = 0; columns && c < columns->join->output.right.width; c++) {
        release(&columns->of[c].integers, columns->context);
        release(&columns->of[c].codes, columns->context);
    }
    free(columns);
}

static bool decode_rows(const struct right_columns *columns, const uint32_t *rows, size_t count,
                        struct batch *batch)
{
    const struct value *encoded = join_table_rows(columns->table, rows, count, batch->arena);

    return encoded && rows_decode(batch, &columns->join->output.right, encoded, count);
}

/* Decoding a whole column. Each function gives false if the column does not have that form. */

static bool add_integers(struct decoded *decoded, const struct value *values, size_t first,
                         size_t count)
{
    int64_t *integers = (int64_t *)decoded->data.items + first;
    uint8_t *validity = (uint8_t *)decoded->vector.validity;

    for (size_t i = 0, row = first; i < count; i++, row++) {
        struct value v = values[i];
        bool may_be_number = v.kind == VALUE_CELL || v.kind == VALUE_NUMERAL;

        if (v.kind == VALUE_INT)
            integers[i] = v.integer;
        else if (!v.len && value_is_nil(v))
            continue;
        else if (!may_be_number || v.flags & VALUE_EDN_TWIN ||
                 !text_is_printed_integer(value_str(v), &integers[i]))
            return false;
        validity[row / 8] |= (uint8_t)(1 << row % 8);
        decoded->valid++;
    }
    return true;
}

/* A dictionary keeps every spelling, so values of the same text must also have the same tag. */
static bool add_codes(struct decoded *decoded, struct key_table *known, const struct value *values,
                      size_t first, size_t count, struct arena *scratch)
{
    uint32_t *codes = (uint32_t *)decoded->data.items + first;
    struct value *entries = (struct value *)decoded->vector.entries;
    const struct key *keys = keys_of(scratch, &values, 1, count, KEYS_BY_BYTES);

    if (!keys || !key_table_add(known, keys, count, codes) || known->count >= ENTRIES_MAX)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!value_has_text(values[i]) || values[i].flags & VALUE_EDN_TWIN)
            return false;
        if (codes[i] == decoded->vector.entry_count) {
            const struct value *copy = values_copy(&decoded->arena, &values[i], 1);

            if (!copy)
                return false;
            entries[decoded->vector.entry_count++] = *copy;
        }
        if (value_tag(entries[codes[i]]) != value_tag(values[i]))
            return false;
    }
    return true;
}

static bool add_pieces(const struct right_columns *columns, size_t column, struct decoded *decoded)
{
    struct arena scratch = { 0 };
    struct key_table known = { 0 };
    uint32_t rows[DECODED_ROWS];
    size_t most = min_size(join_table_piece(columns->table, DECODED_ROWS), DECODED_ROWS);
    bool ok = true;

    for (size_t first = 0, count; ok && first < columns->table->count; first += count) {
        struct batch piece = { &scratch, columns->context->simd };

        count = min_size(most, columns->table->count - first);
        for (size_t i = 0; i < count; i++)
            rows[i] = (uint32_t)(first + i);
        arena_reset(&scratch);

        const struct value *values =
            decode_rows(columns, rows, count, &piece) ? batch_column(&piece, column) : NULL;

        ok = values && context_check(columns->context, &(struct error){ 0 }) &&
             (decoded->vector.type == VECTOR_INTEGER
                  ? add_integers(decoded, values, first, count)
                  : add_codes(decoded, &known, values, first, count, &scratch));
    }
    key_table_release(&known);
    arena_release(&scratch);
    return ok;
}

static bool decode_column(const struct right_columns *columns, size_t column, enum vector_type type,
                          struct decoded *decoded)
{
    size_t count = columns->table->count;
    size_t bytes = (count + 1) * (type == VECTOR_INTEGER ? sizeof(int64_t) : sizeof(uint32_t));
    struct vector *vector = &decoded->vector;

    if (!budget_reserve(columns->context, bytes))
        return false;
    decoded->reserved = bytes;
    if (!slab_reserve(&decoded->data, bytes))
        return false;
    *vector = (struct vector){ type, .data = decoded->data.items };
    if (type == VECTOR_INTEGER) {
        vector->validity = ARENA_ZEROS(&decoded->arena, uint8_t, count / 8 + 1);
        if (!vector->validity || !add_pieces(columns, column, decoded))
            return false;
        if (decoded->valid == count && !columns->join->unmatched)
            vector->validity = NULL;
        return true;
    }

    struct value *entries = ARENA_ARRAY(&decoded->arena, struct value, ENTRIES_MAX);

    vector->entries = entries;
    if (!entries || !add_pieces(columns, column, decoded))
        return false;
    ((uint32_t *)decoded->data.items)[count] = (uint32_t)vector->entry_count;
    entries[vector->entry_count++] = value_nil();
    return true;
}

/* The worker whose request passes the threshold decodes the column, while the others go on. */
static const struct vector *ask_for(struct right_columns *columns, size_t column,
                                    enum vector_type type, size_t count)
{
    struct decoded *decoded =
        type == VECTOR_INTEGER ? &columns->of[column].integers : &columns->of[column].codes;
    size_t threshold = columns->table->count / 2;

    if (decoded->is_ready)
        return &decoded->vector;

    size_t before = atomic_fetch_add(&decoded->asked, count);

    if (before > threshold || before + count <= threshold)
        return NULL;
    if (!decode_column(columns, column, type, decoded)) {
        release(decoded, columns->context);
        return NULL;
    }
    decoded->is_ready = true;
    return &decoded->vector;
}

/* Reading matches */

struct matches_reader {
    struct column_reader reader;
    struct right_columns *columns;
    const uint32_t *rows;
    const struct column *gathered; /* of all those rows; or NULL, if vectors are likely to do */
};

/* Give the table's rows of a selection of matches, with `none` for NO_ROW. */
static const uint32_t *table_rows(const struct matches_reader *matches, const uint32_t *selection,
                                  size_t count, uint32_t none, struct arena *arena)
{
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, count);

    for (size_t i = 0; rows && i < count; i++)
        rows[i] = (uint32_t)min_size(matches->rows[selection ? selection[i] : i], none);
    return rows;
}

static bool read_values(const struct column_reader *reader, uint32_t field,
                        const uint32_t *selection, size_t count, struct value *out,
                        struct arena *arena)
{
    const struct matches_reader *matches = (const struct matches_reader *)reader;
    const struct column *gathered = matches->gathered;
    struct batch batch = { arena, matches->columns->context->simd };

    if (!gathered) {
        const uint32_t *rows = table_rows(matches, selection, count, NO_ROW, arena);

        if (!rows || !decode_rows(matches->columns, rows, count, &batch))
            return false;
        gathered = batch.columns;
        selection = NULL;
    }
    gathered += field;
    return gathered->reader->read(gathered->reader, gathered->field, selection, count, out, arena);
}

static bool read_vector(const struct column_reader *reader, uint32_t field,
                        const uint32_t *selection, size_t count, unsigned types, struct vector *out,
                        struct arena *arena)
{
    const struct matches_reader *matches = (const struct matches_reader *)reader;
    struct right_columns *columns = matches->columns;
    const struct vector *whole =
        types & VECTOR_INTEGER ? ask_for(columns, field, VECTOR_INTEGER, count) : NULL;

    if (!whole && types & VECTOR_DICTIONARY)
        whole = ask_for(columns, field, VECTOR_DICTIONARY, count);
    if (!whole)
        return false;

    const uint32_t *rows =
        table_rows(matches, selection, count, (uint32_t)columns->table->count, arena);

    *out = *whole;
    return rows && vector_pick(out, rows, count, arena);
}

static bool all_are_decoded(const struct right_columns *columns)
{
    const struct join_output *output = &columns->join->output;

    for (size_t c = 0; c < output->right.width; c++)
        if (schema_needs(&output->right, c) && !join_output_drops(output, c) &&
            !columns->of[c].integers.is_ready && !columns->of[c].codes.is_ready)
            return false;
    return true;
}

bool right_columns_pick(struct right_columns *columns, const uint32_t *rows, size_t count,
                        struct batch *batch)
{
    const struct schema *schema = &columns->join->output.right;
    struct matches_reader *matches = ARENA_NEW(batch->arena, struct matches_reader);
    struct column *offered = ARENA_ARRAY(batch->arena, struct column, schema->width);
    bool gathers = !all_are_decoded(columns);

    if (!matches || !offered || (gathers && !decode_rows(columns, rows, count, batch)))
        return false;
    *matches = (struct matches_reader){
        { read_values, read_vector }, columns, rows, gathers ? batch->columns : NULL
    };
    for (uint32_t c = 0; c < schema->width; c++)
        offered[c] = schema_needs(schema, c)
                         ? (struct column){ .reader = &matches->reader, .field = c }
                         : column_missing();
    batch_set_columns(batch, offered, schema->width, count);
    return true;
}

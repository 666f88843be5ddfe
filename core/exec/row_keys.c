#include "exec/row_keys.h"

#include "batch/derived.h"
#include "format/json/json.h"

static const struct value *canonical_records(struct batch *batch)
{
    const struct value *rows = batch_rows(batch);
    struct value *keys = ARENA_ARRAY(batch->arena, struct value, batch->count);
    struct buf text = { 0 };
    bool ok = rows && keys;

    for (size_t i = 0; ok && i < batch->count; i++, text.len = 0) {
        struct arena_mark mark = arena_mark(batch->arena);
        struct value record;

        ok = json_decode(batch->arena, rows[i], &record) &&
             json_canonical(&text, batch->arena, record);
        arena_rewind(batch->arena, mark);
        keys[i] = value_cell(arena_str(batch->arena, buf_str(&text)));
        ok = ok && keys[i].bytes;
    }
    buf_release(&text);
    return ok ? keys : NULL;
}

const struct value *row_key_values(struct row_key key, struct eval *eval)
{
    if (key.expr)
        return expr_values(eval, key.expr);
    const struct value *values = key.column == WHOLE_RECORD ? canonical_records(eval->batch)
                                 : key.column == WHOLE_ROW  ? batch_rows(eval->batch)
                                                            : batch_column(eval->batch, key.column);

    if (!values)
        error_memory(eval->error);
    return values;
}

const struct value *row_key_unspelled(struct row_key key, unsigned types, struct eval *eval)
{
    struct vector vector;
    struct column column;

    if (!types || !key.expr || !expr_vector(eval, key.expr, types, &vector))
        return row_key_values(key, eval);

    bool made = column_of_numbers(vector, eval->batch->arena, &column);
    const struct value *values = made ? batch_resolve(eval->batch, &column) : NULL;

    if (!values)
        error_memory(eval->error);
    return values;
}

const struct value **row_keys_values(const struct row_keys *keys, struct batch *batch,
                                     struct error *err)
{
    struct eval eval = { .scope = keys->scope, .batch = batch, .error = err };
    const struct value **columns = ARENA_ARRAY(batch->arena, const struct value *, keys->count);

    if (!columns)
        error_memory(err);
    for (size_t k = 0; columns && k < keys->count; k++)
        if (!(columns[k] = row_key_values(keys->items[k], &eval)))
            return NULL;
    return columns;
}

/* Each entry of a dictionary becomes a key once. NULL, which is no failure, if there is none. */
static const struct key *keys_by_codes(const struct row_keys *keys, struct batch *batch)
{
    struct vector coded;

    if (!row_keys_vector(keys, batch, VECTOR_DICTIONARY, &coded) ||
        coded.entry_count >= batch->count)
        return NULL;

    const struct key *entries =
        keys_of(batch->arena, &coded.entries, 1, coded.entry_count, row_keys_matching(keys));

    return entries ? keys_pick(batch->arena, entries, coded.codes, batch->count) : NULL;
}

const struct key *row_keys_of(const struct row_keys *keys, struct batch *batch, struct error *err)
{
    const struct key *coded = keys_by_codes(keys, batch);

    if (coded)
        return coded;

    const struct value **columns = row_keys_values(keys, batch, err);
    const struct key *made =
        columns ? keys_of(batch->arena, columns, keys->count, batch->count, row_keys_matching(keys))
                : NULL;

    if (columns && !made)
        error_memory(err);
    return made;
}

bool row_keys_vectors(const struct row_keys *keys, struct batch *batch, struct key_vectors *out)
{
    struct vector *vectors = ARENA_ARRAY(batch->arena, struct vector, keys->count);
    struct column *handles = ARENA_ARRAY(batch->arena, struct column, keys->count);

    *out = (struct key_vectors){ vectors, keys->count, batch->count, row_keys_matching(keys),
                                 handles };
    for (size_t k = 0, column; k < keys->count; k++) {
        if (!vectors || !handles || !row_key_is_column(keys->items[k], &column))
            return false;
        if (batch_key_vector(batch, column, VECTOR_ANY, &vectors[k]))
            continue;
        vectors[k].type = 0;
        handles[k].values = batch_column(batch, column);
        if (!handles[k].values)
            return false;
    }
    return keys->count;
}

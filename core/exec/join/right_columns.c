#include "exec/join/right_columns.h"

#include "base/decimal.h"
#include "base/digits.h"
#include "batch/coerce.h"
#include "batch/row_codec.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    DECODED_ROWS = 1024,
    SHARE_ROWS = 16 * DECODED_ROWS,
    ENTRIES_MAX = 4096,
    PREFETCH_AHEAD = 48,
    ROWS_PER_MATCH = 8, /* a match takes a few times as long to decode as a row in its order */
};

/* A dictionary keeps every spelling, so values of the same text must also have the same tag. */
struct dictionary {
    struct key_table known;
    struct value *entries; /* room for ENTRIES_MAX, once there are any */
    struct arena arena;
};

/* In the order in which they are tried. */
enum form { INTEGERS, CODES, NUMBERS, FORMS };

static const struct {
    enum vector_type type;
    size_t size; /* of a row while it is decoded */
} forms[FORMS] = {
    { VECTOR_INTEGER, sizeof(int64_t) },
    { VECTOR_DICTIONARY, sizeof(uint16_t) },
    { VECTOR_NUMBER, sizeof(struct number) },
};

/* A whole column in one form. It has one more row than the table, which is nil. */
struct decoded {
    atomic_size_t asked; /* for so many rows */
    _Atomic enum { UNWANTED, DECODING, READY, FAILED } state;
    atomic_size_t next_share, rows_done;
    size_t reserved;

    struct slab data;
    size_t size; /* of each integer once it is ready, when it is an offset from range.least */
    struct slab validity;

    /* While it is decoded, these change under the lock. */
    struct range range;
    bool has_nil;
    struct dictionary dictionary;
};

struct right_columns {
    const struct join_table *table;
    const struct join_params *join;
    struct context *context;
    pthread_mutex_t lock;
    struct decoded of[][FORMS];
};

struct right_columns *right_columns_open(const struct join_table *table,
                                         const struct join_params *join, struct context *context)
{
    struct right_columns *columns =
        calloc(1, sizeof *columns + join->output.right.width * sizeof *columns->of);

    if (columns)
        *columns = (struct right_columns){ table, join, context, PTHREAD_MUTEX_INITIALIZER };
    return columns;
}

static void dictionary_release(struct dictionary *dictionary)
{
    key_table_release(&dictionary->known);
    arena_release(&dictionary->arena);
}

static void release(struct decoded *decoded, struct context *context)
{
    slab_release(&decoded->data);
    slab_release(&decoded->validity);
    dictionary_release(&decoded->dictionary);
    budget_return(context, decoded->reserved);
    decoded->reserved = 0;
}

void right_columns_close(struct right_columns *columns)
{
    for (size_t c = 0; columns && c < columns->join->output.right.width; c++)
        for (enum form form = 0; form < FORMS; form++)
            release(&columns->of[c][form], columns->context);
    free(columns);
}

static bool decode_rows(const struct right_columns *columns, const uint32_t *rows, size_t count,
                        struct batch *batch)
{
    const struct value *encoded = join_table_rows(columns->table, rows, count, batch->arena);

    return encoded && rows_decode(batch, &columns->join->output.right, encoded, count);
}

/* Decoding a whole column. Each function gives false if the column does not have that form. */

/* One worker's share of the rows, and what it has found in them. */
struct share {
    struct decoded *decoded;
    size_t first, end;
    struct range range;
    bool has_nil;
    struct dictionary dictionary;
    struct arena scratch;
};

static bool may_spell_number(struct value v)
{
    return (v.kind == VALUE_CELL || v.kind == VALUE_NUMERAL) && !(v.flags & VALUE_EDN_TWIN);
}

static bool add_integers(struct share *share, const struct value *values, size_t first,
                         size_t count)
{
    int64_t *integers = (int64_t *)share->decoded->data.items + first;
    uint8_t *validity = share->decoded->validity.items;

    for (size_t i = 0, row = first; i < count; i++, row++) {
        struct value v = values[i];

        if (!v.len && value_is_nil(v)) {
            share->has_nil = true;
            continue;
        }
        if (v.kind == VALUE_INT)
            integers[i] = v.integer;
        else if (!may_spell_number(v) || !text_is_printed_integer(value_str(v), &integers[i]))
            return false;
        validity[row / 8] |= (uint8_t)(1 << row % 8);
        range_add(&share->range, (uint64_t)integers[i]);
    }
    return true;
}

/* Text such as 007, $3 or NA is more than its number. */
static bool is_just_number(struct value v, struct number n)
{
    char printed[DECIMAL_TEXT_MAX + PADDING];

    if (!value_has_text(v))
        return number_is_plain(n) || n.kind == NUMBER_REAL;
    if (!v.len)
        return value_is_nil(v);
    return may_spell_number(v) && number_is_plain(n) &&
           str_equal(value_str(v), str_between(printed, print_decimal(printed, (uint64_t)n.integer,
                                                                      n.scale, '.')));
}

static bool add_numbers(const struct simd *simd, const struct value *values, size_t count,
                        struct number *numbers)
{
    values_read_numbers(simd, values, count, numbers);
    for (size_t i = 0; i < count; i++)
        if (!is_just_number(values[i], numbers[i]))
            return false;
    return true;
}

/* Give each value its code. One entry is left free, for nil. */
static bool dictionary_add(struct dictionary *dictionary, const struct value *values, size_t count,
                           uint16_t *codes, struct arena *scratch)
{
    const struct key *keys = keys_of(scratch, &values, 1, count, KEYS_BY_BYTES);
    uint32_t *ids = ARENA_ARRAY(scratch, uint32_t, count);
    size_t next = dictionary->known.count;

    if (!dictionary->entries)
        dictionary->entries = ARENA_ARRAY(&dictionary->arena, struct value, ENTRIES_MAX);
    if (!keys || !ids || !dictionary->entries ||
        !key_table_add(&dictionary->known, keys, count, ids) ||
        dictionary->known.count >= ENTRIES_MAX)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!value_has_text(values[i]) || values[i].flags & VALUE_EDN_TWIN)
            return false;
        if (ids[i] == next) {
            const struct value *copy = values_copy(&dictionary->arena, &values[i], 1);

            if (!copy)
                return false;
            dictionary->entries[next++] = *copy;
        }
        if (value_tag(dictionary->entries[ids[i]]) != value_tag(values[i]))
            return false;
        codes[i] = (uint16_t)ids[i];
    }
    return true;
}

static bool add_values(struct share *share, enum form form, const struct batch *piece,
                       const struct value *values, size_t first)
{
    void *data = (char *)share->decoded->data.items + first * forms[form].size;

    if (form == INTEGERS)
        return add_integers(share, values, first, piece->count);
    if (form == CODES)
        return dictionary_add(&share->dictionary, values, piece->count, data, &share->scratch);
    return add_numbers(piece->simd, values, piece->count, data);
}

static bool add_pieces(const struct right_columns *columns, size_t column, enum form form,
                       struct share *share)
{
    uint32_t rows[DECODED_ROWS];
    size_t most = min_size(join_table_piece(columns->table, DECODED_ROWS), DECODED_ROWS);
    bool ok = true;

    for (size_t first = share->first, count; ok && first < share->end; first += count) {
        struct batch piece = { &share->scratch, columns->context->simd };

        count = min_size(most, share->end - first);
        for (size_t i = 0; i < count; i++)
            rows[i] = (uint32_t)(first + i);
        arena_reset(&share->scratch);

        const struct value *values =
            decode_rows(columns, rows, count, &piece) ? batch_column(&piece, column) : NULL;

        ok = values && context_check(columns->context, &(struct error){ 0 }) &&
             add_values(share, form, &piece, values, first);
    }
    return ok;
}

/* Add what a share has found to its column. Its codes become those of the column's dictionary. */
static bool merge_share(struct right_columns *columns, struct share *share)
{
    struct decoded *decoded = share->decoded;
    struct dictionary *own = &share->dictionary;
    uint16_t *codes = decoded->data.items, merged[ENTRIES_MAX];

    pthread_mutex_lock(&columns->lock);
    if (share->range.least <= share->range.most) {
        range_add(&decoded->range, (uint64_t)share->range.least);
        range_add(&decoded->range, (uint64_t)share->range.most);
    }
    decoded->has_nil |= share->has_nil;

    bool ok = !own->entries || (decoded->state != FAILED &&
                                dictionary_add(&decoded->dictionary, own->entries, own->known.count,
                                               merged, &share->scratch));

    if (!ok)
        decoded->state = FAILED; /* before another worker can use the dictionary */
    pthread_mutex_unlock(&columns->lock);
    for (size_t row = share->first; ok && own->entries && row < share->end; row++)
        codes[row] = merged[codes[row]];
    return ok;
}

/* Store the integers again, in place, in as few bytes as their range needs. nil is 0. */
static void narrow(struct decoded *decoded, size_t count)
{
    char *data = decoded->data.items;

    if (decoded->has_nil)
        range_add(&decoded->range, 0);

    uint64_t least = (uint64_t)decoded->range.least, spread = (uint64_t)decoded->range.most - least;

    decoded->size = spread <= UINT8_MAX    ? 1
                    : spread <= UINT16_MAX ? 2
                    : spread <= UINT32_MAX ? 4
                                           : 8;
    for (size_t row = 0, size = decoded->size; row <= count; row++) {
        uint64_t offset = load_u64(data + row * sizeof offset) - least;

        memcpy(data + row * size, &offset, sizeof offset);
    }
}

static void finish_column(struct right_columns *columns, enum form form, struct decoded *decoded)
{
    size_t count = columns->table->count, nil = decoded->dictionary.known.count;

    if (form == INTEGERS) {
        narrow(decoded, count);
    } else if (form == CODES) {
        ((uint16_t *)decoded->data.items)[count] = (uint16_t)nil;
        decoded->dictionary.entries[nil] = value_nil();
    }
    decoded->state = READY;
}

static bool decode_share(struct right_columns *columns, size_t column, enum form form,
                         struct decoded *decoded, size_t first)
{
    size_t count = columns->table->count, rows = min_size(SHARE_ROWS, count - first);
    struct share share = { decoded, first, first + rows, { INT64_MAX, INT64_MIN } };
    bool ok = add_pieces(columns, column, form, &share) && merge_share(columns, &share);

    dictionary_release(&share.dictionary);
    arena_release(&share.scratch);
    if (ok && atomic_fetch_add(&decoded->rows_done, rows) + rows == count)
        finish_column(columns, form, decoded);
    return ok;
}

/* Most columns that lack a form show it at once, so one worker tries the first share alone. */
static void start_column(struct right_columns *columns, size_t column, enum form form,
                         struct decoded *decoded)
{
    size_t count = columns->table->count;
    size_t bytes = (count + 1) * forms[form].size;

    decoded->reserved = budget_reserve(columns->context, bytes) ? bytes : 0;
    decoded->range = (struct range){ INT64_MAX, INT64_MIN };
    decoded->has_nil = columns->join->unmatched;
    decoded->next_share = 1;
    if (!count || !decoded->reserved || !slab_reserve(&decoded->data, bytes) ||
        !slab_reserve(&decoded->validity, count / 8 + 1) ||
        !decode_share(columns, column, form, decoded, 0)) {
        release(decoded, columns->context);
        decoded->state = FAILED;
    } else if (count > SHARE_ROWS) {
        decoded->state = DECODING;
    }
}

/* False until the column is ready in that form. */
static bool ask_for(struct right_columns *columns, size_t column, enum form form, size_t count)
{
    struct decoded *decoded = &columns->of[column][form];
    size_t threshold = columns->table->count / ROWS_PER_MATCH;

    if (decoded->state == UNWANTED) {
        size_t before = atomic_fetch_add(&decoded->asked, count);

        if (before <= threshold && before + count > threshold)
            start_column(columns, column, form, decoded);
    }
    while (decoded->state == DECODING) {
        size_t first = decoded->next_share++ * SHARE_ROWS;

        if (first >= columns->table->count)
            break;
        if (!decode_share(columns, column, form, decoded, first))
            decoded->state = FAILED;
    }
    return decoded->state == READY;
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

static ALWAYS_INLINE void gather(const struct decoded *whole, size_t size, const uint32_t *rows,
                                 size_t count, int64_t *restrict out)
{
    const char *items = whole->data.items;
    uint64_t least = (uint64_t)whole->range.least;

#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = 0;

        memcpy(&offset, items + rows[i] * size, size);
        out[i] = (int64_t)(least + offset);
    }
}

static bool pick_integers(const struct decoded *whole, const uint32_t *rows, size_t count,
                          struct vector *out, struct arena *arena)
{
    int64_t *integers = ARENA_ARRAY(arena, int64_t, count);

    if (!integers)
        return false;
    if (whole->size == 1)
        gather(whole, 1, rows, count, integers);
    else if (whole->size == 2)
        gather(whole, 2, rows, count, integers);
    else if (whole->size == 4)
        gather(whole, 4, rows, count, integers);
    else
        gather(whole, 8, rows, count, integers);
    *out = (struct vector){ VECTOR_INTEGER, .integers = integers };
    if (whole->has_nil)
        out->validity = validity_pick(whole->validity.items, rows, count, arena);
    return !whole->has_nil || out->validity;
}

static bool pick_codes(const struct decoded *whole, const uint32_t *rows, size_t count,
                       struct vector *out, struct arena *arena)
{
    const uint16_t *all = whole->data.items;
    uint32_t *restrict codes = ARENA_ARRAY(arena, uint32_t, count);

    if (!codes)
        return false;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(all + rows[min_size(i + PREFETCH_AHEAD, count - 1)]);
        codes[i] = all[rows[i]];
    }
    *out = (struct vector){ VECTOR_DICTIONARY, .codes = codes, .entries = whole->dictionary.entries,
                            .entry_count = whole->dictionary.known.count + 1 };
    return true;
}

static bool pick_numbers(const struct decoded *whole, const uint32_t *rows, size_t count,
                         struct vector *out, struct arena *arena)
{
    *out = vector_of_numbers(whole->data.items);
    return vector_pick(out, rows, count, arena);
}

/* The first of the forms asked for that the column may have; FORMS unless that is ready. */
static enum form ready_form(struct right_columns *columns, size_t column, unsigned types,
                            size_t count)
{
    for (enum form form = 0; form < FORMS; form++) {
        if (!(types & forms[form].type))
            continue;
        if (ask_for(columns, column, form, count))
            return form;
        if (columns->of[column][form].state != FAILED)
            break;
    }
    return FORMS;
}

static bool read_vector(const struct column_reader *reader, uint32_t field,
                        const uint32_t *selection, size_t count, unsigned types, struct vector *out,
                        struct arena *arena)
{
    const struct matches_reader *matches = (const struct matches_reader *)reader;
    struct right_columns *columns = matches->columns;
    enum form form = ready_form(columns, field, types, count);
    const uint32_t *rows = matches->rows;

    if (form == FORMS)
        return false;
    if (selection || columns->join->unmatched)
        rows = table_rows(matches, selection, count, (uint32_t)columns->table->count, arena);
    return rows &&
           (form == INTEGERS ? pick_integers
            : form == CODES  ? pick_codes
                             : pick_numbers)(&columns->of[field][form], rows, count, out, arena);
}

static bool is_decoded(const struct right_columns *columns, size_t column)
{
    for (enum form form = 0; form < FORMS; form++)
        if (columns->of[column][form].state == READY)
            return true;
    return false;
}

static bool all_are_decoded(const struct right_columns *columns)
{
    const struct join_output *output = &columns->join->output;

    for (size_t c = 0; c < output->right.width; c++)
        if (schema_needs(&output->right, c) && !join_output_drops(output, c) &&
            !is_decoded(columns, c))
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

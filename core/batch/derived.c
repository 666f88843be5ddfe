#include "batch/derived.h"

#include "batch/coerce.h"

/* Computed numbers */

struct computed {
    struct column_reader reader;
    struct vector numbers;
};

/* Give mixed numbers one of those types, if they are all alike. */
static bool narrow(struct vector *vector, size_t count, unsigned types, struct arena *arena)
{
    const struct number *numbers = vector->numbers;

    if (!count || !(vector_of_number(numbers).type & types & ~(VECTOR_NUMBER | VECTOR_DECIMAL)))
        return false;

    int64_t *restrict words = ARENA_ARRAY(arena, int64_t, count);
    uint64_t model = load_u64(numbers), differences = 0; /* in the kind and the scale */

    if (!words)
        return false;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        words[i] = numbers[i].integer;
        differences |= load_u64(&numbers[i]) ^ model;
    }
    if (!differences)
        *vector =
            (struct vector){ vector_of_number(numbers).type, numbers->scale, .integers = words };
    return !differences;
}

/*
 * Give numbers one of those types. Only a caller that takes mixed numbers gets decimals, as another
 * might spell them with all of their scale.
 */
static bool convert(struct vector *vector, size_t count, unsigned types, struct arena *arena)
{
    if (vector->type == VECTOR_NUMBER)
        return narrow(vector, count, types, arena) || types & VECTOR_NUMBER;
    if (!(types & VECTOR_NUMBER))
        return vector->type & types & ~VECTOR_DECIMAL;
    if (!(vector->type & types))
        *vector = vector_of_numbers(vector_numbers(vector, count, arena));
    return vector->data;
}

static bool computed_vector(const struct column_reader *reader, UNUSED uint32_t field,
                            const uint32_t *selection, size_t count, unsigned types,
                            struct vector *out, struct arena *arena)
{
    *out = ((const struct computed *)reader)->numbers;
    return types != VECTOR_DICTIONARY &&
           (!selection || vector_pick(out, selection, count, arena)) &&
           convert(out, count, types, arena);
}

static ALWAYS_INLINE void write_values(struct vector numbers, enum vector_type type,
                                       const uint32_t *selection, size_t count,
                                       struct value *restrict out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = value_of_number(vector_number(&numbers, type, selection ? selection[i] : i));
}

static bool computed_values(const struct column_reader *reader, UNUSED uint32_t field,
                            const uint32_t *selection, size_t count, struct value *out,
                            UNUSED struct arena *arena)
{
    struct vector numbers = ((const struct computed *)reader)->numbers;

    if (numbers.type == VECTOR_NUMBER)
        write_values(numbers, VECTOR_NUMBER, selection, count, out);
    else if (numbers.type == VECTOR_INTEGER)
        write_values(numbers, VECTOR_INTEGER, selection, count, out);
    else
        write_values(numbers, numbers.type, selection, count, out);
    return true;
}

bool column_of_numbers(struct vector numbers, struct arena *arena, struct column *out)
{
    struct computed *computed = ARENA_NEW(arena, struct computed);

    if (!computed)
        return false;
    *computed = (struct computed){ { computed_values, computed_vector, .typed = true }, numbers };
    *out = (struct column){ .reader = &computed->reader };
    return true;
}

/* Merged columns */

struct merged {
    struct column_reader reader;
    const struct column_part *parts;
    size_t part_count, count;
};

/* Its rows, in a batch that has nothing else. */
static struct batch batch_of(const struct column_part *part, struct arena *arena)
{
    return (struct batch){ arena, .count = part->count };
}

static bool merged_values(const struct column_reader *reader, UNUSED uint32_t field,
                          const uint32_t *selection, size_t count, struct value *out,
                          struct arena *arena)
{
    const struct merged *merged = (const struct merged *)reader;
    bool is_whole = !selection && count == merged->count;
    struct value *all = is_whole ? out : ARENA_ARRAY(arena, struct value, merged->count);

    for (size_t p = 0; all && p < merged->part_count; p++) {
        struct column_part part = merged->parts[p];
        struct batch rows = batch_of(&part, arena);
        const struct value *values = part.constant ?: batch_resolve(&rows, &part.column);

        if (!values)
            return false;
        for (size_t i = 0, step = !part.constant; i < part.count; i++)
            all[part.rows[i]] = values[i * step];
    }
    for (size_t i = 0; all && !is_whole && i < count; i++)
        out[i] = all[selection ? selection[i] : i];
    return all;
}

/* Parts that are all constant text make a dictionary. */
static bool merge_codes(const struct merged *merged, struct vector *out, struct arena *arena)
{
    for (size_t p = 0; p < merged->part_count; p++)
        if (!merged->parts[p].constant || !value_has_text(*merged->parts[p].constant))
            return false;

    struct value *entries = ARENA_ARRAY(arena, struct value, merged->part_count);
    uint32_t *restrict codes = ARENA_ARRAY(arena, uint32_t, merged->count);

    for (uint32_t p = 0; entries && codes && p < merged->part_count; p++) {
        struct column_part part = merged->parts[p];

        entries[p] = *part.constant;
        for (size_t i = 0; i < part.count; i++)
            codes[part.rows[i]] = p;
    }
    *out = (struct vector){ VECTOR_DICTIONARY, .codes = codes, .entries = entries,
                            .entry_count = merged->part_count };
    return entries && codes;
}

/* A part as numbers. That of a constant has one, which is kept here. */
struct part_numbers {
    struct vector vector;
    struct number constant;
};

static bool read_part(const struct column_part *part, struct part_numbers *read,
                      struct arena *arena)
{
    struct batch rows = batch_of(part, arena);

    if (!part->constant)
        return column_vector(&rows, &part->column, VECTOR_NUMERIC, &read->vector);

    struct value v = *part->constant;
    struct number_text rooms[2];

    value_number(v, &read->constant);
    read->vector = vector_of_number(&read->constant);
    return str_equal(value_text(v, &rooms[0]),
                     value_text(value_of_number(read->constant), &rooms[1])) &&
           (v.kind == VALUE_NIL || v.kind >= VALUE_NUMERAL);
}

static ALWAYS_INLINE const void *scatter(const struct merged *merged,
                                         const struct part_numbers *read, enum vector_type type,
                                         struct arena *arena)
{
    size_t size = type == VECTOR_INTEGER ? sizeof(int64_t) : sizeof(struct number);
    char *restrict all = arena_alloc(arena, merged->count * size);

    for (size_t p = 0; all && p < merged->part_count; p++) {
        struct column_part part = merged->parts[p];
        const char *from =
            type == VECTOR_INTEGER
                ? read[p].vector.data
                : vector_numbers(&read[p].vector, part.constant ? 1 : part.count, arena);

        if (!from)
            return NULL;
        for (size_t i = 0, step = part.constant ? 0 : size; i < part.count; i++)
            memcpy(all + part.rows[i] * size, from + i * step, size);
    }
    return all;
}

static bool merge_numbers(const struct merged *merged, unsigned types, struct vector *out,
                          struct arena *arena)
{
    struct part_numbers *read = ARENA_ARRAY(arena, struct part_numbers, merged->part_count);
    bool integers = types & VECTOR_INTEGER;

    for (size_t p = 0; read && p < merged->part_count; p++) {
        if (!read_part(&merged->parts[p], &read[p], arena))
            return false;
        integers &= read[p].vector.type == VECTOR_INTEGER && !read[p].vector.validity;
    }
    if (!read || !(integers || types & VECTOR_NUMBER))
        return false;
    *out = integers ? (struct vector){ VECTOR_INTEGER,
                                       .data = scatter(merged, read, VECTOR_INTEGER, arena) }
                    : vector_of_numbers(scatter(merged, read, VECTOR_NUMBER, arena));
    return out->data;
}

static bool merged_vector(const struct column_reader *reader, UNUSED uint32_t field,
                          const uint32_t *selection, size_t count, unsigned types,
                          struct vector *out, struct arena *arena)
{
    const struct merged *merged = (const struct merged *)reader;
    bool found =
        (types & VECTOR_DICTIONARY && merge_codes(merged, out, arena)) ||
        (types & (VECTOR_INTEGER | VECTOR_NUMBER) && merge_numbers(merged, types, out, arena));

    return found && (!selection || vector_pick(out, selection, count, arena));
}

bool column_of_parts(const struct batch *batch, const struct column_part *parts, size_t part_count,
                     struct column *out)
{
    struct merged *merged = ARENA_NEW(batch->arena, struct merged);

    if (!merged)
        return false;
    *merged = (struct merged){ { merged_values, merged_vector }, parts, part_count, batch->count };
    *out = (struct column){ .reader = &merged->reader };
    return true;
}

/* Cells */

struct cells_reader {
    struct column_reader reader;
    const struct column_reader *inner;
};

static inline bool is_blank(struct value v)
{
    return !v.len && value_has_text(v) && v.kind != VALUE_NIL;
}

const struct value *values_as_cells(struct arena *arena, const struct value *values, size_t count)
{
    size_t row = 0;

    while (row < count && !is_blank(values[row]))
        row++;
    if (row == count)
        return values;

    struct value *cells = ARENA_ARRAY(arena, struct value, count);

    for (row = 0; cells && row < count; row++)
        cells[row] = values[row].len || !value_has_text(values[row]) ? values[row] : value_nil();
    return cells;
}

static bool cells_values(const struct column_reader *reader, uint32_t field,
                         const uint32_t *selection, size_t count, struct value *out,
                         struct arena *arena)
{
    const struct column_reader *inner = ((const struct cells_reader *)reader)->inner;

    if (!inner->read(inner, field, selection, count, out, arena))
        return false;
    for (size_t i = 0; i < count; i++)
        if (UNLIKELY(is_blank(out[i])))
            out[i] = value_nil();
    return true;
}

static bool cells_vector(const struct column_reader *reader, uint32_t field,
                         const uint32_t *selection, size_t count, unsigned types,
                         struct vector *out, struct arena *arena)
{
    const struct column_reader *inner = ((const struct cells_reader *)reader)->inner;

    if (!inner->read_vector(inner, field, selection, count, types & VECTOR_ANY, out, arena))
        return false;
    if (out->type != VECTOR_DICTIONARY)
        return true;
    out->memo = NULL;
    out->entries = values_as_cells(arena, out->entries, out->entry_count);
    return out->entries;
}

bool column_as_cells(struct batch *batch, struct column *column)
{
    if (column->values || !column->reader->read_vector) {
        const struct value *values = batch_resolve(batch, column);

        column->values = values ? values_as_cells(batch->arena, values, batch->count) : NULL;
        return column->values;
    }
    if (column->reader->read == computed_values)
        return true;

    struct cells_reader *cells = ARENA_NEW(batch->arena, struct cells_reader);

    if (!cells)
        return false;
    *cells = (struct cells_reader){ { cells_values, cells_vector, .typed = column->reader->typed },
                                    column->reader };
    column->reader = &cells->reader;
    return true;
}

bool column_is_derived(const struct column *column)
{
    const struct column_reader *reader = column->reader;

    return !column->values && (reader->read == computed_values || reader->read == merged_values ||
                               reader->read == cells_values);
}

/* Nils */

uint8_t *column_nils(const struct batch *batch, const struct column *column)
{
    struct vector vector;

    /* Text would have to be parsed to make a vector. */
    if (column->values || column->reader->verbatim ||
        !column_vector(batch, column, VECTOR_NUMERIC | VECTOR_TEMPORAL, &vector))
        return NULL;

    size_t count = batch->count;
    uint8_t *restrict nils = ARENA_ZEROS(batch->arena, uint8_t, count);

    if (vector.validity || vector.type & (VECTOR_NUMBER | VECTOR_DOUBLE))
        for (size_t i = 0; nils && i < count; i++)
            nils[i] = !vector_number(&vector, vector.type, i).kind;
    return nils;
}

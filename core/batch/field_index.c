#include "batch/field_index.h"

/* A value's length, kind and flags are stored as one word, where a compiler would make three. */
static inline void put_fields(struct value *out, const struct field_index *index, size_t first,
                              size_t last)
{
    const struct value model = { .kind = VALUE_CELL, .flags = index->flags };
    const size_t at = offsetof(struct value, len);
    struct str text = field_index_span(index, first, last);
    uint64_t rest = load_u64((const char *)&model + at) | text.len;

    out->bytes = text.bytes;
    memcpy((char *)out + at, &rest, sizeof rest);
}

bool field_index_read(const struct column_reader *reader, uint32_t field, const uint32_t *selection,
                      size_t count, struct value *out, UNUSED struct arena *arena)
{
    const struct field_index index =
        *(const struct field_index *)reader; /* a copy that out cannot alias */

    if (field < index.width && !selection) {
#pragma GCC unroll 4
        for (size_t i = 0, at = field; i < count; i++, at += index.width)
            put_fields(&out[i], &index, at, at);
        return true;
    }
    if (field < index.width) {
        for (size_t i = 0; i < count; i++) {
            size_t at = selection[i] * index.width + field;

            put_fields(&out[i], &index, at, at);
        }
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        size_t row = selection ? selection[i] : i;
        size_t first = index.starts[row], end = index.starts[row + 1];

        if (field == WHOLE_ROW)
            put_fields(&out[i], &index, first, end - 1);
        else if (field < end - first)
            put_fields(&out[i], &index, first + field, first + field);
        else
            out[i] = value_missing();
    }
    return true;
}

/* The numbers of a field, in rows that all have one width. */
struct numerals {
    const struct field_index *index;
    const uint32_t *selection;
    uint32_t field;
    int64_t *digits;
    uint8_t *forms;      /* as in struct decimals, with 0 for an empty cell */
    uint8_t some, every; /* the forms so far, ORed and ANDed */
};

static inline struct str numeral_at(const struct numerals *column, const struct field_index *index,
                                    size_t row)
{
    size_t at = row * index->width + column->field;

    return field_index_span(index, at, at);
}

static bool read_numerals(struct numerals *column, size_t first, size_t count)
{
    const struct field_index index = *column->index;
    const uint32_t *selection = column->selection;
    uint8_t *restrict forms = column->forms + first;
    uint64_t some = 0, every = UINT64_MAX;
    struct decimals block;

    if (selection)
        for (size_t i = 0; i < count; i++)
            decimals_put(&block, i, numeral_at(column, &index, selection[first + i]));
    else
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            decimals_put(&block, i, numeral_at(column, &index, first + i));

    bool all = index.simd->decimals(&block, count, '.');

    for (size_t i = 0; !all && i < count; i++)
        if (!block.forms[i] &&
            numeral_at(column, &index, selection ? selection[first + i] : first + i).len)
            return false;
    for (size_t i = count; i < DECIMALS; i++)
        block.forms[i] = block.forms[0];
#pragma GCC unroll 4
    for (size_t i = 0; i < DECIMALS; i++) { /* A loop of a fixed length becomes vector code. */
        some |= block.forms[i];
        every &= block.forms[i];
    }
    memset(forms, (int)some, DECIMALS);
    for (size_t i = 0; some != every && i < count; i++)
        forms[i] = (uint8_t)block.forms[i];
    memcpy(column->digits + first, block.digits, count * sizeof *column->digits);
    column->some |= (uint8_t)some;
    column->every &= (uint8_t)every;
    return true;
}

static bool mix_numbers(const struct numerals *column, size_t count, struct vector *out,
                        struct arena *arena)
{
    struct number *restrict numbers = ARENA_ARRAY(arena, struct number, count);

    for (size_t i = 0; numbers && i < count; i++)
        numbers[i] = column->forms[i] ? number_of_form(column->digits[i], column->forms[i])
                                      : (struct number){ NUMBER_NONE };
    *out = vector_of_numbers(numbers);
    return numbers;
}

/* This spares a column of other text the cost of a whole block. */
static bool may_be_numeral(struct str text)
{
    return !text.len || (text.len <= DECIMAL_BYTES && is_digit(text.bytes[text.len - 1]) &&
                         (is_digit(text.bytes[0]) || text.bytes[0] == '-'));
}

bool field_index_read_vector(const struct column_reader *reader, uint32_t field,
                             const uint32_t *selection, size_t count, unsigned types,
                             struct vector *out, struct arena *arena)
{
    const struct field_index *index = (const struct field_index *)reader;
    struct numerals column = { index, selection, field, .every = UINT8_MAX };

    if (!(types & (VECTOR_INTEGER | VECTOR_DECIMAL | VECTOR_NUMBER)) || !count ||
        field >= index->width || index->flags & VALUE_DECIMAL_COMMA ||
        !may_be_numeral(numeral_at(&column, index, selection ? selection[0] : 0)))
        return false;
    column.digits = ARENA_ARRAY(arena, int64_t, count);
    column.forms = ARENA_ARRAY(arena, uint8_t, count + DECIMALS);
    if (!column.digits || !column.forms)
        return false;
    for (size_t first = 0; first < count; first += DECIMALS) {
        if (!read_numerals(&column, first, min_size(DECIMALS, count - first)))
            return false;
        out->type = !column.every || column.some != column.every ? VECTOR_NUMBER
                    : column.some == 1                           ? VECTOR_INTEGER
                                                                 : VECTOR_DECIMAL;
        if (!(types & out->type))
            return false;
    }
    if (out->type == VECTOR_NUMBER)
        return mix_numbers(&column, count, out, arena);
    *out = (struct vector){ out->type, column.some - 1U, .integers = column.digits };
    return true;
}

/* If a row ends at every width-th field, and there are no more row ends, all rows are as wide. */
static bool number_even_rows(struct field_index *index, uint32_t *starts, size_t fields,
                             char row_end)
{
    size_t rows = index->rows, width = rows ? fields / rows : 0;
    const char *text = index->text;
    const uint32_t *before = index->ends - 1;
    char differences = 0;

    if (width * rows != fields)
        return false;
#pragma GCC unroll 4
    for (size_t row = 1, at = width; row <= rows; row++, at += width) {
        differences |= (char)(text[before[at]] ^ row_end);
        starts[row] = (uint32_t)at;
    }
    index->width = differences ? 0 : width;
    return !differences;
}

bool field_index_init(struct field_index *index, struct arena *arena, const struct simd *simd,
                      struct str text, const uint64_t *bits, size_t fields, size_t rows,
                      char row_end)
{
    uint32_t *ends = ARENA_ARRAY(arena, uint32_t, 1 + fields + 64);
    uint32_t *starts = ARENA_ARRAY(arena, uint32_t, rows + 2);

    if (!ends || !starts)
        return false;
    *ends++ = UINT32_MAX;
    starts[0] = 0;
    simd->offsets(bits, bitmap_words(text.len), ends);
    *index = (struct field_index){ { field_index_read, field_index_read_vector, .verbatim = true },
                                   simd,
                                   text.bytes,
                                   ends,
                                   starts,
                                   rows };
    if (number_even_rows(index, starts, fields, row_end))
        return true;
    for (size_t field = 0, row = 0; field < fields; field++) {
        starts[row + 1] = (uint32_t)field + 1;
        row += text.bytes[ends[field]] == row_end;
    }
    return true;
}

struct field_index *field_index_of_lines(struct arena *arena, const struct simd *simd,
                                         struct str text, size_t rows)
{
    struct field_index *index = ARENA_ARRAY(arena, struct field_index, 1);
    uint64_t *bits = ARENA_ARRAY(arena, uint64_t, bitmap_words(text.len));

    if (!index || !bits)
        return NULL;

    size_t fields = simd->match(text, '\t', '\n', bits);

    return field_index_init(index, arena, simd, text, bits, fields, rows, '\n') ? index : NULL;
}

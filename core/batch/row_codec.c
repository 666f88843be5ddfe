/*
 * A row of w cells, any of which can be found without looking at the others:
 *
 *     form   w ends   w tags   cells…
 *
 * An end is where a cell stops, from the start of the first. A tag is a value's kind and flags.
 * A computed number is its eight bytes, less the high ones that only repeat its sign. A value with
 * a twin is followed by its own length.
 *
 * A plain row is copied whole from the text that was read. Its cells have tabs between them, so
 * they are also the row as it prints.
 */
#include "batch/row_codec.h"

#include "batch/field_index.h"

enum {
    FORM_PLAIN = 1,
    FORM_WIDE = 2,      /* an end is four bytes, and not one */
    FORM_LONG_TAGS = 4, /* a tag is three bytes, and not one */
};

static inline size_t end_bytes(unsigned form)
{
    return form & FORM_WIDE ? sizeof(uint32_t) : 1;
}

static inline size_t tag_bytes(unsigned form)
{
    return form & FORM_LONG_TAGS ? 3 : 1;
}

static inline size_t header_bytes(unsigned form, size_t width)
{
    return 1 + width * (LIKELY(form <= FORM_PLAIN) ? 2 : end_bytes(form) + tag_bytes(form));
}

/* The form that the tags of values with any of those flags need. */
static inline unsigned form_for_flags(unsigned flags)
{
    return flags << TAG_FLAGS_SHIFT > UINT8_MAX ? FORM_LONG_TAGS : 0;
}

static inline void put_tag(char *tags, unsigned form, size_t column, uint32_t tag)
{
    if (LIKELY(!(form & FORM_LONG_TAGS)))
        tags[column] = (char)tag;
    else
        memcpy(tags + 3 * column, &tag, 3);
}

/* The tags end where the cells start. */
static inline uint32_t get_tag(const char *cells, unsigned form, size_t width, size_t column)
{
    if (LIKELY(!(form & FORM_LONG_TAGS)))
        return (uint8_t)(cells - width)[column];
    return load_u64(cells - 3 * (width - column)) & 0xffffff;
}

static inline unsigned form_for(size_t cell_bytes)
{
    return cell_bytes > UINT8_MAX ? FORM_WIDE : 0;
}

static inline void put_end(char *row, unsigned form, size_t column, uint32_t end)
{
    if (LIKELY(!(form & FORM_WIDE)))
        row[1 + column] = (char)end;
    else
        memcpy(row + 1 + column * sizeof end, &end, sizeof end);
}

static inline uint32_t get_end(const char *row, unsigned form, size_t column)
{
    if (LIKELY(!(form & FORM_WIDE)))
        return (uint8_t)row[1 + column];
    return (uint32_t)load_u64(row + 1 + column * sizeof(uint32_t));
}

/* Any cells */

static inline size_t signed_bytes(int64_t word)
{
    return sizeof word - (size_t)__builtin_clrsbll(word) / 8;
}

static inline int64_t load_signed_bytes(struct str bytes)
{
    unsigned missing = 64 - 8 * (unsigned)bytes.len;

    return (int64_t)(load_u64(bytes.bytes) << missing) >> missing;
}

static inline size_t cell_size(struct value v)
{
    if (!value_has_text(v))
        return signed_bytes(v.integer);
    return UNLIKELY(v.flags & VALUE_EDN_TWIN) ? value_extent(v) + sizeof v.len : v.len;
}

/* Into padded room; gives the end. */
static inline char *cell_put(char *to, struct value v)
{
    if (!value_has_text(v))
        return (char *)memcpy(to, &v.integer, sizeof v.integer) + signed_bytes(v.integer);
    to = copy_padded(to, v.bytes, value_extent(v));
    return UNLIKELY(v.flags & VALUE_EDN_TWIN) ? mempcpy(to, &v.len, sizeof v.len) : to;
}

static inline struct value cell_at(struct str bytes, uint32_t tag)
{
    struct value v = tagged(tag, bytes);

    if (!value_has_text(v))
        v = (struct value){ .integer = load_signed_bytes(bytes), 0, v.kind, v.flags };
    else if (UNLIKELY(v.flags & VALUE_EDN_TWIN))
        v.len = (uint32_t)load_u64(v.bytes + v.len - sizeof v.len);
    return v;
}

static const struct value *encode_cells(struct arena *arena, const struct value *const *columns,
                                        size_t width, size_t count)
{
    struct value *rows = ARENA_ZEROS(arena, struct value, count);
    size_t room = 0;
    unsigned flags = 0;

    if (!rows)
        return NULL;
    for (size_t c = 0; c < width; c++)
        for (size_t i = 0; i < count; i++) {
            rows[i].integer += (int64_t)cell_size(columns[c][i]);
            flags |= columns[c][i].flags;
        }

    unsigned tagging = form_for_flags(flags);

    for (size_t i = 0; i < count; i++)
        room += rows[i].integer + header_bytes(form_for(rows[i].integer) | tagging, width);
    char *to = room <= UINT32_MAX ? arena_alloc(arena, room) : NULL;

    if (!to)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        unsigned form = form_for(rows[i].integer) | tagging;
        char *row = to, *cells = row + header_bytes(form, width),
             *tags = cells - width * tag_bytes(form);

        *row = (char)form;
        to = cells;
        for (size_t c = 0; c < width; c++) {
            struct value v = columns[c][i];

            to = cell_put(to, v);
            put_end(row, form, c, to - cells);
            put_tag(tags, form, c, value_tag(v));
        }
        rows[i] = value_cell(str_between(row, to));
    }
    return rows;
}

static inline struct value get_cell(const char *row, size_t width, size_t column)
{
    unsigned form = (uint8_t)*row, plain = form & FORM_PLAIN;
    const char *cells = row + header_bytes(form, width);
    uint32_t start = column ? get_end(row, form, column - 1) + plain : 0;

    return cell_at((struct str){ cells + start, get_end(row, form, column) - start },
                   get_tag(cells, form, width, column));
}

/* Plain rows */

/* Give the field index if the batch's rows are its rows, whole and unchanged; or else NULL. */
static const struct field_index *plain_field_index(const struct batch *batch, size_t width)
{
    const struct column *columns = batch->columns;

    if (!columns || !width || batch->width != width || !batch->count)
        return NULL;
    const struct field_index *index = (const struct field_index *)columns->reader;

    for (size_t c = 0; c < width; c++)
        if (!index || columns[c].reader != &index->reader || columns[c].field != c ||
            columns[c].selection != columns->selection)
            return NULL;
    if (!index->reader.verbatim || index->width != width)
        return NULL;
    struct str text = field_index_span(index, 0, index->rows * width - 1);
    bool tabbed = width > 1 && index->text[index->ends[0]] == '\t';

    return tabbed || !batch->simd->count(text, '\t') ? index : NULL;
}

static const struct value *encode_plain(struct batch *batch, const struct field_index *index)
{
    const uint32_t *selection = batch->columns->selection;
    size_t count = batch->count, width = index->width, room = 0;
    struct value *rows = ARENA_ARRAY(batch->arena, struct value, count);
    struct value *firsts = ARENA_ARRAY(batch->arena, struct value, width);
    char *tags = arena_alloc(batch->arena, width * tag_bytes(FORM_LONG_TAGS));
    unsigned plain = FORM_PLAIN;

    if (!rows || !firsts || !tags)
        return NULL;
    for (size_t c = 0; c < width; c++) {
        if (!index->reader.read(&index->reader, c, selection, 1, &firsts[c], batch->arena))
            return NULL;
        plain |= form_for_flags(firsts[c].flags);
    }
    for (size_t c = 0; c < width; c++)
        put_tag(tags, plain, c, value_tag(firsts[c]));

    size_t tags_len = width * tag_bytes(plain);

    field_index_read(&index->reader, WHOLE_ROW, selection, count, rows, NULL);
    for (size_t i = 0; i < count; i++)
        room += rows[i].len + header_bytes(form_for(rows[i].len) | plain, width);
    char *row = arena_alloc(batch->arena, room);

    if (!row)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const uint32_t *ends = index->ends + (selection ? selection[i] : i) * width;
        uint32_t start = ends[-1] + 1;
        unsigned form = form_for(rows[i].len) | plain;
        char *cells = row + header_bytes(form, width);
        char *end =
            copy_padded(copy_padded(cells - tags_len, tags, tags_len), rows[i].bytes, rows[i].len);

        *row = (char)form;
        for (size_t c = 0; c < width; c++) {
            uint32_t at = ends[c] - start;

            put_end(row, form, c, at);
            cells[at] = '\t';
        }
        rows[i] = value_cell(str_between(row, end));
        row = end;
    }
    return rows;
}

static size_t cells_in_row(const struct schema *schema)
{
    size_t cells = 0;

    if (!schema->needed)
        return schema->names ? schema->width : 1;
    for (size_t c = 0; c < schema->width; c++)
        cells += schema->needed[c];
    return cells;
}

const struct value *rows_encode(struct batch *batch, const struct schema *schema)
{
    if (schema->shape == SHAPE_LINES)
        return batch_rows(batch);
    const struct field_index *index = schema->shape == SHAPE_TABLE && !schema->needed
                                          ? plain_field_index(batch, schema->width)
                                          : NULL;

    if (index)
        return encode_plain(batch, index);
    size_t width = cells_in_row(schema);
    const struct value **columns = ARENA_ARRAY(batch->arena, const struct value *, width);

    for (size_t c = 0, cell = 0; columns && cell < width; c++) {
        if (!schema_needs(schema, c))
            continue;
        columns[cell] = schema->names ? batch_column(batch, c) : batch_rows(batch);
        if (!columns[cell++])
            return NULL;
    }
    return columns ? encode_cells(batch->arena, columns, width, batch->count) : NULL;
}

/* Decoding */

struct decoder {
    struct column_reader reader;
    const struct value *rows;
    size_t width;
};

/* An empty row stands for one that is not there. WHOLE_ROW is only for plain ones. */
static bool read_encoded(const struct column_reader *reader, uint32_t field,
                         const uint32_t *selection, size_t count, struct value *out,
                         struct arena *arena UNUSED)
{
    const struct decoder decoder = *(const struct decoder *)reader;

    for (size_t i = 0; i < count; i++) {
        struct value row = decoder.rows[selection ? selection[i] : i];

        if (!row.len)
            out[i] = value_nil();
        else if (field == WHOLE_ROW)
            out[i] = value_cell(str_after(value_str(row), header_bytes(*row.bytes, decoder.width)));
        else
            out[i] = get_cell(row.bytes, decoder.width, field);
    }
    return true;
}

/* A column of computed integers is a vector again, unless it has a nil. */
static bool read_encoded_vector(const struct column_reader *reader, uint32_t field,
                                const uint32_t *selection, size_t count, unsigned types,
                                struct vector *out, struct arena *arena)
{
    const struct decoder decoder = *(const struct decoder *)reader;
    int64_t *integers = NULL;

    if (!(types & VECTOR_INTEGER) || field == WHOLE_ROW)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct value row = decoder.rows[selection ? selection[i] : i];
        struct value cell = row.len ? get_cell(row.bytes, decoder.width, field) : value_nil();

        if (cell.kind != VALUE_INT)
            return false;
        if (!integers)
            integers = ARENA_ARRAY(arena, int64_t, count);
        if (!integers)
            return false;
        integers[i] = cell.integer;
    }
    *out = (struct vector){ VECTOR_INTEGER, .integers = integers };
    return integers;
}

static bool all_plain(const struct value *rows, size_t count)
{
    unsigned plain = FORM_PLAIN;

    for (size_t i = 0; i < count; i++)
        plain &= rows[i].len ? *rows[i].bytes : 0;
    return plain;
}

bool rows_decode(struct batch *batch, const struct schema *schema, const struct value *rows,
                 size_t count)
{
    if (schema->shape == SHAPE_LINES) {
        batch_set_rows(batch, rows, count);
        return true;
    }
    size_t width = schema->names ? schema->width : 1;
    struct decoder *decoder = ARENA_NEW(batch->arena, struct decoder);
    struct column *columns = ARENA_ARRAY(batch->arena, struct column, width);

    if (!decoder || !columns)
        return false;
    *decoder =
        (struct decoder){ { read_encoded, read_encoded_vector }, rows, cells_in_row(schema) };
    for (uint32_t c = 0, cell = 0; c < width; c++)
        columns[c] = schema_needs(schema, c)
                         ? (struct column){ .reader = &decoder->reader, .field = cell++ }
                         : column_missing();
    batch_set_columns(batch, columns, width, count);
    if (!schema->names) {
        const struct value *records = batch_column(batch, 0);

        batch_set_rows(batch, records, count);
        return records;
    }
    if (all_plain(rows, count))
        batch->rows = (struct column){ .reader = &decoder->reader, .field = WHOLE_ROW };
    return true;
}

/* Whole batches. Encoded rows lie end to end, and the last end of each says how long it is. */

struct str batch_encode(struct batch *batch, const struct schema *schema)
{
    if (schema_is_text(schema))
        return batch_text(batch);
    if (!batch->count)
        return (struct str){ value_no_text, 0 };

    const struct value *rows = rows_encode(batch, schema);
    size_t last = batch->count - 1;

    return rows ? str_between(rows->bytes, rows[last].bytes + rows[last].len) : (struct str){ 0 };
}

bool batch_decode(struct batch *batch, const struct schema *schema, struct str bytes, size_t count)
{
    if (schema_is_text(schema)) {
        batch_set_bytes(batch, bytes);
        batch->count = count;
        return true;
    }

    struct value *rows = ARENA_ARRAY(batch->arena, struct value, count);
    size_t width = cells_in_row(schema);
    const char *row = bytes.bytes;

    for (size_t i = 0; rows && i < count; i++) {
        unsigned form = (uint8_t)*row;
        size_t len = header_bytes(form, width) + (width ? get_end(row, form, width - 1) : 0);

        rows[i] = value_cell((struct str){ row, len });
        row += len;
    }
    return rows && rows_decode(batch, schema, rows, count);
}

/* Keyed rows */

static bool pick_values(const struct value **values, struct arena *arena, const uint32_t *selection,
                        size_t count)
{
    struct batch batch = { .arena = arena, .count = count };
    struct column column = { .values = *values, .selection = selection };

    if (!*values)
        return true;
    *values = batch_resolve(&batch, &column);
    return *values;
}

bool keyed_rows_pick(struct keyed_rows *rows, struct arena *arena, const uint32_t *selection,
                     size_t count)
{
    uint64_t *positions = ARENA_ARRAY(arena, uint64_t, count);

    if (!positions)
        return false;
    for (size_t i = 0; i < count; i++)
        positions[i] = keyed_position(rows, selection[i]);
    rows->positions = positions;
    rows->count = count;
    return pick_values(&rows->keys, arena, selection, count) &&
           pick_values(&rows->rows, arena, selection, count);
}

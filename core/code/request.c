/*
 * A batch is encoded here as a request to an interpreter: see "Batches" in
 * share/preludes/README.md.
 */
#include "code/code.h"

enum { PIECE_ROWS = 1024 }; /* Perl's copies of this many cells stay in its cache */

/* A column as lines, spelled as it would be within its rows. */
static struct str column_text(const struct batch *like, const struct value *values, size_t count)
{
    struct batch alone = { like->arena, like->simd };
    struct column column = { values };

    batch_set_columns(&alone, &column, 1, count);
    return batch_text(&alone);
}

/* Whether Perl's split, which drops the empty fields at the end of a row, gives this field. */
static bool has_field(struct value row, size_t field)
{
    struct str rest = value_str(row);

    while (rest.len && rest.bytes[rest.len - 1] == '\t')
        rest.len--;
    for (const char *tab; field && (tab = memchr(rest.bytes, '\t', rest.len)); field--)
        rest = str_between(tab + 1, rest.bytes + rest.len);
    return !field && rest.len;
}

static bool has_empty(const struct value *values, size_t count)
{
    bool found = false;

    for (size_t i = 0; i < count; i++)
        found |= value_has_text(values[i]) & !values[i].len;
    return found;
}

/* Put a tab in each empty line of a field's text where the field is undefined. */
static struct str mark_holes(struct batch *piece, size_t field, struct str text, bool *has_holes)
{
    const struct value *rows = batch_rows(piece);
    char *marked = rows ? arena_alloc(piece->arena, text.len + piece->count) : NULL, *to = marked;
    const char *line = text.bytes;

    for (size_t i = 0; marked && i < piece->count; i++) {
        size_t len = (size_t)((const char *)rawmemchr(line, '\n') + 1 - line);

        if (len == 1 && !has_field(rows[i], field)) {
            *to++ = '\t';
            *has_holes = true;
        }
        to = copy_padded(to, line, len);
        line += len;
    }
    return str_between(marked, to);
}

static struct str letter_text(struct batch *piece, char letter, bool *has_holes)
{
    if (!is_letter(letter))
        return batch_text(piece);

    size_t field = (size_t)(letter - 'a');
    const struct value *values = batch_column(piece, field);
    struct str text = values ? column_text(piece, values, piece->count) : (struct str){ 0 };

    return text.bytes && has_empty(values, piece->count) ? mark_holes(piece, field, text, has_holes)
                                                         : text;
}

static bool add_piece(struct buf *request, const char *letters, struct batch *piece, bool is_last)
{
    struct str texts[EXCHANGE_LETTERS_MAX];
    size_t count = strlen(letters);
    bool has_holes = false;

    for (size_t i = 0; i < count; i++)
        if (!(texts[i] = letter_text(piece, letters[i], &has_holes)).bytes)
            return false;

    uint32_t header[3 + EXCHANGE_LETTERS_MAX] = { (uint32_t)piece->count, is_last, has_holes };

    for (size_t i = 0; i < count; i++)
        header[3 + i] = (uint32_t)texts[i].len;
    buf_add(request, header, (3 + count) * sizeof *header);
    for (size_t i = 0; i < count; i++)
        buf_add_str(request, texts[i]);
    return true;
}

static bool add_columns(struct buf *request, const char *letters, struct batch *batch)
{
    /* The columns are read here once, for all the pieces of the batch. */
    for (const char *letter = letters; *letter; letter++)
        if (!(*letter < 'a' ? batch_rows(batch) : batch_column(batch, (size_t)(*letter - 'a'))))
            return false;
    for (size_t first = 0; first < batch->count; first += PIECE_ROWS) {
        struct batch piece = *batch;
        size_t count = min_size(PIECE_ROWS, batch->count - first);

        if (!batch_slice(&piece, first, count) ||
            !add_piece(request, letters, &piece, first + count == batch->count))
            return false;
    }
    return true;
}

/* The cells go row by row, so that code which keeps state meets them in the order of the input. */
static bool gather_cells(const struct exchange *exchange, struct batch *batch,
                         struct batch *gathered)
{
    size_t width = exchange->column_count, count = 0;
    struct value *cells = ARENA_ARRAY(batch->arena, struct value, width * batch->count);
    struct column *column = ARENA_ARRAY(batch->arena, struct column, 1);

    if (!cells || !column)
        return false;
    for (size_t c = 0; c < width; c++) {
        const struct value *values = batch_column(batch, exchange->columns[c]);

        if (!values)
            return false;
        for (size_t i = 0; i < batch->count; i++)
            cells[i * width + c] = values[i];
    }
    for (size_t i = 0; i < width * batch->count; i++)
        if (cells[i].kind != VALUE_MISSING)
            cells[count++] = cells[i];
    *column = (struct column){ cells };
    batch_set_columns(gathered, column, 1, count);
    return true;
}

bool exchange_request(const struct exchange *exchange, struct batch *batch, struct buf *request,
                      size_t *asked)
{
    struct batch cells = { batch->arena, batch->simd };

    if (exchange->kind == EXCHANGE_CELLS) {
        if (!gather_cells(exchange, batch, &cells))
            return false;
        batch = &cells;
    }
    *asked = batch->count;
    if (*exchange->letters)
        return add_columns(request, exchange->letters, batch) && !request->failed;

    struct str text = batch->count ? batch_text(batch) : STR("");

    buf_add_str(request, text);
    return text.bytes && !request->failed;
}

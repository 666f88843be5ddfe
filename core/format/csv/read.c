/* Reading the rows of CSV and TSV: blank rows are skipped, and malformed ones are reported. */
#include "format/csv/body.h"

#include "format/bits.h"

#define UNCLOSED "a quote is not closed"

/*
 * Some text that has been indexed. The lines that a stray quote has swallowed are a piece of their
 * own, so that only the line of that quote need be left out.
 */
struct piece {
    const struct csv_index *index;
    uint64_t line;     /* of the first row */
    uint32_t *offsets; /* of the line of each row, and of the end; NULL if they are one to a line */
    uint32_t *selection; /* room for the numbers of the rows that are kept */
    size_t next;         /* row */
    struct piece *outer;
};

static uint32_t *line_offsets(struct batch *batch, const struct csv_index *index)
{
    const uint32_t *ends = index->fields.ends - 1, *starts = index->fields.starts;
    size_t rows = index->fields.rows, words = bitmap_words(index->text.len);
    uint32_t *offsets = ARENA_ARRAY(batch->arena, uint32_t, rows + 1), passed = 0, row = 0;

    if (!offsets)
        return NULL;
    for (size_t word = 0; word < words; word++) {
        for (uint64_t inner = index->inner_lines[word]; UNLIKELY(inner); inner &= inner - 1) {
            size_t at = word * 64 + bits_first(inner);

            for (; row <= rows && ends[starts[row]] + 1 <= at; row++)
                offsets[row] = row + passed;
            passed++;
        }
    }
    for (; row <= rows; row++)
        offsets[row] = row + passed;
    return offsets;
}

static bool start_piece(struct chunk *chunk, struct batch *batch, struct str text, uint64_t line)
{
    struct piece *piece = ARENA_NEW(batch->arena, struct piece);
    const struct csv_index *index = csv_index(batch->arena, batch->simd, text, chunk->layout);

    if (!piece || !index)
        return false;
    *piece = (struct piece){ index, line, .outer = chunk->state };
    chunk->state = piece;
    piece->selection = ARENA_ARRAY(batch->arena, uint32_t, index->fields.rows);
    if (!piece->selection)
        return false;
    if (!index->inner_lines)
        return true;
    piece->offsets = line_offsets(batch, index);
    return piece->offsets;
}

static uint64_t line_of(const struct piece *piece, size_t row)
{
    return piece->line + (piece->offsets ? piece->offsets[row] : row);
}

/* Whether text holds nothing but separators and space. */
static bool is_bare(struct str text, char separator)
{
    for (size_t i = 0; i < text.len; i++)
        if (text.bytes[i] != separator && !is_space(text.bytes[i]))
            return false;
    return true;
}

/* Empty fields past the last column hold nothing to lose. */
static bool is_too_long(const struct csv_index *index, size_t row)
{
    const struct field_index *fields = &index->fields;
    size_t width = index->layout->width;

    return csv_row_width(index, row) > width &&
           !is_bare(
               field_index_span(fields, fields->starts[row] + width, fields->starts[row + 1] - 1),
               index->layout->separator);
}

static bool is_misquoted(const struct piece *piece, size_t row)
{
    return piece->index->has_junk && piece->offsets &&
           piece->offsets[row + 1] - piece->offsets[row] > 1 &&
           csv_row_is_misquoted(piece->index, row);
}

/* The fast check, which most chunks pass, that no row is blank or malformed. */
static bool is_regular(const struct csv_index *index)
{
    const struct field_index *fields = &index->fields;

    return fields->width && fields->width == index->layout->width &&
           !(index->has_junk && index->inner_lines) && csv_is_all_data(index);
}

static bool give_rows(const struct piece *piece, const uint32_t *selection, size_t count,
                      struct batch *batch)
{
    const struct csv_index *index = piece->index;
    const struct layout *layout = index->layout;
    struct column *columns = ARENA_ARRAY(batch->arena, struct column, layout->width);

    if (!columns)
        return false;
    selection = count == index->fields.rows ? NULL : selection;
    for (uint32_t i = 0; i < layout->width; i++)
        columns[i] = (struct column){ NULL, &index->fields.reader, i, selection };
    batch_set_columns(batch, columns, layout->width, count);
    batch->origin = (struct origin){ .line = piece->line,
                                     .line_offsets = piece->offsets,
                                     .selection = selection };
    if (layout->separator == '\t' && layout->width == index->fields.width &&
        index->fields.reader.verbatim) { /* the rows print as they were read */
        batch->rows = (struct column){ NULL, &index->fields.reader, WHOLE_ROW, selection };
        batch->text = selection ? (struct str){ 0 } : index->text;
    }
    return true;
}

/* Report the first line of the text as bad, and index the others again without it. */
static bool pass_stray_quote(struct chunk *chunk, struct batch *batch, struct str text,
                             uint64_t line)
{
    size_t len = first_line(text);

    chunk->problem = UNCLOSED;
    chunk->bad_text = (struct str){ text.bytes, len };
    chunk->bad_line = line;
    return len == text.len || start_piece(chunk, batch, str_after(text, len), line + 1);
}

static bool pass_long_row(struct chunk *chunk, struct batch *batch, const struct piece *piece,
                          size_t row)
{
    const struct layout *layout = chunk->layout;

    chunk->bad_text = csv_row_text(piece->index, row);
    chunk->bad_line = line_of(piece, row);
    chunk->problem =
        arena_printf(batch->arena, "the row has %zu fields, but %s %zu%s",
                     csv_row_width(piece->index, row),
                     layout->headless ? "the first rows have" : "the header has", layout->width,
                     layout->quoted && !layout->backslashes &&
                             memmem(chunk->bad_text.bytes, chunk->bad_text.len, "\\\"", 2)
                         ? "; it escapes a quote with a backslash, as the first rows do not"
                         : "")
            .bytes;
    return chunk->problem;
}

static void stop_at_table(struct chunk *chunk, const struct piece *piece, size_t row)
{
    chunk->bad_text = csv_row_text(piece->index, row);
    chunk->bad_line = line_of(piece, row);
    chunk->problem = "a second table seems to start here";
    chunk->hint =
        "--footer N skips the last N rows that are not empty, and --skip N the first N lines";
}

/* In TSV whose head was literal, a short row that ends within quotes. */
static bool is_broken_late(const struct piece *piece, size_t row)
{
    const struct csv_index *index = piece->index;
    const struct layout *layout = index->layout;
    size_t last = index->fields.starts[row + 1] - 1;

    if (layout->quoted || layout->backslashes || !layout->body.header.len ||
        layout->body.is_ragged || csv_row_width(index, row) >= layout->width ||
        line_of(piece, row) <= layout->body.head_lines)
        return false;

    struct str field = str_trim(field_index_span(&index->fields, last, last));

    return field.len > 1 && field.bytes[0] == '"' && !str_ends_with(field, STR("\""));
}

static void stop_at_quote(struct chunk *chunk, const struct piece *piece, size_t row)
{
    chunk->bad_text = csv_row_text(piece->index, row);
    chunk->bad_line = line_of(piece, row);
    chunk->problem = "a field in quotes seems to hold a newline, as none in the first rows does";
    chunk->hint = "--format csv --sep tab reads quotes as a spreadsheet writes them";
}

enum stop { STOP_END, STOP_LATE_QUOTE, STOP_MISQUOTED, STOP_TOO_LONG, STOP_TABLE };

/* Select the data from the piece's next row on, and leave `next` at the row that stops that. */
static enum stop select_rows(struct chunk *chunk, struct piece *piece, size_t *count)
{
    const struct csv_index *index = piece->index;
    uint32_t *selection = piece->selection + piece->next;
    bool apart = false; /* from the table above, by an empty row and perhaps a title */

    for (; piece->next < index->fields.rows; piece->next++) {
        size_t row = piece->next;
        enum row_kind kind = csv_row_kind(index, row);

        if (is_misquoted(piece, row))
            return STOP_MISQUOTED;
        if (kind != ROW_DATA) {
            omissions_add(chunk->omitted, kind, line_of(piece, row), 1);
            apart = kind == ROW_EMPTY || (apart && kind != ROW_HEADER);
            continue;
        }
        if (apart && csv_row_starts_table(index, row))
            return STOP_TABLE;
        if (is_too_long(index, row))
            return STOP_TOO_LONG;
        if (is_broken_late(piece, row))
            return STOP_LATE_QUOTE;
        apart = apart && !csv_row_is_plain_data(index, row);
        selection[(*count)++] = (uint32_t)row;
    }
    return STOP_END;
}

static bool read_csv(struct chunk *chunk, struct batch *batch)
{
    if (!chunk->state && !start_piece(chunk, batch, chunk->rest, chunk->line))
        return false;

    struct piece *piece = chunk->state;
    const struct csv_index *index = piece->index;
    uint32_t *selection = piece->selection + piece->next;
    size_t count = 0;

    if (!piece->next && is_regular(index))
        piece->next = count = index->fields.rows;

    enum stop stop = select_rows(chunk, piece, &count);
    size_t row = piece->next++;

    if (!give_rows(piece, selection, count, batch))
        return false;
    if (stop == STOP_END)
        chunk->state = piece->outer;

    bool ok = true;

    if (stop == STOP_MISQUOTED)
        ok = pass_stray_quote(chunk, batch, csv_row_text(index, row), line_of(piece, row));
    else if (stop == STOP_LATE_QUOTE)
        stop_at_quote(chunk, piece, row);
    else if (stop == STOP_TABLE)
        stop_at_table(chunk, piece, row);
    else if (stop == STOP_TOO_LONG)
        ok = pass_long_row(chunk, batch, piece, row);
    else if (index->end < index->text.len)
        ok =
            pass_stray_quote(chunk, batch, str_after(index->text, index->end), line_of(piece, row));
    chunk->more = chunk->state;
    return ok;
}

const struct format format_csv = {
    "csv", "csv psv", SHAPE_TABLE, HEAD_BYTES, csv_sniff, csv_frame, read_csv,
};

const struct format format_tsv = {
    "tsv", "tsv tab", SHAPE_TABLE, HEAD_BYTES, csv_sniff, csv_frame, read_csv,
};

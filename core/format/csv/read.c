/* Reading the rows of CSV and TSV: blank rows are skipped, and malformed ones are reported. */
#include "format/csv/csv.h"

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
    size_t rows = index->fields.rows;
    uint32_t *offsets = ARENA_ARRAY(batch->arena, uint32_t, rows + 1), passed = 0;
    uint32_t *inner = ARENA_ARRAY(batch->arena, uint32_t, index->inner_count + 65);

    if (!offsets || !inner)
        return NULL;
    inner[batch->simd->offsets(index->inner_lines, bitmap_words(index->text.len), inner)] =
        UINT32_MAX;
    for (uint32_t row = 0; row <= rows; row++) {
        while (inner[passed] < ends[starts[row]] + 1)
            passed++;
        offsets[row] = row + passed;
    }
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

/* TSV is literal: only a line that could be no row of the table is passed over. */
static inline bool is_empty_row(const struct csv_index *index, size_t row)
{
    const struct layout *layout = index->layout;
    struct str text = csv_row_text(index, row);

    if (!layout->quoted && (layout->width == 1 || csv_row_width(index, row) > 1))
        return false;
    return is_bare(text, layout->separator);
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
    const uint32_t *before = fields->ends - 1;
    unsigned char separator = (unsigned char)index->layout->separator;
    size_t doubtful = 0;

    if (!fields->width || fields->width != index->layout->width ||
        (index->has_junk && index->inner_lines))
        return false;
    for (size_t row = 0; row < fields->rows; row++, before += fields->width) {
        unsigned char first = (unsigned char)fields->text[(uint32_t)(*before + 1)];

        doubtful += (first <= ' ') | (first == separator);
    }
    return !doubtful;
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
        arena_printf(batch->arena, "the row has %zu fields, but %s %zu",
                     csv_row_width(piece->index, row),
                     layout->headless ? "the first rows have" : "the header has", layout->width)
            .bytes;
    return chunk->problem;
}

static bool read_csv(struct chunk *chunk, struct batch *batch)
{
    if (!chunk->state && !start_piece(chunk, batch, chunk->rest, chunk->line))
        return false;

    struct piece *piece = chunk->state;
    const struct csv_index *index = piece->index;
    uint32_t *selection = piece->selection + piece->next;
    size_t rows = index->fields.rows, row = piece->next, count = 0;

    if (!row && is_regular(index))
        row = count = rows;
    for (; row < rows && !is_too_long(index, row) && !is_misquoted(piece, row); row++) {
        selection[count] = (uint32_t)row;
        count += !is_empty_row(index, row);
    }
    piece->next = row + 1;
    if (!give_rows(piece, selection, count, batch))
        return false;
    if (row == rows)
        chunk->state = piece->outer;

    bool ok = true;

    if (row < rows && is_misquoted(piece, row))
        ok = pass_stray_quote(chunk, batch, csv_row_text(index, row), line_of(piece, row));
    else if (row < rows)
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
    "tsv", "tsv tab", SHAPE_TABLE, HEAD_BYTES, csv_sniff, .read = read_csv,
};

/*
 * Columns that are told by where they stand. `fixed` is given their widths. `aligned` learns them
 * from the gaps in the header, and cuts at spaces a row that a wide value has pushed out of line.
 * Places count characters.
 */
#include "base/limits.h"
#include "batch/coerce.h"
#include "format/reader.h"

#include <stdlib.h>

enum { SAMPLE_ROWS = 1000 };

static struct str take_line(struct str *text)
{
    struct str line = { text->bytes, first_line(*text) };

    *text = str_after(*text, line.len);
    while (line.len && is_space(line.bytes[line.len - 1]))
        line.len--;
    return line;
}

static struct str take_characters(struct str *text, size_t count)
{
    struct str taken = { text->bytes, 0 };

    for (; count && taken.len < text->len; count--)
        do
            taken.len++;
        while (taken.len < text->len && (text->bytes[taken.len] & 0xc0) == 0x80);
    *text = str_after(*text, taken.len);
    return taken;
}

/* Cutting rows. Each way gives false where the row does not suit it. */

static bool cut_fixed(const struct layout *layout, struct str line, struct str *cells)
{
    for (size_t i = 0; i < layout->width; i++)
        cells[i] = str_trim(take_characters(&line, layout->widths[i]));
    return !line.len;
}

static bool cut_at_gaps(const struct layout *layout, struct str line, struct str *cells)
{
    bool blank = false, crowded = false;

    for (size_t i = 0; i + 1 < layout->width; i++) {
        cells[i] = str_trim(take_characters(&line, layout->widths[i]));
        if (line.len && !is_space(line.bytes[0]))
            return false;
        blank |= !cells[i].len;
        crowded |= memmem(cells[i].bytes, cells[i].len, "  ", 2) ||
                   memchr(cells[i].bytes, '\t', cells[i].len);
    }
    cells[layout->width - 1] = str_trim(line);
    return !crowded || (!blank && cells[layout->width - 1].len);
}

/* Cut at runs of at least so many spaces, for which a tab will do. */
static bool cut_at_spaces(size_t width, size_t spaces, struct str line, struct str *cells)
{
    for (size_t i = 0; i + 1 < width; i++) {
        size_t len = 0;

        line = str_trim(line);
        while (len < line.len && line.bytes[len] != '\t' &&
               !(is_space(line.bytes[len]) && is_space(line.bytes[len + spaces - 1])))
            len++;
        cells[i] = (struct str){ line.bytes, len };
        line = str_after(line, len);
    }
    cells[width - 1] = str_trim(line);
    return cells[width - 1].len;
}

static bool cut_row(const struct layout *layout, struct str line, struct str *cells)
{
    if (layout->format == &format_fixed)
        return cut_fixed(layout, line, cells);
    return cut_at_gaps(layout, line, cells) || cut_at_spaces(layout->width, 2, line, cells) ||
           cut_at_spaces(layout->width, 1, line, cells);
}

/* Cut up to `most` lines into cells, a column after a column, and stop before a bad one. */
static bool cut_rows(const struct layout *layout, struct str *text, size_t most,
                     struct batch *batch)
{
    struct value *values = ARENA_ARRAY(batch->arena, struct value, most * layout->width);
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, layout->width);
    struct str *cells = ARENA_ARRAY(batch->arena, struct str, layout->width);
    uint32_t *offsets = ARENA_ARRAY(batch->arena, uint32_t, most);
    size_t count = 0;

    if (!values || !columns || !cells || !offsets)
        return false;
    for (uint32_t nth = 0; nth < most && text->len; nth++) {
        struct str rest = *text, line = take_line(&rest);

        if (line.len && layout->width && !cut_row(layout, line, cells))
            break;
        *text = rest;
        for (size_t i = 0; line.len && i < layout->width; i++) {
            values[i * most + count] = value_cell(cells[i]);
            values[i * most + count].flags = layout->types[i].flags;
        }
        offsets[count] = nth;
        count += line.len && layout->width;
    }
    for (size_t i = 0; i < layout->width; i++)
        columns[i].values = values + i * most;
    batch_set_columns(batch, columns, layout->width, count);
    batch->origin.line_offsets = offsets;
    return true;
}

static bool read_rows(struct chunk *chunk, struct batch *batch)
{
    struct str rest = chunk->rest;
    size_t lines = 0;

    for (struct str ahead = rest; ahead.len && lines < SAMPLE_ROWS; lines++)
        take_line(&ahead);
    if (!cut_rows(chunk->layout, &rest, lines, batch))
        return false;
    batch->origin.line = chunk->line;

    uint64_t end = chunk->line + lines;

    chunk_pass(chunk, batch->simd, chunk->rest.len - rest.len);
    if (rest.len && chunk->line < end)
        chunk_pass_bad(chunk, batch->simd, first_line(rest),
                       chunk->layout->format == &format_fixed
                           ? "the line is longer than the widths add up to"
                           : "the line does not line up with the header");
    return true;
}

/* Learning the layout */

/* The first line that is not empty. A rule of dashes below it goes with it. */
static struct str take_header(struct layout *layout, struct str *text)
{
    struct str header = { text->bytes, 0 };

    for (; text->len && !header.len; layout->prefix_lines++)
        header = take_line(text);

    struct str rest = *text, rule = str_trim(take_line(&rest));

    if ((str_starts_with(rule, STR("--")) || str_starts_with(rule, STR("=="))) &&
        strspn(rule.bytes, "-=+ ") >= rule.len) {
        *text = rest;
        layout->prefix_lines++;
    }
    return header;
}

/* Once the widths are known: the names, and the types that the first rows show. */
static bool settle(struct layout *layout, const struct head *head, struct str header,
                   struct str rows, const struct read_options *options, struct error *err)
{
    struct batch batch = { head->arena, head->simd };

    if (options->separator || options->has_footer_rows)
        return error_spell(err, NO_SPAN, "--sep and --footer are only for CSV and TSV");
    if (memchr(header.bytes, '\033', header.len) ||
        memmem(header.bytes, header.len, "\u00a0\u00a0", 4))
        return error_failed(err,
                            "the header of %s has colour codes or non-breaking spaces, which hide "
                            "where its columns are",
                            layout->path);
    layout->names = ARENA_ARRAY(head->arena, struct str, layout->width);
    layout->types = ARENA_ZEROS(head->arena, struct column_type, layout->width);
    if (!layout->names || !layout->types)
        return error_memory(err);
    if (!cut_row(layout, header, layout->names))
        return error_failed(err, "the header of %s is longer than the widths add up to",
                            layout->path);
    for (size_t i = 0; i < layout->width; i++) {
        layout->types[i].flags = (uint16_t)options->decimal;
        if (options->no_header || !layout->names[i].len)
            layout->names[i] = column_letters(head->arena, i);
        if (!layout->names[i].bytes)
            return error_memory(err);
    }
    layout->headless = options->no_header;
    if (!names_make_unique(head->arena, layout->names, layout->width) ||
        !cut_rows(layout, &rows, head->simd->count(rows, '\n') + 1, &batch))
        return error_memory(err);
    for (size_t i = 0; i < layout->width; i++)
        column_type_infer(&layout->types[i], batch.columns[i].values, batch.count);
    return true;
}

static struct str head_rows(const struct head *head)
{
    struct str text = { head->text.bytes, head->whole ? head->text.len : whole_lines(head->text) };
    struct str rest = text;

    for (size_t i = 0; i < SAMPLE_ROWS; i++)
        take_line(&rest);
    return str_between(text.bytes, rest.bytes);
}

static bool add_width(struct layout *layout, struct arena *arena, size_t width, struct error *err)
{
    if (layout->width == LIMIT_COLUMNS)
        return error_failed(err, "there are more than %d columns, the limit", LIMIT_COLUMNS);
    layout->widths = arena_grow(arena, layout->widths, layout->width, sizeof width);
    if (!layout->widths)
        return error_memory(err);
    layout->widths[layout->width++] = width;
    return true;
}

static bool sniff_fixed(struct layout *layout, const struct head *head,
                        const struct read_options *options, struct error *err)
{
    struct str rows = head_rows(head);
    struct str header = options->no_header ? STR("") : take_header(layout, &rows);
    char *end;

    if (!str_trim(head->text).len && head->whole)
        return true;
    for (const char *next = options->widths ? options->widths : "";; next = end + 1) {
        size_t width = strtoul(next, &end, 10);

        if (!is_digit(*next) || !width || (*end && *end != ','))
            return error_spell(err, NO_SPAN,
                               "fixed needs the width of each column, as in from fixed 8,6,20");
        if (!add_width(layout, head->arena, width, err))
            return false;
        if (!*end)
            return settle(layout, head, header, rows, options, err);
    }
}

/* For each place in the header: its character's first byte, and how many rows have text there. */
struct ink {
    char *header;
    uint32_t *rows;
    size_t len;
};

static bool measure_ink(struct ink *ink, struct arena *arena, struct str header, struct str rows)
{
    *ink = (struct ink){ ARENA_ZEROS(arena, char, header.len + 1),
                         ARENA_ZEROS(arena, uint32_t, header.len + 1) };
    if (!ink->header || !ink->rows)
        return false;
    while (header.len)
        ink->header[ink->len++] = take_characters(&header, 1).bytes[0];
    while (rows.len) {
        struct str line = take_line(&rows);

        for (size_t at = 0; line.len && at < ink->len; at++)
            ink->rows[at] += !is_space(take_characters(&line, 1).bytes[0]);
    }
    return true;
}

/* Move past the next word of the header, to the gap from *start to *end. False at its end. */
static bool next_gap(const struct ink *ink, size_t *start, size_t *end)
{
    for (*start = *end; *start < ink->len && !is_space(ink->header[*start]);)
        ++*start;
    for (*end = *start; *end < ink->len && is_space(ink->header[*end]);)
        ++*end;
    return *end < ink->len;
}

static size_t clearest(const struct ink *ink, size_t start, size_t end)
{
    size_t best = start;

    for (size_t at = start; at < end; at++)
        best = ink->rows[at] <= ink->rows[best] ? at : best;
    return best;
}

/* Whether no row runs through a wide gap, so that all are in line. */
static bool is_tidy(const struct ink *ink)
{
    for (size_t start, end = 0; next_gap(ink, &start, &end);)
        if (start && end - start > 1 && ink->rows[clearest(ink, start, end)])
            return false;
    return true;
}

/* As in `CONTAINER ID` and `Mounted on`: no row has a value of its own under the second word. */
static bool is_within_name(const struct ink *ink, size_t gap, bool tidy)
{
    const char *word = ink->header + gap + 1;
    uint32_t most = 0;

    for (size_t at = gap + 1; at < ink->len && !is_space(ink->header[at]); at++)
        most = ink->rows[at] > most ? ink->rows[at] : most;
    if (most > ink->rows[gap])
        return false;
    if (tidy && ink->rows[gap])
        return true;
    while (gap && !is_space(ink->header[gap - 1]))
        gap--;
    return *word >= 'a' && *word <= 'z' && ink->header[gap] >= 'A' && ink->header[gap] <= 'Z';
}

/* Where rows have a label before the header's first word, as those of `free` do, its end; else 0.
 */
static size_t label_width(const struct ink *ink, size_t indent)
{
    size_t start = 0;

    while (start < indent && !ink->rows[start])
        start++;
    if (start == indent)
        return 0;

    size_t gap = clearest(ink, start, indent);

    return ink->rows[gap] ? 0 : gap;
}

static bool sniff_aligned(struct layout *layout, const struct head *head,
                          const struct read_options *options, struct error *err)
{
    struct str rows = head_rows(head), rest = rows;
    struct str header = take_header(options->no_header ? &(struct layout){ 0 } : layout, &rest);
    struct ink ink;
    size_t taken = 0;

    if (!header.len)
        return true;
    rows = options->no_header ? rows : rest;
    if (!measure_ink(&ink, head->arena, header, rows))
        return error_memory(err);

    bool tidy = is_tidy(&ink);

    for (size_t start, end = 0; next_gap(&ink, &start, &end);) {
        size_t edge = start ? clearest(&ink, start, end) : label_width(&ink, end);

        if (!edge ||
            (end - start == 1 && ink.header[start] == ' ' && is_within_name(&ink, start, tidy)))
            continue;
        if (!add_width(layout, head->arena, edge - taken, err))
            return false;
        taken = edge;
    }
    return add_width(layout, head->arena, SIZE_MAX, err) &&
           settle(layout, head, header, rows, options, err);
}

const struct format format_aligned = { "aligned",        "", SHAPE_TABLE, HEAD_BYTES, sniff_aligned,
                                       .read = read_rows };
const struct format format_fixed = { "fixed",    "",          SHAPE_TABLE,
                                     HEAD_BYTES, sniff_fixed, .read = read_rows };

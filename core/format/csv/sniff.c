/*
 * The CSV sniffer, which infers a file's layout from its first bytes, in three steps.
 *
 * 1. Dialect. The first rows are parsed with each candidate separator (a trial), and the one
 *    whose rows agree best on a number of fields wins.
 * 2. Header. The likeliest header is the first row of that width that is no emptier than those
 *    after it. Each row above it is classified as a title, to be skipped, or as the true header.
 *    A row that could be either is an error that asks for --skip, so no data is silently lost.
 * 3. Types. The rows below give each column its kind and its decimal mark.
 */
#include "format/csv/body.h"

#include "base/limits.h"
#include "batch/coerce.h"

/* Of separators that fit equally well, the earlier is the less likely to be there by chance. */
#define SEPARATORS "\t;|,"

enum {
    TRIAL_BYTES = 64 << 10, /* on which each separator is tried */
    TRIAL_ROWS = 100,
    TITLE_ROWS = 20,
};

struct trial_row {
    size_t number;                /* in the index */
    size_t width, extent, filled; /* fields: all, up to the last with text, and with text */
    size_t numbers, years;
    bool after_gap; /* an empty row comes before it */
    bool misquoted;
    struct value *cells;
};

/* The first rows that are not empty, by one separator. */
struct trial {
    struct layout layout;
    const struct csv_index *index;
    struct trial_row rows[TRIAL_ROWS];
    size_t count;
    size_t width; /* the commonest, of those above 1 */
    long score;
};

/* Trying separators */

/* Give about `most` bytes of the head, as whole lines that end in a newline. */
static struct str head_lines(const struct head *head, size_t most)
{
    struct str text = head->text;

    if (text.len > most)
        text.len = max_size(whole_lines((struct str){ text.bytes, most }), first_line(text));
    else if (!head->whole)
        text.len = whole_lines(text);
    if (str_ends_with(text, STR("\n")))
        return text;

    char *copy = (char *)arena_str(head->arena, text).bytes;

    if (copy)
        copy[text.len] = '\n';
    return (struct str){ copy, text.len + 1 };
}

static bool read_row(const struct csv_index *index, size_t number, struct arena *arena,
                     struct trial_row *row)
{
    uint32_t pick = (uint32_t)number;

    *row = (struct trial_row){ number, csv_row_width(index, number) };
    if (!(row->cells = ARENA_ARRAY(arena, struct value, row->width)))
        return false;
    for (uint32_t i = 0; i < row->width; i++) {
        if (!index->fields.reader.read(&index->fields.reader, i, &pick, 1, &row->cells[i], arena))
            return false;

        struct str cell = str_trim(value_str(row->cells[i]));

        row->cells[i] = value_cell(cell);
        row->extent = cell.len ? i + 1 : row->extent;
        row->filled += cell.len > 0;
        if (looks_numeric(cell)) {
            row->numbers++;
            row->years += cell.len >= 4 && (cell.bytes[0] == '1' || cell.bytes[0] == '2');
        }
        row->misquoted |= index->odd_quotes && cell.len && cell.bytes[0] == '"' &&
                          cell.bytes >= index->text.bytes &&
                          cell.bytes < index->text.bytes + index->text.len;
    }
    return true;
}

static size_t commonest_width(const struct trial *trial)
{
    size_t best = 1, most = 0;

    for (size_t i = 0; i < trial->count; i++) {
        size_t width = trial->rows[i].width, count = 0;

        for (size_t j = i; width > 1 && width != best && j < trial->count; j++)
            count += trial->rows[j].width == width;
        if (count > most) {
            best = width;
            most = count;
        }
    }
    return best;
}

static long row_score(const struct trial *trial, const struct trial_row *row)
{
    if (row->misquoted || row->width == 1)
        return -4;
    return row->width == trial->width ? 4 : 1;
}

/* Score a trial by how well its rows agree with the commonest width, from the first that has it. */
static long score_of(const struct trial *trial)
{
    long score = 0;
    size_t first = 0;

    while (first < trial->count && trial->rows[first].width < trial->width)
        first++;
    if (trial->width == 1 || first > TITLE_ROWS || (first && first + 1 == trial->count))
        return 0;
    for (const struct trial_row *row = trial->rows + first; row < trial->rows + trial->count; row++)
        score += row_score(trial, row);
    if (first)
        return score;
    /* A separator that already fits the first row wins ties, and is never ruled out by later rows.
     */
    return score > 0 ? score + 1 : !trial->rows[0].misquoted;
}

/* Parse the first rows of text by the trial's layout, and score them. */
static bool trial_run(struct trial *trial, const struct head *head, struct str text)
{
    bool gap = false;

    if (!(trial->index = csv_index(head->arena, head->simd, text, &trial->layout)))
        return false;
    trial->count = 0;
    for (size_t i = 0; i < trial->index->fields.rows && trial->count < TRIAL_ROWS; i++) {
        struct trial_row *row = &trial->rows[trial->count];

        if (!read_row(trial->index, i, head->arena, row))
            return false;
        row->after_gap = gap;
        gap = !row->filled;
        trial->count += !gap;
    }
    trial->width = commonest_width(trial);
    trial->score = score_of(trial);
    return true;
}

/* Give the trial of the separator that fits best, or of the last if none does. NULL without memory.
 */
static struct trial *trial_best(const struct head *head, const char *separators,
                                struct layout dialect)
{
    struct str text = head_lines(head, TRIAL_BYTES);
    struct trial *best = NULL;

    for (const char *p = separators; text.bytes && *p; p++) {
        if (p[1] && !memchr(text.bytes, *p, text.len))
            continue;

        struct trial *trial = ARENA_ARRAY(head->arena, struct trial, 1);

        if (!trial)
            return NULL;
        trial->layout = (struct layout){ .separator = *p,
                                         .quoted = dialect.quoted,
                                         .backslashes = dialect.backslashes };
        if (!trial_run(trial, head, text))
            return NULL;
        if (!best || trial->score > best->score || best->score <= 0)
            best = trial;
    }
    return best;
}

static bool is_convincing(const struct trial *trial)
{
    return trial && trial->score >= 8 && trial->score >= 3 * (long)trial->count - 6;
}

const struct format *delimited_format_of(const struct head *head)
{
    if (is_convincing(trial_best(head, "\t", (struct layout){ 0 })))
        return &format_tsv;
    return is_convincing(trial_best(head, SEPARATORS, (struct layout){ .quoted = true }))
               ? &format_csv
               : NULL;
}

/* Whether a space follows every separator of a row. */
static bool trial_is_padded(const struct trial *trial, const struct trial_row *row)
{
    const struct field_index *fields = &trial->index->fields;

    for (size_t i = 0; i + 1 < row->width; i++)
        if (fields->text[fields->ends[fields->starts[row->number] + i] + 1] != ' ')
            return false;
    return row->width > 1;
}

/* Titles */

static bool could_be_header(const struct trial_row *row)
{
    return row->numbers == row->years && !looks_numeric(value_str(row->cells[0]));
}

/* Whether some column has a word in this row and a number in the next. */
static bool heads_numbers(const struct trial *trial, const struct trial_row *row)
{
    for (size_t i = 0;
         row + 1 < trial->rows + trial->count && i < min_size(row->width, row[1].width); i++)
        if (row->cells[i].len && !looks_numeric(value_str(row->cells[i])) &&
            looks_numeric(value_str(row[1].cells[i])))
            return true;
    return false;
}

static bool is_comment(const struct trial_row *row)
{
    return str_starts_with(value_str(row->cells[0]), STR("#"));
}

/* A comment with the right number of commas can still be told apart by the spaces after them. */
static bool is_shaped_like(const struct trial *trial, const struct trial_row *row,
                           const struct trial_row *other)
{
    return row->width == other->width && row->filled >= other->filled &&
           (!trial_is_padded(trial, row) || trial_is_padded(trial, other));
}

enum verdict { IS_HEADER, IS_TITLE, IS_EITHER };

/* Decide whether a row is a title or the header. `below` is the header if the row is a title. */
static enum verdict classify_row(const struct trial *trial, const struct trial_row *row,
                                 const struct trial_row *below)
{
    struct str first = value_str(row->cells[0]);
    bool apart = below->after_gap, fits = row->width >= below->width;
    bool named = could_be_header(below), typed = named && heads_numbers(trial, below);

    if (is_comment(row) && typed && !apart && is_shaped_like(trial, row, below))
        return IS_EITHER;
    if (is_comment(row) && (!fits || typed))
        return IS_TITLE;
    if (row->filled > 1 && !apart && (!named || row->extent >= below->extent))
        return IS_HEADER;
    if (fits && !typed && !(named && row->filled == 1 && first.len))
        return IS_HEADER;
    if (apart && named)
        return IS_TITLE;
    if (row->width > below->width && row->filled > 1)
        return IS_HEADER;
    if (row->filled > 1 || !named)
        return IS_EITHER;
    if (typed)
        return IS_TITLE;
    if (trial_is_padded(trial, below)) /* Full name, above Smith, Ann */
        return IS_EITHER;
    return memchr(first.bytes, ' ', first.len) || below->filled > 2 ? IS_TITLE : IS_EITHER;
}

static size_t line_of(const struct trial *trial, const struct simd *simd, size_t row)
{
    const struct csv_index *index = trial->index;
    const char *start =
        row < index->fields.rows ? csv_row_text(index, row).bytes : index->text.bytes + index->end;

    return simd->count(str_between(index->text.bytes, start), '\n');
}

/* The first row that is as wide as most, and no emptier than the rows after it. */
static const struct trial_row *likeliest_header(const struct trial *trial)
{
    const struct trial_row *end = trial->rows + min_size(trial->count, TITLE_ROWS + 1);

    for (const struct trial_row *row = trial->rows; row < end; row++) {
        bool outdone =
            is_comment(row) && row + 1 < end &&
            (is_comment(row + 1) || (could_be_header(row + 1) && heads_numbers(trial, row + 1)));

        for (const struct trial_row *later = row + 1; later < end && !outdone; later++)
            outdone = later->width == trial->width && later->extent > row->extent &&
                      (row->filled == 1 || later->after_gap || later == row + 1) &&
                      could_be_header(later);
        if (row->width == trial->width && !outdone)
            return row;
    }
    return trial->rows;
}

/* Whether the rows above the likeliest header are a table of their own, and so no titles. */
static bool has_table_above(const struct trial *trial, const struct trial_row *below)
{
    const struct trial_row *header = trial->rows, *row = header + 1;

    if (header->filled < 2 || is_comment(header) || !could_be_header(header) ||
        !heads_numbers(trial, header))
        return false;
    while (row < below && !row->after_gap && row->extent == header->extent && row->numbers &&
           !str_ends_with(value_str(row->cells[0]), STR(":")))
        row++;
    return row - header > 2 && row <= below && row->after_gap;
}

static bool find_header(const struct trial *trial, struct layout *layout, const struct head *head,
                        const struct trial_row **header, struct error *err)
{
    const struct trial_row *below = trial->score > 0 ? likeliest_header(trial) : trial->rows;

    if (below > trial->rows && has_table_above(trial, below))
        below = trial->rows;
    for (const struct trial_row *row = trial->rows; row < below; row++) {
        enum verdict verdict = classify_row(trial, row, below);
        uint64_t line = layout->prefix_lines + line_of(trial, head->simd, row->number) + 1;

        /* Its closing fence would be read as a row. */
        if (str_starts_with(value_str(row->cells[0]), STR("```")))
            return error_failed(err, "%s, line %llu opens a Markdown code fence", layout->path,
                                0ULL + line) ||
                   error_hint(err, "remove that line, and the one that closes it");
        if (verdict == IS_EITHER) {
            (void)error_failed(err, "%s, line %llu could be a title or the header, as %s",
                               layout->path, 0ULL + line,
                               is_comment(row) ? "it starts with # but has a name for each column"
                                               : "the rows below have more fields");
            return error_hint(err, "if it is a title, add --skip %llu; if the header, --skip %llu",
                              0ULL + layout->prefix_lines +
                                  line_of(trial, head->simd, below->number),
                              line - 1ULL);
        }
        if (verdict == IS_HEADER)
            below = row;
    }
    layout->titles = (uint64_t)(below - trial->rows);
    *header = below;
    return true;
}

/* Names */

static bool has_marker(const struct trial_row *row)
{
    for (size_t i = 0; i < row->width; i++)
        if (str_is(value_str(row->cells[i]), "NA"))
            return true;
    return false;
}

static bool starts_with_quote(const struct trial *trial, const struct trial_row *row)
{
    return trial->layout.quoted && *csv_row_text(trial->index, row->number).bytes == '"';
}

/*
 * R writes a name for each row, and none for their column. Those names all differ, and are quoted
 * unless tabs part the fields: with commas, a field too many is more likely a stray one.
 */
static bool has_row_names(const struct trial *trial)
{
    const struct trial_row *header = trial->rows, *end = header + trial->count;
    bool quoted = trial->count > 1 && starts_with_quote(trial, header) &&
                  starts_with_quote(trial, header + 1);
    bool last_is_filled = false;

    if (!quoted && (trial->layout.separator != '\t' || trial->count < 3 || header->width < 2))
        return false;
    if (header->filled < header->width || (header->width < 2 && !header[1].numbers) ||
        is_comment(header) || header[1].after_gap ||
        (could_be_header(header + 1) && heads_numbers(trial, header + 1) &&
         !has_marker(header + 1)))
        return false;
    for (const struct trial_row *row = header + 1; row < end; row++) {
        if (row->width != header->width + 1 || !row->cells[0].len)
            return false;
        for (const struct trial_row *above = header + 1; above < row; above++)
            if (str_equal(value_str(above->cells[0]), value_str(row->cells[0])))
                return false;
        last_is_filled |= row->extent == row->width;
    }
    return last_is_filled;
}

static bool name_columns(struct layout *layout, const struct trial *trial,
                         const struct trial_row *header, size_t unnamed, struct arena *arena)
{
    const struct trial_row *first = header ? header : trial->rows;

    /* Columns at the end that have neither a name nor a value are only trailing separators. */
    for (const struct trial_row *row = first; row < trial->rows + trial->count; row++)
        layout->width = max_size(layout->width, layout->quoted ? row->extent : row->width);
    if (header)
        layout->width = min_size(layout->width, unnamed + header->width);
    if (!(layout->names = ARENA_ARRAY(arena, struct str, layout->width)))
        return false;
    for (size_t i = 0; i < layout->width; i++) {
        struct str name = header && i >= unnamed ? value_str(header->cells[i - unnamed]) : STR("");

        if (layout->quoted && name.len > 1 && name.bytes[0] == '"' &&
            name.bytes[name.len - 1] == '"' && trial->index->text.bytes < name.bytes &&
            name.bytes[-1] == ' ')
            name = (struct str){ name.bytes + 1, name.len - 2 };
        layout->names[i] = name.len ? arena_str(arena, name) : column_letters(arena, i);
        if (!layout->names[i].bytes)
            return false;
    }
    return names_make_unique(arena, layout->names, layout->width);
}

/* Types */

/* Infer the type of each column; or, given a mark, again of each that showed none. */
static bool infer_types(struct layout *layout, const struct csv_index *index, struct arena *arena,
                        unsigned mark)
{
    const struct column_reader *reader = &index->fields.reader;
    struct value *cells = ARENA_ARRAY(arena, struct value, index->fields.rows);

    for (uint32_t field = 0; cells && field < layout->width; field++) {
        struct column_type *type = &layout->types[field];

        if (mark && type->flags & VALUE_DECIMAL_MARK)
            continue;
        type->flags |= mark;
        if (!reader->read(reader, field, NULL, index->fields.rows, cells, arena))
            return false;
        column_type_infer(type, cells, index->fields.rows);
    }
    return cells;
}

/* A column that shows no decimal mark borrows that of most others, if the file is parted by `;`. */
static bool sniff_types(struct layout *layout, const struct head *head, struct str rows)
{
    const struct csv_index *index = csv_index(head->arena, head->simd, rows, layout);
    size_t points = 0, commas = 0;

    if (!index || !infer_types(layout, index, head->arena, 0))
        return false;
    for (size_t field = 0; field < layout->width; field++) {
        points += (layout->types[field].flags & VALUE_DECIMAL_POINT) != 0;
        commas += (layout->types[field].flags & VALUE_DECIMAL_COMMA) != 0;
    }
    return layout->separator != ';' || commas == points ||
           infer_types(layout, index, head->arena,
                       commas > points ? VALUE_DECIMAL_COMMA : VALUE_DECIMAL_POINT);
}

static bool find_types(struct layout *layout, const struct head *head, size_t start, unsigned flags)
{
    if (!(layout->types = ARENA_ZEROS(head->arena, struct column_type, layout->width)))
        return false;
    for (size_t field = 0; field < layout->width; field++)
        layout->types[field].flags = (uint16_t)flags;

    struct str text = head_lines(head, HEAD_BYTES);

    return text.bytes && (start >= text.len || sniff_types(layout, head, str_after(text, start)));
}

/* A first line such as sep=; is how a file tells a spreadsheet its separator. */
static char stated_separator(struct layout *layout, struct head *head)
{
    struct str line = { head->text.bytes, first_line(head->text) };

    if (!str_starts_with(line, STR("sep=")) || line.len < 6 || str_trim(str_after(line, 5)).len ||
        strchr("\"\r\n", line.bytes[4]))
        return 0;
    head->text = str_after(head->text, line.len);
    layout->prefix_lines++;
    return line.bytes[4];
}

/* Whether a .tsv has no tab, and is plainly a table by some other separator. */
static bool is_misnamed_csv(const struct layout *layout, const struct head *head)
{
    if (layout->format != &format_tsv || memchr(head->text.bytes, '\t', head->text.len))
        return false;

    const struct trial *trial = trial_best(head, SEPARATORS, (struct layout){ .quoted = true });

    return is_convincing(trial) && trial->rows->width == trial->width &&
           !trial_is_padded(trial, trial->rows);
}

static bool sniff_escapes(struct layout *layout, const struct head *head,
                          const struct read_options *options, const char *separators)
{
    struct str text = head_lines(head, HEAD_BYTES);

    if (!text.bytes || options->is_literal)
        return text.bytes;
    if (layout->quoted)
        return csv_sniff_escapes(layout, head, text, separators);
    layout->separator = *separators;
    return tsv_sniff_escapes(layout, head, text, !options->no_header);
}

static struct trial *choose_dialect(struct layout *layout, struct head *head,
                                    const struct read_options *options)
{
    char only[2] = { options->separator };

    if (!options->format && !only[0] && is_misnamed_csv(layout, head))
        layout->format = &format_csv;
    layout->quoted = layout->format == &format_csv;
    if (!only[0])
        only[0] = layout->quoted ? stated_separator(layout, head) : '\t';

    const char *separators = only[0] ? only : SEPARATORS;

    if (!sniff_escapes(layout, head, options, separators))
        return NULL;

    struct trial *trial = trial_best(head, separators, *layout);

    /* One column of numbers, whose commas the user has said are decimal marks. */
    if (trial && !only[0] && options->decimal == VALUE_DECIMAL_COMMA && trial->count &&
        trial->layout.separator == ',' && trial->rows->width == 1 && trial->width == 2 &&
        trial->rows[1].numbers == trial->rows[1].width)
        trial = trial_best(head, ";", *layout);
    if (trial)
        layout->separator = trial->layout.separator;
    return trial;
}

/* Whether the header and the rows after it all have a space after each separator. */
static bool sniff_padding(struct trial *trial, const struct head *head,
                          const struct trial_row *header, bool *padded)
{
    struct str text = trial->index->text;

    *padded = header && trial->layout.quoted && trial_is_padded(trial, header) &&
              trial->layout.separator != ' ';
    trial->layout.padded = *padded;
    return !*padded || trial_run(trial, head, text);
}

static bool error_unclosed(const struct layout *layout, const struct trial *trial,
                           const struct simd *simd, struct error *err)
{
    return error_failed(err, "%s, line %llu: a quote is not closed", layout->path,
                        1ULL + layout->prefix_lines + line_of(trial, simd, SIZE_MAX));
}

/* Learn what the rows from `start` on are like, and make the head just those that are data. */
static bool keep_only_data(struct layout *layout, struct head *head, size_t start)
{
    struct str text = head_lines(head, HEAD_BYTES);

    if (!text.bytes)
        return false;
    head->text = str_after(text, min_size(start, text.len));
    if (!head->text.len || !layout->width)
        return true;

    struct arena *arena = head->arena;
    const struct csv_index *rows = csv_index(arena, head->simd, head->text, layout);

    if (!rows)
        return false;
    csv_learn_body(layout, rows);
    layout->body.head_lines = layout->prefix_lines + head->simd->count(head->text, '\n');
    head->text = csv_data_text(rows, head->whole, arena);
    return head->text.bytes;
}

/* Add any row of units to the text above the data, which ends with the header. */
static void pass_units(struct layout *layout, const struct trial *trial, const struct simd *simd,
                       size_t row, struct str *above)
{
    if (row >= trial->index->fields.rows || !csv_row_is_units(trial->index, row))
        return;

    struct str text = csv_row_text(trial->index, row);

    if (str_equal(str_trim(text), layout->body.header))
        return;
    layout->units_line = layout->prefix_lines + simd->count(*above, '\n') + 1;
    above->len += text.len;
}

bool csv_sniff(struct layout *layout, const struct head *whole_head,
               const struct read_options *options, struct error *err)
{
    struct head head = *whole_head;

    if (head.text.len > HEAD_BYTES / 2 && !head.whole && first_line(head.text) == head.text.len)
        return error_failed(err, "the first line of %s passes the limit of 1 MB for a header",
                            layout->path);

    struct trial *trial = choose_dialect(layout, &head, options);

    if (!trial)
        return error_memory(err);

    const struct trial_row *header = trial->count && !options->no_header ? trial->rows : NULL;

    if (!trial->count && trial->index->end < trial->index->text.len)
        return error_unclosed(layout, trial, head.simd, err);

    bool row_names = header && !options->is_literal && has_row_names(trial);

    if (header && !row_names && !options->header_is_first &&
        !find_header(trial, layout, &head, &header, err))
        return false;
    layout->headless = !header;
    if (!sniff_padding(trial, &head, header, &layout->padded))
        return error_memory(err);
    if (header && header >= trial->rows + trial->count) /* a quote after a space has swallowed it */
        return error_unclosed(layout, trial, head.simd, err);
    if (!name_columns(layout, trial, header, row_names, head.arena))
        return error_memory(err);
    if (layout->width > LIMIT_COLUMNS)
        return error_failed(err, "%s has more than %d columns, the limit", layout->path,
                            LIMIT_COLUMNS);

    struct str above = { trial->index->text.bytes, 0 };

    layout->body = (struct body){ .is_literal = options->is_literal,
                                  .has_footer_rows = options->has_footer_rows,
                                  .footer_rows = options->footer_rows };
    if (header) {
        struct str text = csv_row_text(trial->index, header->number);

        above = str_between(above.bytes, text.bytes + text.len);
        if (!options->is_literal)
            layout->body.header = str_trim(text);
        if (options->omits_units)
            pass_units(layout, trial, head.simd, header->number + 1, &above);
    }
    layout->prefix_lines += head.simd->count(above, '\n');
    if (!keep_only_data(layout, &head, above.len))
        return error_memory(err);
    return find_types(layout, &head, 0, options->decimal | options->dates) || error_memory(err);
}

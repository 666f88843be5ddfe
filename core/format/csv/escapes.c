/*
 * How a file protects the separators in its fields, where that is not the usual way of its format:
 * TSV in a spreadsheet's quotes, TSV with a database's backslashes, and CSV with \" in quotes.
 * Each is taken only where the head of the file shows it, and reads better for it.
 */
#include "format/csv/csv.h"

/* Most text has no backslash at all, which memchr finds far sooner than memmem would. */
static bool has_escaped_quote(struct str text)
{
    const char *first = memchr(text.bytes, '\\', text.len);

    return first && memmem(first, (size_t)(text.bytes + text.len - first), "\\\"", 2);
}

/* How many rows differ in width from the row before. Titles and footers add little to that. */
static size_t width_changes(const struct csv_index *index)
{
    size_t changes = 0;

    for (size_t row = 1; row < index->fields.rows; row++)
        changes += csv_row_width(index, row) != csv_row_width(index, row - 1);
    return changes;
}

/* Where the head is only part of the file, it may end within quotes. */
static bool quotes_are_sound(const struct csv_index *index, bool whole)
{
    return !index->has_junk && index->fields.rows && (index->end == index->text.len || !whole);
}

static bool has_quoted_header(const struct csv_index *literal)
{
    const struct field_index *fields = &literal->fields;
    size_t row = 0;

    while (row + 1 < fields->rows && csv_row_width(literal, row) == 1 && fields->width != 1)
        row++;
    for (size_t i = fields->starts[row]; i < fields->starts[row + 1]; i++) {
        struct str name = str_trim(field_index_span(fields, i, i));

        if (name.len > 1 && name.bytes[0] == '"' && str_ends_with(name, STR("\"")))
            return true;
    }
    return false;
}

static bool has_null_field(struct str text)
{
    const char *end = text.bytes + text.len;

    for (const char *p = text.bytes; (p = memmem(p, (size_t)(end - p), "\\N", 2)); p++)
        if ((p == text.bytes || p[-1] == '\t' || p[-1] == '\n') &&
            (p[2] == '\t' || p[2] == '\n' || p[2] == '\r'))
            return true;
    return false;
}

/* Whether the escapes hide some separators, and the rows are the more even for it. */
static bool reads_better(const struct csv_index *escaped, const struct csv_index *literal)
{
    return escaped->fields.starts[escaped->fields.rows] <
               literal->fields.starts[literal->fields.rows] &&
           width_changes(escaped) < width_changes(literal);
}

static const struct csv_index *index_as(struct layout dialect, const struct head *head,
                                        struct str text)
{
    struct layout *layout = ARENA_NEW(head->arena, struct layout);

    if (!layout)
        return NULL;
    *layout = dialect;
    return csv_index(head->arena, head->simd, text, layout);
}

bool tsv_sniff_escapes(struct layout *layout, const struct head *head, struct str text,
                       bool has_header)
{
    bool quotes = memchr(text.bytes, '"', text.len), slashes = memchr(text.bytes, '\\', text.len);

    if (!quotes && !slashes)
        return true;

    struct layout plain = { .separator = layout->separator }, quoted = plain, escaped = plain;

    quoted.quoted = escaped.backslashes = true;

    const struct csv_index *literal = index_as(plain, head, text);
    const struct csv_index *in_quotes = quotes ? index_as(quoted, head, text) : literal;
    const struct csv_index *in_escapes = slashes ? index_as(escaped, head, text) : literal;

    if (!literal || !in_quotes || !in_escapes)
        return false;
    layout->quoted =
        quotes && quotes_are_sound(in_quotes, head->whole) &&
        ((has_header && has_quoted_header(literal)) || reads_better(in_quotes, literal));
    layout->backslashes =
        !layout->quoted && slashes &&
        (reads_better(in_escapes, literal) ||
         (has_null_field(text) && width_changes(in_escapes) <= width_changes(literal)));
    return true;
}

bool csv_sniff_escapes(struct layout *layout, const struct head *head, struct str text,
                       const char *separators)
{
    if (!has_escaped_quote(text))
        return true;
    for (const char *p = separators; *p && !layout->backslashes; p++) {
        struct layout usual = { .separator = *p, .quoted = true }, escaped = usual;

        escaped.backslashes = true;

        const struct csv_index *doubled = index_as(usual, head, text);
        const struct csv_index *slashed = index_as(escaped, head, text);

        if (!doubled || !slashed)
            return false;
        layout->backslashes =
            !quotes_are_sound(doubled, head->whole) && quotes_are_sound(slashed, head->whole);
    }
    return true;
}

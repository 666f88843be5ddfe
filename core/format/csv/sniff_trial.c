#include "format/csv/sniff_trial.h"

struct str head_lines(const struct head *head, size_t most)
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

bool looks_numeric(struct str cell)
{
    cell = str_after(cell, cell.len && cell.bytes[0] < '0' && strchr("+-.$", cell.bytes[0]));
    if (!cell.len || !is_digit(cell.bytes[0]))
        return false;
    for (size_t i = 0; i < cell.len; i++)
        if (is_letter(cell.bytes[i]) && !strchr("eETZ", cell.bytes[i]))
            return false;
    return true;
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

/* From the first row of the common width on, how well do the rows agree with it? */
static long score_of(const struct trial *trial)
{
    long score = 0;
    size_t first = 0;

    while (first < trial->count && trial->rows[first].width < trial->width)
        first++;
    if (trial->width == 1 || first > TITLE_ROWS || (first && first + 1 == trial->count))
        return 0;
    for (const struct trial_row *row = trial->rows + first; row < trial->rows + trial->count; row++)
        score += row->misquoted || row->width == 1 ? -4 : row->width == trial->width ? 4 : 1;
    return first ? score : score > 0 ? score + 1 : !trial->rows[0].misquoted;
}

bool trial_run(struct trial *trial, const struct head *head, struct str text)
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

struct trial *trial_best(const struct head *head, const char *separators, bool quoted)
{
    struct str text = head_lines(head, TRIAL_BYTES);
    struct trial *best = NULL;

    for (const char *p = separators; text.bytes && *p; p++) {
        if (p[1] && !memchr(text.bytes, *p, text.len))
            continue;

        struct trial *trial = ARENA_ARRAY(head->arena, struct trial, 1);

        if (!trial)
            return NULL;
        trial->layout = (struct layout){ .separator = *p, .quoted = quoted };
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
    if (is_convincing(trial_best(head, "\t", false)))
        return &format_tsv;
    return is_convincing(trial_best(head, SEPARATORS, true)) ? &format_csv : NULL;
}

bool trial_is_padded(const struct trial *trial, const struct trial_row *row)
{
    const struct field_index *fields = &trial->index->fields;

    for (size_t i = 0; i + 1 < row->width; i++)
        if (fields->text[fields->ends[fields->starts[row->number] + i] + 1] != ' ')
            return false;
    return row->width > 1;
}

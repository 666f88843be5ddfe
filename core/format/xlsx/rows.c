/*
 * A sheet's rows, as delimited text.
 *
 * Nearly every writer spells a row in the same few ways, which a shortcut matches at several times
 * the speed of an XML parser. Any other row goes to expat. Both give their cells to one printer.
 */
#include "format/xlsx/xlsx.h"

#include "batch/schema.h"

enum cell_type { CELL_NUMBER, CELL_SHARED, CELL_BOOLEAN, CELL_TEXT, CELL_DATE };

struct cell {
    uint32_t column; /* from 1; 0 if it is just the next */
    uint32_t style;
    enum cell_type type;
    bool has_value;
    struct str value;    /* padded */
    const char *formula; /* ends at a < or a NUL; or NULL */
};

struct printer {
    struct xml_reader xml;
    const struct sheet *sheet;
    struct buf *out;
    struct error *err;
    struct arena scratch;
    struct printed_rows rows;
    uint32_t column;  /* of the row's last cell, from 1 */
    uint32_t fields;  /* that have been started in the row */
    size_t row_start; /* in `out` */
    bool is_hidden, lacks_string;
    bool sums_above, has_constant;   /* of the row's numbers */
    bool is_labelled, follows_label; /* as a total */
    struct fill *fills;

    /* What expat has given of a cell. */
    struct cell cell;
    struct buf text, formula;
    bool is_phonetic;
};

/* Printing. A failure sets the error, and stops the reader. */

static void fail_at_cell(struct printer *p, const char *problem)
{
    struct str letters = column_letters(&p->scratch, p->column - 1);

    p->xml.stop = true;
    if (!letters.bytes)
        error_memory(p->err);
    else if (p->rows.last)
        (void)error_failed(p->err, "%s, cell %s%u %s", p->sheet->path, letters.bytes, p->rows.last,
                           problem);
    else
        (void)error_failed(p->err, "%s, a cell of column %s %s", p->sheet->path, letters.bytes,
                           problem);
}

/* `number` is 0 for the row after the last. `hidden` starts the value of that attribute. */
static void begin_row(struct printer *p, uint32_t number, const char *hidden)
{
    struct printed_rows *rows = &p->rows;
    uint32_t gap = number && rows->last ? number - rows->last - 1 : 0;

    if (number && (number <= max_size(rows->last, rows->count) || number > 16 * SHEET_ROWS)) {
        p->xml.stop = true;
        (void)error_failed(p->err, "%s is damaged: row %u is out of order", p->sheet->path, number);
        return;
    }
    if (gap)
        buf_repeat(p->out, '\n', gap);
    if (number && !rows->first)
        rows->first = number - rows->count;
    rows->count += gap + 1;
    rows->last = rows->first ? rows->first + rows->count - 1 : 0;
    p->column = p->fields = 0;
    p->row_start = p->out->len;
    p->is_hidden = (*hidden == '1' || *hidden == 't') && p->sheet->spelling.is_csv;
    p->sums_above = p->has_constant = p->is_labelled = p->lacks_string = false;
}

/* Give the row's last field, which has no value, that of any merged range above it. */
static void fill_field(struct printer *p)
{
    uint32_t column = p->sheet->margin + p->fields;

    if (column <= p->sheet->merges.tall_columns && p->rows.last &&
        p->rows.last <= p->fills[column - 1].bottom)
        buf_add_str(p->out, buf_str(&p->fills[column - 1].text));
}

/* Start so many fields. The last is filled too, unless it is to get a value. */
static void start_filled_fields(struct printer *p, uint32_t fields, bool has_value)
{
    while (p->fields < fields) {
        if (p->fields++)
            buf_add_byte(p->out, ',');
        if (p->fields < fields || !has_value)
            fill_field(p);
    }
}

static ALWAYS_INLINE void start_fields(struct printer *p, uint32_t fields, bool has_value)
{
    if (UNLIKELY(p->fills))
        start_filled_fields(p, fields, has_value);
    for (p->fields += !p->fields; p->fields < fields; p->fields++)
        buf_add_byte(p->out, p->sheet->spelling.is_csv ? ',' : '\t');
}

static void end_row(struct printer *p)
{
    if (UNLIKELY(p->lacks_string || (p->sums_above && !p->has_constant))) {
        p->rows.findings |= p->lacks_string ? FOUND_UNREAD_STRING : FOUND_TOTAL;
        p->out->len = p->row_start;
    } else if (p->fields) {
        start_fields(p, p->sheet->width, false);
        p->rows.findings |= p->is_hidden ? FOUND_HIDDEN : 0;
        if (UNLIKELY(p->follows_label) && p->has_constant && !p->is_labelled)
            p->rows.findings |= FOUND_SUBTOTAL;
        p->follows_label |= p->is_labelled & p->has_constant;
    }
    buf_add_byte(p->out, '\n');
}

/* Replace the number of a shared string by its text. */
static ALWAYS_INLINE bool look_up(const struct strings *strings, struct str *value)
{
    const uint32_t *ends = (const uint32_t *)strings->ends.bytes;
    struct str digits = str_trim(*value);
    const char *at = digits.bytes;
    size_t index = xlsx_take_digits(&at);

    if (at != digits.bytes + digits.len || index + 1 >= strings->ends.len / sizeof *ends)
        return false;
    *value =
        (struct str){ buf_str(&strings->text).bytes + ends[index], ends[index + 1] - ends[index] };
    return true;
}

/* A program that writes formulas but cannot work them out stores no value, or else 0. */
static bool lacks_value(const struct sheet *sheet, const struct cell *cell)
{
    if (cell->type != CELL_NUMBER)
        return !cell->has_value;
    return !cell->value.len || (sheet->tabs->uncalculated && str_is(cell->value, "0"));
}

/* Whether a formula is just the sum or the mean of cells above it in its own column. */
static bool sums_above(const struct printer *p, const char *at)
{
    struct cell_range range;

    if (XML_TAKE(at, "SUBTOTAL(")) {
        xlsx_take_digits(&at);
        if (!XML_TAKE(at, ","))
            return false;
        if (at[strcspn(at, "[)<")] == '[') /* the totals of a table, which name its column */
            return true;
    } else if (!XML_TAKE(at, "SUM(") && !XML_TAKE(at, "AVERAGE(")) {
        return false;
    }
    return xlsx_take_range(&at, &range) && at[0] == ')' && (!at[1] || at[1] == '<') &&
           range.left == p->column && range.right == p->column && range.bottom < p->rows.last;
}

static ALWAYS_INLINE enum shown shown_by(struct printer *p, const struct cell *cell)
{
    const struct styles *styles = &p->sheet->styles;
    enum shown shown = cell->style < styles->count ? styles->shown[cell->style] : 0;

    if (LIKELY(shown != SHOWS_ZEROS))
        return shown;
    p->rows.findings |= cell->type == CELL_NUMBER ? FOUND_ZEROS : 0;
    return 0;
}

/* Past the first column, a number is likely to be an amount, which a sum must count only once. */
static void start_fill(struct printer *p, const struct cell *cell, size_t start)
{
    const struct cell_range *merge = merge_at(&p->sheet->merges, p->rows.last, p->column);

    if (!merge || merge->bottom == merge->top ||
        (cell->type == CELL_NUMBER && !shown_by(p, cell) && p->fields > 1))
        return;

    struct fill *fill = &p->fills[p->column - 1];

    fill->bottom = merge->bottom;
    fill->text.len = 0;
    buf_add_str(&fill->text, str_after(buf_str(p->out), start));
    p->out->failed |= fill->text.failed;
}

static ALWAYS_INLINE void add_value(struct printer *p, const struct cell *cell, struct str value)
{
    const struct sheet *sheet = p->sheet;
    enum shown shown = shown_by(p, cell);

    if (cell->type == CELL_SHARED)
        buf_add_padded(p->out, value);
    else if (cell->type == CELL_NUMBER && sheet->spelling.is_csv)
        xlsx_add_number(p->out, value, shown, sheet->tabs->from_1904, sheet->spelling);
    else if (cell->type == CELL_BOOLEAN && sheet->spelling.is_csv)
        buf_add_text(p->out, str_in_list(value, "0 false FALSE") ? "false" : "true");
    else if (cell->type == CELL_DATE && shown == SHOWS_DATE &&
             str_ends_with(value, STR("T00:00:00")))
        xlsx_add_text(p->out, (struct str){ value.bytes, value.len - strlen("T00:00:00") },
                      sheet->spelling);
    else
        xlsx_add_text(p->out, value, sheet->spelling);
}

static ALWAYS_INLINE void add_field(struct printer *p, const struct cell *cell, struct str value)
{
    if (!p->fields) {
        p->rows.left = (uint32_t)min_size(p->rows.left, p->column - 1);
        p->rows.indented += p->column - 1 > p->rows.left;
        p->is_labelled =
            p->sheet->omits_totals && cell->type != CELL_NUMBER &&
            (str_starts_with(value, STR("Total")) || str_ends_with(value, STR("otal")));
    }
    p->rows.right = (uint32_t)max_size(p->rows.right, p->column);
    p->has_constant |= cell->type == CELL_NUMBER && !cell->formula;
    if (UNLIKELY(cell->formula) && p->sheet->omits_totals)
        p->sums_above |= sums_above(p, cell->formula);
    start_fields(p, p->column - p->sheet->margin, true);

    size_t start = p->out->len;

    add_value(p, cell, value);
    if (UNLIKELY(p->fills))
        start_fill(p, cell, start);
}

static bool is_in_range(struct printer *p)
{
    struct cell_range range = p->sheet->range;

    if (range_has_rows(range) && !p->rows.last) {
        fail_at_cell(p, "is in a row that has no number, so --range cannot find its rows");
        error_set_hint(p->err, "give only columns, as in --range B:D, with --skip and --footer");
        return false;
    }
    return range.left <= p->column && p->column <= range.right && range.top <= p->rows.last &&
           (!range.bottom || p->rows.last <= range.bottom);
}

static ALWAYS_INLINE void add_cell(struct printer *p, const struct cell *cell)
{
    const struct sheet *sheet = p->sheet;
    struct str value = cell->value;
    uint32_t before = p->column;

    p->column = cell->column ? cell->column : before + 1;
    if (UNLIKELY(p->column <= before || p->column > SHEET_COLUMNS)) {
        fail_at_cell(p, "is out of order, so the sheet is damaged");
    } else if (UNLIKELY(sheet->range.left) && !is_in_range(p)) {
        return;
    } else if (UNLIKELY(cell->formula) && sheet->spelling.is_csv && lacks_value(sheet, cell)) {
        p->rows.findings |= FOUND_NO_VALUE;
        if (sheet->skips_bad)
            return;
        fail_at_cell(p, "has a formula whose value is not stored");
        error_set_hint(p->err, "save the workbook from a spreadsheet program, which computes it; "
                               "or add --skip-bad to read such cells as nil");
    } else if (cell->type == CELL_SHARED && value.len && !look_up(&sheet->strings, &value)) {
        p->lacks_string = true;
        if (!sheet->strings.is_partial)
            fail_at_cell(p, "refers to no shared string, so the workbook is damaged");
    } else if (value.len && UNLIKELY(p->column <= sheet->margin)) {
        fail_at_cell(p, "lies outside the range that the sheet states, so the sheet is damaged");
    } else if (value.len) {
        add_field(p, cell, value);
    }
}

static ALWAYS_INLINE enum cell_type type_named(struct str name)
{
    switch (name.len == 1 ? *name.bytes : name.len ? 't' : 'n') {
    case 'n':
        return CELL_NUMBER;
    case 's':
        return CELL_SHARED;
    case 'b':
        return CELL_BOOLEAN;
    case 'd':
        return CELL_DATE;
    default: /* an inline string, a formula's text, or an error such as #DIV/0! */
        return CELL_TEXT;
    }
}

/* Through expat */

static uint32_t number_attribute(const char **attributes, const char *name)
{
    const char *digits = xml_attribute(attributes, name);

    return xlsx_take_digits(&digits);
}

static void on_start(struct xml_reader *xml, const char *name, const char **attributes)
{
    struct printer *p = (struct printer *)xml;
    bool holds_value = !strcmp(name, "v") || (!strcmp(name, "t") && !p->is_phonetic);

    if (!strcmp(name, "c")) {
        const char *reference = xml_attribute(attributes, "r");

        p->cell = (struct cell){ xlsx_take_column(&reference), number_attribute(attributes, "s"),
                                 type_named(str_of(xml_attribute(attributes, "t"))) };
        p->text.len = 0;
    } else if (!strcmp(name, "row")) {
        begin_row(p, number_attribute(attributes, "r"), xml_attribute(attributes, "hidden"));
    } else if (!strcmp(name, "is")) { /* it takes the place of any v */
        p->cell.type = CELL_TEXT;
        p->text.len = 0;
    }
    p->is_phonetic |= !strcmp(name, "rPh");
    p->cell.has_value |= holds_value;
    xml->text = holds_value ? &p->text : !strcmp(name, "f") ? &p->formula : NULL;
}

static void on_end(struct xml_reader *xml, const char *name)
{
    struct printer *p = (struct printer *)xml;

    xml->text = NULL;
    if (!strcmp(name, "c")) {
        p->cell.value = buf_text(&p->text) ? buf_str(&p->text) : STR("");
        add_cell(p, &p->cell);
    } else if (!strcmp(name, "row")) {
        end_row(p);
    } else if (!strcmp(name, "f")) {
        p->cell.formula = buf_text(&p->formula);
        p->formula.len = 0;
    } else if (!strcmp(name, "rPh")) {
        p->is_phonetic = false;
    }
}

/* The shortcut. Each function gives the end of what it has read, or NULL. */

static ALWAYS_INLINE const char *take_attributes(const char *at, struct cell *cell)
{
    for (;;) {
        if (XML_TAKE(at, " r=\"")) {
            cell->column = xlsx_take_column(&at);
            while (is_digit(*at))
                at++;
        } else if (XML_TAKE(at, " s=\"")) {
            cell->style = xlsx_take_digits(&at);
        } else if (XML_TAKE(at, " t=\"")) {
            const char *name = at;

            while (is_letter(*at))
                at++;
            cell->type = type_named(str_between(name, at));
        } else {
            return at;
        }
        if (*at++ != '"')
            return NULL;
    }
}

/* Pass the rest of a tag, unless an attribute's value may hold its first >. */
static const char *take_tag(const char *at, const char *end)
{
    const char *close = memchr(at, '>', (size_t)(end - at));

    return close && (close == at || close[-1] == '"' || close[-1] == '/') ? close + 1 : NULL;
}

static const char *take_formula(const char *at, const char *end, struct cell *cell)
{
    at = cell->formula = take_tag(at, end);
    if (!at || at[-2] == '/')
        return at;
    at = memchr(at, '<', (size_t)(end - at));
    return at && XML_TAKE(at, "</f>") ? at : NULL;
}

static ALWAYS_INLINE const char *take_content(const char *at, const char *end, struct cell *cell)
{
    if (XML_TAKE(at, "<f"))
        at = take_formula(at, end, cell);
    if (!at)
        return NULL;
    cell->has_value = true;
    if (XML_TAKE(at, "<v>")) {
        cell->value = str_between(at, xml_plain_end(at));
        at += cell->value.len;
        return XML_TAKE(at, "</v></c>") ? at : NULL;
    }
    if (XML_TAKE(at, "<is>")) {
        cell->type = CELL_TEXT;
        at = xml_take_text(at, &cell->value);
        return at && XML_TAKE(at, "</is></c>") ? at : NULL;
    }
    cell->has_value = false;
    return XML_TAKE(at, "</c>") ? at : NULL;
}

static const char *take_cells(struct printer *p, const char *at, const char *end)
{
    while (!p->xml.stop && XML_TAKE(at, "<c")) {
        struct cell cell = { 0 };

        at = take_attributes(at, &cell);
        if (at && !XML_TAKE(at, "/>") && !XML_TAKE(at, " />"))
            at = *at == '>' ? take_content(at + 1, end, &cell) : NULL;
        if (!at)
            return NULL;
        add_cell(p, &cell);
    }
    return p->xml.stop || XML_TAKE(at, "</row>") ? at : NULL;
}

static const char *take_plain_row(struct xml_reader *xml, const char *at, const char *end)
{
    struct printer *p = (struct printer *)xml;
    struct printed_rows rows = p->rows;
    size_t len = p->out->len;
    uint32_t number = 0;
    const char *tag = at;

    if (XML_TAKE(at, "<row r=\"")) {
        number = xlsx_take_digits(&at);
        at = *at == '"' ? take_tag(at, end) : NULL;
    } else if (!XML_TAKE(at, "<row>")) {
        return NULL;
    }
    if (!at)
        return NULL;

    struct str name = STR(" hidden=\"");
    const char *hidden = memmem(tag, (size_t)(at - tag), name.bytes, name.len);

    begin_row(p, number, hidden ? hidden + name.len : "");
    if (at[-2] != '/')
        at = take_cells(p, at, end);
    if (at) {
        end_row(p);
    } else {
        p->rows = rows;
        p->out->len = len;
    }
    return at;
}

bool xlsx_print_rows(const struct sheet *sheet, struct str run, const char *opening,
                     struct fill *fills, struct buf *out, struct printed_rows *printed,
                     struct error *err)
{
    struct printer p = { { sheet->expat, on_start, on_end }, sheet,         out, err,
                         .rows.left = SHEET_COLUMNS,         .fills = fills };
    bool ok = xml_read_run(&p.xml, run, take_plain_row, opening, sheet->path, err) && !p.xml.stop;

    if (ok && (out->failed || p.text.failed || p.formula.failed))
        ok = error_memory(err);
    *printed = p.rows;
    arena_release(&p.scratch);
    buf_release(&p.text);
    buf_release(&p.formula);
    return ok;
}

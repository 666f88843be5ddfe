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
    bool has_formula, has_value;
    struct str value; /* padded */
};

struct printer {
    struct xml_reader xml;
    const struct sheet *sheet;
    struct buf *out;
    struct error *err;
    struct arena scratch;
    struct printed_rows rows;
    uint32_t column; /* of the row's last cell, from 1 */
    uint32_t fields; /* that have been started in the row */

    /* What expat has given of a cell. */
    struct cell cell;
    struct buf text;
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

/* `number` is 0 for the row after the last. */
static void begin_row(struct printer *p, uint32_t number)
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
}

static ALWAYS_INLINE void start_fields(struct printer *p, uint32_t fields)
{
    for (p->fields += !p->fields; p->fields < fields; p->fields++)
        buf_add_byte(p->out, p->sheet->spelling.is_csv ? ',' : '\t');
}

static void end_row(struct printer *p)
{
    if (p->fields)
        start_fields(p, p->sheet->width);
    buf_add_byte(p->out, '\n');
}

static ALWAYS_INLINE uint32_t take_digits(const char **at)
{
    uint32_t number = 0;

    for (; is_digit(**at) && number < UINT32_MAX / 10 - 1; ++*at)
        number = number * 10 + (uint32_t)(**at - '0');
    return number;
}

/* Replace the number of a shared string by its text. */
static ALWAYS_INLINE bool look_up(const struct strings *strings, struct str *value)
{
    const uint32_t *ends = (const uint32_t *)strings->ends.bytes;
    struct str digits = str_trim(*value);
    const char *at = digits.bytes;
    size_t index = take_digits(&at);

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

static ALWAYS_INLINE void add_value(struct printer *p, const struct cell *cell, struct str value)
{
    const struct sheet *sheet = p->sheet;
    enum shown shown = cell->style < sheet->styles.count ? sheet->styles.shown[cell->style] : 0;

    if (cell->type == CELL_SHARED)
        buf_add_padded(p->out, value);
    else if (cell->type == CELL_NUMBER && sheet->spelling.is_csv)
        xlsx_add_number(p->out, value, shown, sheet->tabs->from_1904, sheet->spelling, &p->scratch);
    else if (cell->type == CELL_BOOLEAN && sheet->spelling.is_csv)
        buf_add_text(p->out, str_in_list(value, "0 false FALSE") ? "false" : "true");
    else if (cell->type == CELL_DATE && shown == SHOWS_DATE &&
             str_ends_with(value, STR("T00:00:00")))
        xlsx_add_text(p->out, (struct str){ value.bytes, value.len - strlen("T00:00:00") },
                      sheet->spelling);
    else
        xlsx_add_text(p->out, value, sheet->spelling);
}

static ALWAYS_INLINE void add_cell(struct printer *p, const struct cell *cell)
{
    const struct sheet *sheet = p->sheet;
    struct str value = cell->value;
    uint32_t before = p->column;

    p->column = cell->column ? cell->column : before + 1;
    if (UNLIKELY(p->column <= before || p->column > SHEET_COLUMNS)) {
        fail_at_cell(p, "is out of order, so the sheet is damaged");
    } else if (UNLIKELY(cell->has_formula) && sheet->spelling.is_csv && lacks_value(sheet, cell)) {
        p->rows.lacked_values = true;
        if (sheet->skips_bad)
            return;
        fail_at_cell(p, "has a formula whose value is not stored");
        error_set_hint(p->err, "save the workbook from a spreadsheet program, which works it out; "
                               "or add --skip-bad to read such cells as nil");
    } else if (cell->type == CELL_SHARED && value.len && !look_up(&sheet->strings, &value)) {
        fail_at_cell(p, "refers to no shared string, so the workbook is damaged");
    } else if (value.len && UNLIKELY(p->column <= sheet->margin)) {
        fail_at_cell(p, "lies outside the range that the sheet states, so the sheet is damaged");
    } else if (value.len) {
        if (!p->fields)
            p->rows.left = (uint32_t)min_size(p->rows.left, p->column - 1);
        p->rows.right = (uint32_t)max_size(p->rows.right, p->column);
        start_fields(p, p->column - sheet->margin);
        add_value(p, cell, value);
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

    return take_digits(&digits);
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
        begin_row(p, number_attribute(attributes, "r"));
    } else if (!strcmp(name, "is")) { /* it takes the place of any v */
        p->cell.type = CELL_TEXT;
        p->text.len = 0;
    }
    p->is_phonetic |= !strcmp(name, "rPh");
    p->cell.has_formula |= !strcmp(name, "f");
    p->cell.has_value |= holds_value;
    xml->text = holds_value ? &p->text : NULL;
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
            cell->style = take_digits(&at);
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

static const char *take_formula(const char *at, const char *end)
{
    at = take_tag(at, end);
    if (!at || at[-2] == '/')
        return at;
    at = memchr(at, '<', (size_t)(end - at));
    return at && XML_TAKE(at, "</f>") ? at : NULL;
}

static ALWAYS_INLINE const char *take_content(const char *at, const char *end, struct cell *cell)
{
    cell->has_formula = XML_TAKE(at, "<f");
    if (cell->has_formula)
        at = take_formula(at, end);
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

    if (XML_TAKE(at, "<row r=\"")) {
        number = take_digits(&at);
        at = *at == '"' ? take_tag(at, end) : NULL;
    } else if (!XML_TAKE(at, "<row>")) {
        return NULL;
    }
    if (!at)
        return NULL;
    begin_row(p, number);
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
                     struct buf *out, struct printed_rows *printed, struct error *err)
{
    struct printer p = {
        { sheet->expat, on_start, on_end }, sheet, out, err, .rows.left = SHEET_COLUMNS
    };
    bool ok = xml_read_run(&p.xml, run, take_plain_row, opening, sheet->path, err) && !p.xml.stop;

    if (ok && (out->failed || p.text.failed))
        ok = error_memory(err);
    *printed = p.rows;
    arena_release(&p.scratch);
    buf_release(&p.text);
    return ok;
}

/* ni's FV and D: cells out of lines of CSV and JSON, with no header and no schema. */
#include "batch/coerce.h"
#include "engine/drive.h"
#include "format/csv/csv.h"
#include "format/json/json.h"
#include "lang/ops.h"
#include "plan/input/frame.h"

static const struct layout plain_csv = { &format_csv, .separator = ',', .quoted = true };

static size_t scan_csv(UNUSED const void *params, void *state, const struct simd *simd,
                       UNUSED size_t file, struct str bytes, bool *within)
{
    return csv_frame(&plain_csv, state, simd, bytes, within);
}

static const struct framer csv_framer = { "CSV record", FRAMING_BYTES, scan_csv };

/* Cut each field of just the rows that have it, so that one wide row costs no more than its own. */
static bool cut_ragged(const struct field_index *index, struct batch *batch)
{
    size_t count = index->rows;
    struct value *cells = ARENA_ARRAY(batch->arena, struct value, index->starts[count]);
    struct value *cut = ARENA_ARRAY(batch->arena, struct value, count);
    uint32_t *rows = ARENA_ARRAY(batch->arena, uint32_t, count);

    if (!cells || !cut || !rows)
        return false;
    for (uint32_t row = 0; row < count; row++)
        rows[row] = row;
    for (uint32_t field = 0; count; field++) {
        size_t longer = 0;

        if (!index->reader.read(&index->reader, field, rows, count, cut, batch->arena))
            return false;
        for (size_t i = 0; i < count; i++) {
            size_t at = index->starts[rows[i]] + field;

            cells[at] = cut[i];
            rows[longer] = rows[i];
            longer += at + 1 < index->starts[rows[longer] + 1];
        }
        count = longer;
    }
    return batch_set_cells(batch, (struct cells){ cells, index->starts }, index->rows);
}

static bool cut_even(const struct field_index *index, struct batch *batch)
{
    struct column *columns = ARENA_ARRAY(batch->arena, struct column, index->width);

    for (uint32_t i = 0; columns && i < index->width; i++)
        columns[i] = (struct column){ NULL, &index->reader, i };
    batch_replace_columns(batch, columns, index->width);
    return columns;
}

static enum flow csv_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct batch lines = *batch;
    const struct csv_index *index = csv_index(batch->arena, batch->simd, lines.text, &plain_csv);

    if (!index)
        return flow_if_memory(worker, false);

    bool closed = index->end == lines.text.len;
    bool needs_escapes = index->inner_lines || memchr(lines.text.bytes, '\t', lines.text.len);

    if (!(index->fields.width && closed && !needs_escapes ? cut_even : cut_ragged)(&index->fields,
                                                                                   batch))
        return flow_if_memory(worker, false);
    if (closed)
        return FLOW_MORE;
    if (step_emit(step, worker, batch) == FLOW_FAILED)
        return FLOW_FAILED;
    (void)error_failed(&worker->error, "a quote is not closed");
    return flow_of(
        error_blame_row(&worker->error, &lines,
                        lines.simd->count((struct str){ lines.text.bytes, index->end }, '\n')));
}

static const struct node_type csv_node = { .name = "split CSV", .push = csv_push };

static enum flow bytes_push(UNUSED struct step *step, struct worker *worker, struct batch *batch)
{
    struct str text = batch_text(batch);

    batch_set_bytes(batch, text);
    return flow_if_memory(worker, text.bytes);
}

static const struct node_type bytes_node = { .name = "print", .push = bytes_push };

static bool csv_bind(struct binder *binder, UNUSED const struct stage *stage)
{
    if (binder_schema(binder)->shape != SHAPE_BYTES &&
        !(bind_as_lines(binder) &&
          bind_node(binder, (struct node){ &bytes_node, .schema = SCHEMA_BYTES })))
        return false;
    return bind_frame(binder, &csv_framer) && bind_step(binder, &csv_node, NULL);
}

/* D searches the text for each key, and so reads any line, however broken or wrapped. */

struct destructuring {
    struct str *keys; /* in their quotes */
    size_t count;
};

/* Past the string that opens at `at`, or else at the end of its line. */
static const char *string_end(const char *at)
{
    for (at++; *at != '\n'; at++) {
        if (*at == '"')
            return at + 1;
        at += *at == '\\' && at[1] != '\n';
    }
    return at;
}

/* Whether `at` lies directly within the first bracket of a row. */
static bool is_top_level(const char *row, const char *at)
{
    int depth = 0;

    for (; row < at; row = *row == '"' ? string_end(row) : row + 1)
        depth += ((*row | 0x20) == '{') - ((*row | 0x20) == '}');
    return depth == 1;
}

static const char *skip_blanks(const char *at)
{
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

static bool ends_literal(char c)
{
    return c == ',' || (c | 0x20) == '}' || is_space(c);
}

/* A list or a map gives nothing, and a broken string stays as it is. */
static struct value read_scalar(struct batch *batch, const char *at, bool *escaped)
{
    const char *end = at;

    if (*at != '"') {
        while ((*at | 0x20) != '{' && !ends_literal(*end))
            end++;
        return value_cell(str_between(at, end));
    }
    for (end++; *end != '"' && *end != '\\' && (unsigned char)*end >= ' ';)
        end++;
    if (LIKELY(*end == '"'))
        return value_cell(str_between(at + 1, end));

    struct str spelled = str_between(at, string_end(at));
    struct error broken;
    struct value string;

    *escaped = true;
    return value_cell(json_parse(batch->arena, batch->simd, spelled, &string, &broken)
                          ? value_str(string)
                          : spelled);
}

static const struct value *find_key(struct batch *batch, const struct value *rows, struct str key,
                                    bool *escaped)
{
    struct value *cells = ARENA_ARRAY(batch->arena, struct value, batch->count);
    const char *end = batch->text.bytes + batch->text.len, *hit = batch->text.bytes;
    size_t row = 0, filled = SIZE_MAX;

    for (size_t i = 0; cells && i < batch->count; i++)
        cells[i] = value_nil();
    for (; cells && (hit = batch->simd->find(str_between(hit, end), key)); hit += key.len) {
        const char *colon = skip_blanks(hit + key.len);

        while (rows[row].bytes + rows[row].len < hit)
            row++;
        if (*colon != ':' || (hit > rows[row].bytes && hit[-1] == '\\') ||
            (row == filled && !is_top_level(rows[row].bytes, hit)))
            continue;
        cells[filled = row] = read_scalar(batch, skip_blanks(colon + 1), escaped);
    }
    return cells;
}

static enum flow destructure_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct destructuring *wanted = step->params;
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, wanted->count);
    struct str text = batch_text(batch);
    bool escaped = false;

    batch_replace_text(batch, text);

    const struct value *rows = text.bytes && columns ? batch_rows(batch) : NULL;

    for (size_t i = 0; i < wanted->count; i++) {
        if (rows)
            columns[i].values = find_key(batch, rows, wanted->keys[i], &escaped);
        if (!rows || !columns[i].values)
            return flow_if_memory(worker, false);
    }
    batch_replace_columns(batch, columns, wanted->count);
    if (escaped) { /* in lines, no cell holds a tab or a newline */
        text = batch_text(batch);
        batch_replace_text(batch, text);
    }
    return flow_if_memory(worker, text.bytes);
}

static const struct node_type destructure_node = { .name = "find JSON keys",
                                                   .push = destructure_push };

static bool destructure_parse(struct parser *parser, struct stage *stage)
{
    struct destructuring *wanted = PARSER_NEW(parser, struct destructuring);

    if (!(stage->params = wanted))
        return false;
    do {
        struct word key;

        if (!parse_bytes(parser, strcspn(parser_rest(parser).bytes, ",]\n"), &key))
            return false;
        if (!key.text.len)
            return parser_expected(parser, "a key");
        wanted->keys = arena_grow(parser->arena, wanted->keys, wanted->count, sizeof key.text);
        if (!wanted->keys ||
            !(wanted->keys[wanted->count++] = arena_printf(parser->arena, "\"%s\"", key.text.bytes))
                 .bytes)
            return error_memory(parser->error);
    } while (parser_take(parser, ",:"));
    return true;
}

static bool destructure_bind(struct binder *binder, const struct stage *stage)
{
    const struct destructuring *wanted = stage->params;

    return bind_node(binder, (struct node){ &destructure_node, wanted,
                                            .schema = { SHAPE_LINES, .width = wanted->count } });
}

const struct op ops_extract[] = {
    {
        .name = "FV",
        .synopsis = "FV",
        .help = "Split CSV, handling quotes. A tab or a newline in a cell is written as \\t or "
                "\\n; `from csv` keeps it unchanged.",
        .examples = { { "i'\"a,b\",c' FV", "a,b\tc\n" } },
        .input = OP_AS_IS,
        .bind = csv_bind,
    },
    {
        .name = "D:",
        .synopsis = "D:KEY,:KEY…",
        .help =
            "Extract keys from a line of JSON, one per cell. It uses the top-level key, or else "
            "the first at any depth. The cell is empty for a list, a map or a missing key.",
        .examples = { { "i'{\"id\":7,\"u\":{\"name\":\"ann\"}}' D:name,:id", "ann\t7\n" } },
        .parse = destructure_parse,
        .bind = destructure_bind,
    },
    { 0 },
};

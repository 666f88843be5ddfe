/* The verbs that read: open, from, header and rows. */
#include "engine/drive.h"
#include "format/edn/edn.h"
#include "format/json/json.h"
#include "format/json/scan.h"
#include "io/text/read.h"
#include "io/typed/source.h"
#include "lang/ops.h"
#include "lang/syntax/internal.h"
#include "lang/verbs/files/prune_files.h"

#define CONNECTOR(name) extern const struct connector name##_connector;
#include "io/connectors.def"
#undef CONNECTOR

static const struct connector *const connectors[] = {
#define CONNECTOR(name) &name##_connector,
#include "io/connectors.def"
#undef CONNECTOR
    &text_connector,
};

static bool read_separator(struct binder *binder, const struct argument *option, char *separator)
{
    struct str text = option->word.text;

    if (!option->given)
        return true;
    *separator = str_in_list(text, "tab \\t") ? '\t' : text.bytes[0];
    if (*separator == '\t' || (text.len == 1 && *separator > 0 && !strchr("\"\r\n", *separator)))
        return true;
    return error_spell(binder->error, option->word.at, "--sep takes one ASCII character, or tab");
}

static const char *option_text(const struct stage *stage, const char *name)
{
    const struct argument *option = stage_option(stage, name);

    return option->given ? option->word.text.bytes : NULL;
}

static bool read_request(struct binder *binder, const struct stage *stage, const char *format,
                         struct open_request *request)
{
    const char *decimal = option_text(stage, "--decimal"), *dates = option_text(stage, "--dates");

    *request = (struct open_request){
        .options = { .format = format ? format_named(str_of(format)) : NULL,
                     .no_header = stage_option(stage, "--no-header")->given,
                     .header_is_first = stage_option(stage, "--skip")->given,
                     .skip = stage_option(stage, "--skip")->count,
                     .has_footer_rows = stage_option(stage, "--footer")->given,
                     .footer_rows = stage_option(stage, "--footer")->count,
                     .skip_bad = stage_option(stage, "--skip-bad")->given,
                     .nils = option_text(stage, "--nil"),
                     .widths = stage->arguments[1].word.text.bytes,
                     .encoding = option_text(stage, "--encoding") },
        .typed = format ? typed_reader_named(format) : NULL,
        .container = format && str_in_list(str_of(format), "xlsx zip tar") ? format : NULL,
        .sheet = stage_option(stage, "--sheet")->word,
        .range = stage_option(stage, "--range")->word,
        .follow = stage_option(stage, "--follow")->given,
        .source = stage_option(stage, "--source")->word,
    };
    if (dates)
        request->options.dates = *dates == 'd' ? VALUE_DAY_FIRST : VALUE_MONTH_FIRST;
    if (decimal)
        request->options.decimal = *decimal == ',' ? VALUE_DECIMAL_COMMA : VALUE_DECIMAL_POINT;
    return read_separator(binder, stage_option(stage, "--sep"), &request->options.separator);
}

bool describe_files(struct binder *binder, const struct stage *open)
{
    const struct argument *list = &open->arguments[0];
    struct open_request request;

    if (!read_request(binder, open, option_text(open, "--format"), &request))
        return false;
    request.prune = prune_files;
    request.stage = open;
    return bind_open_with(binder, list->paths, list->path_count, &request);
}

static bool connector_knows(const struct connector *connector, struct binder *binder,
                            const struct stage *open)
{
    struct str path = open->arguments[0].word.text;
    const char *end = strstr(path.bytes, "://");

    return (end && connector->schemes &&
            str_in_list(str_between(path.bytes, end), connector->schemes)) ||
           (connector->extensions && path_has_extension(path.bytes, connector->extensions)) ||
           (connector->claims && connector->claims(binder, open));
}

static bool open_bind(struct binder *binder, const struct stage *stage)
{
    size_t nth = 0;

    while (nth + 1 < COUNT_OF(connectors) && !connector_knows(connectors[nth], binder, stage))
        nth++;
    bind_without_stdin(binder);
    return connectors[nth]->describe(binder, stage);
}

static bool from_bind(struct binder *binder, const struct stage *stage)
{
    struct open_request request;

    return read_request(binder, stage, stage->arguments[0].word.text.bytes, &request) &&
           bind_parse(binder, &request);
}

static bool has_own_names(struct binder *binder, const struct schema *schema)
{
    for (size_t i = 0; schema->names && i < schema->width; i++)
        if (!str_equal(schema->names[i], column_letters(binder->arena, i)))
            return true;
    return false;
}

static bool header_bind(struct binder *binder, const struct stage *stage)
{
    const struct schema *schema = binder_schema(binder);
    struct open_request request;

    if (schema->shape == SHAPE_RECORDS)
        return error_spell(binder->error, NO_SPAN, "records have keys, and no header");
    if (has_own_names(binder, schema))
        return true;
    if (!read_request(binder, stage, "tsv", &request) ||
        (schema->shape == SHAPE_TABLE && !bind_as_lines(binder)))
        return false;
    request.options.header_is_first = request.options.is_literal = true;
    return bind_parse(binder, &request);
}

/* Literal rows */

struct literal {
    struct value *rows;
    size_t count;
};

static bool add_row(struct literal *literal, struct arena *arena, struct value row)
{
    if (!(literal->rows = arena_grow(arena, literal->rows, literal->count, sizeof row)))
        return false;
    literal->rows[literal->count++] = row;
    return true;
}

static bool add_form(struct literal *literal, struct arena *arena, struct value form)
{
    struct json_walk walk = json_walk(arena, form);
    struct value row;

    if (form.bytes[0] != '[')
        return add_row(literal, arena, form);
    while (json_next(&walk))
        if (!json_encode(arena, walk.value, &row) || !add_row(literal, arena, row))
            return false;
    return !walk.failed;
}

static bool read_forms(struct binder *binder, const struct word *word, struct literal *literal)
{
    struct edn_reader reader = { binder->arena, word->text };
    struct value form;
    bool ok;

    while ((ok = edn_skip_space(&reader)) && reader.rest.len &&
           (ok = edn_read(&reader, &form) && add_form(literal, binder->arena, form)))
        continue;
    edn_reader_release(&reader);
    if (ok || !reader.problem)
        return ok || error_memory(binder->error);
    return error_spell(binder->error, word->at, "this is neither JSON nor EDN: %s", reader.problem);
}

static bool literal_finish(struct step *step, struct error *err)
{
    const struct literal *literal = step->params;
    struct batch batch = { 0 };

    batch_set_rows(&batch, literal->rows, literal->count);
    return step_drive_batch(step, &batch, err);
}

static const struct node_type literal_node = { .name = "literal records",
                                               .finish = literal_finish };

static bool rows_bind(struct binder *binder, const struct stage *stage)
{
    const struct word *word = &stage->arguments[0].word;
    struct literal *literal = BINDER_NEW(binder, struct literal);
    struct json_scan scan = { binder->arena, binder->context->simd, .unwrap = true };

    if (!literal || !json_scan(&scan, word->text))
        return error_memory(binder->error);
    if (!scan.problem && !scan.in_array)
        *literal = (struct literal){ (struct value *)scan.index->rows, scan.index->count };
    else if (strstr(word->text.bytes, "\":")) /* as EDN, {"a":1,} would have the keyword :1 */
        return error_spell(binder->error, word->at, "broken JSON: %s",
                           scan.problem ? scan.problem : "the array is not closed");
    else if (!read_forms(binder, word, literal))
        return false;
    return bind_source(binder, (struct node){ &literal_node, literal, .schema = SCHEMA_RECORDS });
}

#define FORMATS "csv tsv json jsonl edn logfmt clf aligned parquet arrow xlsx zip tar"

/* clang-format off */
#define READ_OPTIONS \
    { "--sep", ARGUMENT_WORD, "the field separator: one character, or tab" }, \
    { "--no-header", ARGUMENT_NONE, "the first row is data, and the columns are A, B, …" }, \
    { "--skip", ARGUMENT_COUNT, "skip N lines before the header" }, \
    { "--footer", ARGUMENT_COUNT, "skip exactly N rows at the end, not counting empty ones" }, \
    { "--decimal", ARGUMENT_WORD, "the decimal mark", ". ," }, \
    { "--dates", ARGUMENT_WORD, "whether 03/04/2024 starts with the day or the month", "dmy mdy" }, \
    { "--nil", ARGUMENT_WORD, "comma-separated values to read as nil in every column" }, \
    { "--encoding", ARGUMENT_WORD, "convert from this encoding to UTF-8, such as latin1 or UTF-16" }, \
    { "--skip-bad", ARGUMENT_NONE, "skip invalid records, and count them" }, \
    { "--source", ARGUMENT_WORD, "add a column of this name, with each row's file path" }
#define SHEET_OPTIONS \
    { "--sheet", ARGUMENT_WORD, "the sheet of a workbook, by name or number" }, \
    { "--range", ARGUMENT_WORD, "the cells of a sheet to read, such as B5:D20, B5:D or B:D" }
/* clang-format on */

/* The format `fixed` alone has an argument of its own, which its options may follow. */
static bool from_parse(struct parser *parser, struct stage *stage)
{
    static const struct op with_widths = { "from", .synopsis = "from fixed 8,6,20",
                                           .arguments = { { "WIDTHS", ARGUMENT_WORD } },
                                           .options = { READ_OPTIONS } };
    struct stage rest = *stage;

    if (!str_is(stage->arguments[0].word.text, "fixed"))
        return true;
    rest.op = &with_widths;
    if (!parse_verb_arguments(parser, &rest))
        return false;
    stage->arguments[1] = rest.arguments[0];
    memcpy(stage->options, rest.options, sizeof stage->options);
    return true;
}

const struct op ops_from[] = {
    {
        .name = "open",
        .synopsis = "open PATH …",
        .help =
            "Read files, globs, folders, archives, a URL or a database, as a table or as records. "
            "The format is detected from the extension, or else from the content. Columns of "
            "multiple files are matched by name. A folder such as year=2024/ adds a column.",
        .examples = { { "open sales-*.csv.gz --source file" },
                      { "open budget.xlsx --sheet Costs" },
                      { "open export --format csv --sep : --skip 2" } },
        .verb = true,
        .input = OP_AS_IS,
        .arguments = { { "PATH", ARGUMENT_PATHS } },
        .options = { { "--format", ARGUMENT_WORD,
                       "read as this format, regardless of the extension", FORMATS },
                     READ_OPTIONS,
                     SHEET_OPTIONS,
                     { "--table", ARGUMENT_WORD, "the table or view of a database" },
                     { "--query", ARGUMENT_WORD, "SQL for a database to run, read-only" },
                     { "--follow", ARGUMENT_NONE, "keep reading as the file grows" } },
        .bind = open_bind,
    },
    {
        .name = "from",
        .synopsis = "from FORMAT",
        .help =
            "Parse lines as csv, tsv, json, jsonl, edn, logfmt, aligned (the output of ps or df), "
            "fixed WIDTHS (characters, as in 8,6,20) or clf (web server logs), or bytes as "
            "parquet, arrow, xlsx, zip or tar. A top-level json array becomes one row per element.",
        .examples = { { "ia,b i1,2 from csv", "a\tb\n1\t2\n" },
                      { "i'level=warn ms=12' from logfmt", "{\"level\":\"warn\",\"ms\":12}\n" } },
        .verb = true,
        .input = OP_AS_IS,
        .arguments = { { "FORMAT", ARGUMENT_WORD, .choices = FORMATS " fixed" } },
        .options = { READ_OPTIONS, SHEET_OPTIONS },
        .parse = from_parse,
        .bind = from_bind,
    },
    {
        .name = "header",
        .synopsis = "header",
        .help = "Use the first line as the column names.",
        .examples = { { "i[city n] i[Oslo 1] header | to csv", "city,n\nOslo,1\n" } },
        .verb = true,
        .input = OP_AS_IS,
        .options = { READ_OPTIONS },
        .bind = header_bind,
    },
    {
        .name = "rows",
        .synopsis = "rows TEXT",
        .help = "Literal records, written in JSON or EDN. A top-level array becomes one row per "
                "element.",
        .examples = { { "rows [{\"a\": 1}, {\"a\": 2}]", "{\"a\":1}\n{\"a\":2}\n" },
                      { "rows {:tags #{:new}} | to edn", "{:tags #{:new}}\n" } },
        .verb = true,
        .input = OP_AS_IS,
        .arguments = { { "TEXT", ARGUMENT_EXPRS } },
        .bind = rows_bind,
    },
    { 0 },
};

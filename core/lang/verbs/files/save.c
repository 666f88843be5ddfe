/* The verbs that write: to and save. */
#include "base/codec/magic.h"
#include "base/remote/s3.h"
#include "format/reader.h"
#include "io/compress.h"
#include "io/database/database.h"
#include "io/partitions/template.h"
#include "io/redis/redis.h"
#include "io/text/read.h"
#include "io/typed/typed.h"
#include "io/workbook/workbook.h"
#include "lang/ni/files/write.h"
#include "lang/ops.h"
#include "lang/verbs/files/save_each.h"
#include "lang/verbs/plot.h"
#include "plan/input/files.h"

/* Places that are not files of a format. The path is the stage's first argument. */
static const struct target {
    const char *prefix;     /* of the path, such as "redis://"; or NULL */
    const char *extensions; /* or NULL */
    bool (*bind)(struct binder *binder, const struct stage *stage);
} targets[] = {
    { "redis://", NULL, bind_save_redis },
    { "rediss://", NULL, bind_save_redis }, /* to be refused by name */
    { "postgres://", NULL, bind_save_postgres },
    { "postgresql://", NULL, bind_save_postgres },
    { NULL, "db db3 s3db sqlite sqlite3", bind_save_sqlite },
    { NULL, "png svg", bind_save_picture },
    { 0 },
};

static const struct {
    const char *extensions;
    const struct encoder *encoder;
} typed_files[] = {
    { "parquet parq pq", &parquet_encoder },
    { "arrow ipc", &arrow_file_encoder },
    { "feather", &feather_encoder },
    { "arrows", &arrow_stream_encoder },
};

static const struct encoder *encoder_for_path(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(typed_files); i++)
        if (path_has_extension(path, typed_files[i].extensions))
            return typed_files[i].encoder;
    return NULL;
}

static bool is_workbook(const char *path)
{
    return path_has_extension(path, "xlsx");
}

static bool bind_arrow(struct binder *binder, UNUSED struct print_options options)
{
    return bind_encoding(binder, &arrow_stream_encoder);
}

static const struct printer arrow_printer = { "arrow", "arrows arrow feather ipc", bind_arrow };

/* Stands on top of what `to` has printed, so that `save` does not print that again. */
static const struct node_type printed_node = { .name = "as text" };

static struct print_options options_of(const struct stage *stage)
{
    return (struct print_options){ .no_header = stage_option(stage, "--no-header")->given,
                                   .excel = stage_option(stage, "--excel")->given };
}

static bool check_excel(struct binder *binder, const struct stage *stage, const char *format)
{
    const struct argument *excel = stage_option(stage, "--excel");

    return !excel->given || !strcmp(format, "csv") ||
           error_spell(binder->error, excel->word.at, "--excel is only for CSV");
}

static bool save_bind(struct binder *binder, const struct stage *stage);

static bool is_saved_later(const struct stage *stage)
{
    while (stage && stage->op->bind != save_bind)
        stage = stage->next;
    return stage;
}

static bool to_bind(struct binder *binder, const struct stage *stage)
{
    struct str format = stage->arguments[0].word.text;
    const struct printer *printer =
        str_is(format, "arrow") ? &arrow_printer : printer_named(format);
    struct print_options options = options_of(stage);

    options.exact = is_saved_later(stage);
    return check_excel(binder, stage, printer->name) && printer->bind(binder, options) &&
           bind_step(binder, &printed_node, printer);
}

/* The format of a plan's text before any compression; NULL where that is not known. */
static const struct printer *printer_of(const struct rel *plan)
{
    unsigned programs = plan->effects & (EFFECT_CODE | EFFECT_COMMAND);

    for (; plan && (plan->effects & programs) == programs; plan = plan->input) {
        if (plan->type == &printed_node)
            return plan->params;
        if (plan->schema.shape == SHAPE_TABLE || plan->schema.shape == SHAPE_RECORDS)
            return printer_named(plan->schema.shape == SHAPE_TABLE ? STR("tsv") : STR("jsonl"));
    }
    return NULL;
}

static const struct printer *printer_for_path(const char *path)
{
    for (const struct printer *printer = printers; printer->name; printer++)
        if (path_has_extension(path, printer->extensions))
            return printer;
    return NULL;
}

bool check_extension(const struct binder *binder, const char *path)
{
    const struct printer *given = printer_of(binder->head);
    bool promised = printer_for_path(path) || format_of_path(path) || binary_format_for_path(path);
    bool uncompressed = codec_for_path(path) && binder_schema(binder)->shape != SHAPE_BYTES;

    if (!given || (!uncompressed && (!promised || path_has_extension(path, given->extensions))))
        return true;
    (void)error_failed(binder->error, "%s would hold %s%s, whatever its extension", path,
                       uncompressed ? "uncompressed " : "", given->name);
    return error_hint(binder->error, "for a file of each value in any format, write save "
                                     "'out/{column}.csv'; or print in its format, as in "
                                     "W\\>[to csv] or W\\>[to csv z]");
}

/* Whether lines were read from files in a format, and so are in it already. */
static bool lines_are_in(const struct rel *plan, const char *extensions)
{
    if (!plan || plan->schema.shape != SHAPE_LINES)
        return false;
    while (plan->input && plan->schema.shape != SHAPE_TABLE && plan->schema.shape != SHAPE_RECORDS)
        plan = plan->input;

    const struct paths *paths = plan->params;

    if (plan->schema.shape == SHAPE_RECORDS)
        return str_in_list(STR("jsonl"), extensions);
    return plan->type == &files_node && paths->count &&
           path_has_extension(paths->items[0], extensions);
}

/* Lines that are CSV already are read again, as any of their cells may be a formula. */
static bool bind_csv_for_excel(struct binder *binder)
{
    struct open_request request = { .options = { .format = &format_csv, .no_header = true } };

    return bind_parse(binder, &request) &&
           printer_named(STR("csv"))
               ->bind(binder, (struct print_options){ .no_header = true, .excel = true });
}

static bool bind_printed(struct binder *binder, const struct stage *stage, const char *path)
{
    const struct printer *printer = printer_for_path(path);
    const struct encoder *encoder = encoder_for_path(path);
    struct print_options options = options_of(stage);

    if (!check_excel(binder, stage, printer ? printer->name : ""))
        return false;
    if (is_workbook(path) && binder->head && binder->head->type == &printed_node)
        return error_spell(binder->error, NO_SPAN,
                           "printed rows are not a workbook: leave out `to`");
    if (is_workbook(path))
        return bind_as_workbook(
            binder,
            (struct sheet_options){ stage_option(stage, "--sheet")->word, options.no_header });
    if (encoder && !(binder->head && binder->head->params == &arrow_printer))
        return bind_encoding(binder, encoder);
    if (encoder)
        return encoder != &parquet_encoder ||
               error_spell(binder->error, NO_SPAN,
                           "an Arrow stream is not Parquet: leave out `to arrow`");
    if (binder->head && binder->head->type == &printed_node)
        return !options.excel || bind_csv_for_excel(binder);
    if (!printer && binder_schema(binder)->shape != SHAPE_TABLE)
        return bind_as_text(binder);
    if (!printer)
        printer = printer_named(STR("tsv"));
    options.exact = true;
    if (!bind_as_rows(binder))
        return false;
    if (!lines_are_in(binder->head, printer->extensions))
        return printer->bind(binder, options);
    return strcmp(printer->name, "csv") ||
           (printer->bind(binder, (struct print_options){ .exact = true, .lines_are_csv = true }) &&
            (!options.excel || bind_csv_for_excel(binder)));
}

static bool check_writable(struct binder *binder, const struct word *path)
{
    const struct binary_format *format = binary_format_for_path(path->text.bytes);

    if (is_workbook(path->text.bytes))
        return path_is_template(path->text) || check_workbook_replaces(binder, path->text.bytes);
    if (!format || encoder_for_path(path->text.bytes))
        return true;
    (void)error_spell(binder->error, path->at, "cannot write %s", format->name);
    if (format->kind == BINARY_WORKBOOK)
        return error_hint(binder->error, "save it as .xlsx");
    return error_hint(
        binder->error,
        "save writes .csv, .tsv, .json, .jsonl, .edn, .md, "
        ".xlsx, .parquet and .arrow, and compresses as .gz, .zst, .xz, .bz2 and .lz4");
}

static bool bind_content(struct binder *binder, const struct stage *stage)
{
    const char *path = stage->arguments[0].word.text.bytes;
    const struct codec *codec = codec_for_path(path);

    return bind_printed(binder, stage, path) &&
           (!codec || bind_compress(binder, codec, CODEC_DEFAULT_LEVEL));
}

static bool bind_files_by_value(struct binder *binder, const struct stage *stage)
{
    const struct word *word = &stage->arguments[0].word;
    const char *path = word->text.bytes;
    struct file_content content = {
        bind_content,
        is_workbook(path) ? check_workbook_replaces : NULL,
        .is_typed = encoder_for_path(path) || is_workbook(path),
        .is_table = printer_for_path(path) && !path_has_extension(path, "json jsonl ndjson edn"),
    };

    if (binder->head && binder->head->type == &printed_node)
        return error_spell(binder->error, word->at, "printed rows have no columns to name files") ||
               error_hint(binder->error, "leave out `to`: save goes by the extension");
    return bind_save_each(binder, stage, content);
}

static bool save_bind(struct binder *binder, const struct stage *stage)
{
    const struct word *word = &stage->arguments[0].word;
    const char *path = word->text.bytes;
    const struct codec *codec = codec_for_path(path);

    for (const struct target *target = targets; target->bind; target++)
        if (target->prefix ? str_starts_with(word->text, str_of(target->prefix))
                           : !codec && path_has_extension(path, target->extensions))
            return target->bind(binder, stage);
    if (stage_option(stage, "--table")->given && path_is_sqlite(binder->arena, path))
        return bind_save_sqlite(binder, stage);
    if (stage_option(stage, "--table")->given || stage_option(stage, "--replace")->given ||
        stage_option(stage, "--append")->given)
        return error_spell(binder->error, NO_SPAN,
                           "--table, --replace and --append are only for a database") ||
               error_hint(binder->error, "as in save x.db --table NAME");
    if (stage_option(stage, "--ttl")->given)
        return error_spell(binder->error, NO_SPAN, "--ttl is only for redis://");
    if (stage_option(stage, "--sheet")->given && !is_workbook(path))
        return error_spell(binder->error, NO_SPAN, "--sheet is only for .xlsx");
    if (strstr(path, "://") && !path_is_s3(path))
        return error_spell(binder->error, word->at, "cannot save to a URL of this kind");
    if (is_plot(binder->head) && path_has_extension(path, "png svg pdf eps jpg jpeg gif webp html"))
        return error_spell(binder->error, word->at, "a plot is saved as .png, .svg or .txt");
    if (!check_writable(binder, word))
        return false;
    if (path_is_template(word->text))
        return bind_files_by_value(binder, stage);
    if (stage_option(stage, "--stale")->given)
        return error_spell(binder->error, NO_SPAN, "--stale is only for a path with a {column}");
    return bind_content(binder, stage) && bind_write(binder, path);
}

#define PRINT_OPTIONS                                                                              \
    { "--no-header", ARGUMENT_NONE, "omit the header" },                                           \
    {                                                                                              \
        "--excel", ARGUMENT_NONE,                                                                  \
            "CSV for a spreadsheet, escaping cells that would be read as formulas"                 \
    }

const struct op ops_save[] = {
    {
        .name = "to",
        .synopsis = "to FORMAT",
        .help =
            "Print as csv, tsv, json, jsonl, edn, markdown, table, vertical (one name and value "
            "per line) or arrow (a binary stream). json is one array; jsonl and edn have one value "
            "per line. When records are printed as a table, every key becomes a column.",
        .examples = { { "rows '[{\"a\":1},{\"b\":\"x, y\"}]' | to csv", "a,b\n1,\n,\"x, y\"\n" },
                      { "i[n s] i[1 007] header | to jsonl", "{\"n\":1,\"s\":\"007\"}\n" } },
        .verb = true,
        .arguments = { { "FORMAT", ARGUMENT_WORD,
                         .choices = "csv tsv json jsonl edn markdown table vertical arrow" } },
        .options = { PRINT_OPTIONS },
        .bind = to_bind,
    },
    {
        .name = "save",
        .synopsis = "save PATH",
        .help = "Write a file in the format of its extension, and output its path. The extension "
                "is .csv, .tsv, .json, .jsonl, .edn, .md, .xlsx, .parquet, .arrow or .feather, "
                "optionally followed by .gz, .zst, .xz, .bz2 or .lz4. For an SQLite file or a "
                "postgres:// URL, it writes a table in one transaction. With {column} in the path, "
                "it writes one file per value. A file appears only when it is complete. save never "
                "replaces a database, a workbook with several sheets, or a file that the same "
                "spell reads through a glob or a folder.",
        .examples = { { "rows '{\"a\":1}' | save one.csv.gz", "one.csv.gz\n" },
                      { "rows '[{\"k\":1,\"v\":2},{\"k\":3,\"v\":4}]' | save 'by/k={k}/v.csv'",
                        "by/k=1/v.csv\nby/k=3/v.csv\n" } },
        .verb = true,
        .input = OP_TEXT,
        .effects = EFFECT_WRITES,
        .arguments = { { "PATH", ARGUMENT_PATH } },
        .options = { PRINT_OPTIONS,
                     { "--stale", ARGUMENT_WORD,
                       "what to do with existing files that match a path with a {column}",
                       "keep remove" },
                     { "--sheet", ARGUMENT_WORD, "the name of a workbook's sheet" },
                     { "--table", ARGUMENT_WORD, "the table to create in a database" },
                     { "--replace", ARGUMENT_NONE, "replace that table, if it exists" },
                     { "--append", ARGUMENT_NONE,
                       "append to that table, matching columns by name" },
                     { "--ttl", ARGUMENT_COUNT, "seconds until keys in Redis expire" } },
        .bind = save_bind,
    },
    { 0 },
};

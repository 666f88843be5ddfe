/* The verbs that write: to and save. */
#include "format/reader.h"
#include "ops/compress.h"
#include "ops/formats.h"
#include "ops/ops.h"
#include "ops/plot.h"
#include "ops/read.h"
#include "ops/redis.h"
#include "ops/write.h"
#include "plan/files.h"

/* Places that are not files of a format. The path is the stage's first argument. */
static const struct target {
    const char *prefix;     /* of the path, such as "redis://"; or NULL */
    const char *extensions; /* or NULL */
    bool (*bind)(struct binder *binder, const struct stage *stage);
} targets[] = {
    { "redis://", NULL, bind_save_redis },
    { NULL, "png svg", bind_save_picture },
    { 0 },
};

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

static bool to_bind(struct binder *binder, const struct stage *stage)
{
    const struct printer *printer = printer_named(stage->arguments[0].word.text);

    return check_excel(binder, stage, printer->name) && printer->bind(binder, options_of(stage)) &&
           bind_step(binder, &printed_node, NULL);
}

/* Whether lines were read from files in a format, and so are in it already. */
static bool lines_are_in(const struct node *plan, const char *extensions)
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
    const struct printer *printer = printers;
    struct print_options options = options_of(stage);

    while (printer->name && !path_has_extension(path, printer->extensions))
        printer++;
    if (!check_excel(binder, stage, printer->name ? printer->name : ""))
        return false;
    if (path_has_extension(path, "parquet"))
        return bind_to_parquet(binder);
    if (binder->head && binder->head->type == &printed_node)
        return !options.excel || bind_csv_for_excel(binder);
    if (!printer->name && binder_schema(binder)->shape != SHAPE_TABLE)
        return bind_as_text(binder);
    if (!printer->name)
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

static bool save_bind(struct binder *binder, const struct stage *stage)
{
    const struct word *word = &stage->arguments[0].word;
    const char *path = word->text.bytes;
    const struct codec *codec = codec_for_path(path);

    for (const struct target *target = targets; target->bind; target++)
        if (target->prefix ? str_starts_with(word->text, str_of(target->prefix))
                           : path_has_extension(path, target->extensions))
            return target->bind(binder, stage);
    if (stage_option(stage, "--ttl")->given)
        return error_spell(binder->error, NO_SPAN, "--ttl is only for redis://");
    if (strstr(path, "://"))
        return error_spell(binder->error, word->at, "cannot save to a URL of this kind");
    if (is_plot(binder->head) && path_has_extension(path, "pdf eps jpg jpeg gif webp html"))
        return error_spell(binder->error, word->at, "a plot is saved as .png, .svg or .txt");
    if (path_has_extension(path, "xls xlsx ods"))
        return error_spell(binder->error, word->at, "cannot write a workbook") ||
               error_hint(binder->error, "save it as .csv, with --excel");
    return bind_printed(binder, stage, path) &&
           (!codec || bind_compress(binder, codec, CODEC_DEFAULT_LEVEL)) &&
           bind_write(binder, path);
}

#define PRINT_OPTIONS                                                                              \
    { "--no-header", ARGUMENT_NONE, "leave out the names" },                                       \
    {                                                                                              \
        "--excel", ARGUMENT_NONE, "CSV for a spreadsheet, with no cell that reads as a formula"    \
    }

const struct op ops_save[] = {
    {
        .name = "to",
        .synopsis = "to FORMAT",
        .help = "Print as csv, tsv, json, jsonl, edn, markdown or table. json is one array; jsonl "
                "and edn are a value a line. Records printed as a table get every key.",
        .examples = { { "rows '[{\"a\":1},{\"b\":\"x, y\"}]' | to csv", "a,b\n1,\n,\"x, y\"\n" },
                      { "i[n s] i[1 007] header | to jsonl", "{\"n\":1,\"s\":\"007\"}\n" } },
        .verb = true,
        .arguments = { { "FORMAT", ARGUMENT_WORD,
                         .choices = "csv tsv json jsonl edn markdown table" } },
        .options = { PRINT_OPTIONS },
        .bind = to_bind,
    },
    {
        .name = "save",
        .synopsis = "save PATH",
        .help =
            "Write a file in the format of its extension, and give its path. It is .csv, .tsv, "
            ".json, .jsonl, .edn, .md or .parquet, and may end in .gz, .zst, .xz, .bz2 or .lz4. "
            "The file appears only once it is whole.",
        .examples = { { "rows '{\"a\":1}' | save one.csv.gz", "one.csv.gz\n" } },
        .verb = true,
        .input = OP_TEXT,
        .effects = EFFECT_WRITES,
        .arguments = { { "PATH", ARGUMENT_PATH } },
        .options = { PRINT_OPTIONS,
                     { "--ttl", ARGUMENT_COUNT, "seconds until keys in Redis expire" } },
        .bind = save_bind,
    },
    { 0 },
};

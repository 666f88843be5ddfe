/* The command line of Hadoop Streaming and of madoop, as a verb that takes the rest of its spell.
 */
#include "base/file.h"
#include "ops/job.h"
#include "ops/ops.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_REDUCERS = 4, KEY_FIELDS_MAX = 100000 };

struct flags {
    struct parser *parser;
    struct job *job;
    struct job_ends ends;
    struct word mapper, combiner, reducer, partitioner, master;
    bool compares_by_fields;
};

static bool bad_value(const struct flags *flags, const struct word *value, const char *wanted)
{
    return error_spell(flags->parser->error, value->at, "expected %s", wanted);
}

static bool read_number(struct flags *flags, const struct word *value, unsigned least,
                        unsigned most, unsigned *number)
{
    struct number n = number_read(value->text);

    if (n.kind != NUMBER_INT || n.integer < least || n.integer > most)
        return error_spell(flags->parser->error, value->at, "expected a number from %u to %u",
                           least, most);
    *number = (unsigned)n.integer;
    return true;
}

static const char *read_letters(const char *at, struct key_range *range)
{
    for (; *at == 'n' || *at == 'r'; at++)
        *(*at == 'n' ? &range->numeric : &range->reversed) = true;
    return at;
}

/* FIELD[.CHARACTER][nr] */
static const char *read_place(const char *at, unsigned *field, unsigned *character,
                              struct key_range *range)
{
    char *end;

    *field = (unsigned)min_size(strtoul(at, &end, 10), KEY_FIELDS_MAX);
    if (*end == '.')
        *character = (unsigned)min_size(strtoul(end + 1, &end, 10), INT_MAX);
    return read_letters(end, range);
}

static bool add_range(struct flags *flags, struct key_ranges *ranges, struct key_range range)
{
    if (!(ranges->items =
              arena_grow(flags->parser->arena, ranges->items, ranges->count, sizeof range)))
        return error_memory(flags->parser->error);
    ranges->items[ranges->count++] = range;
    return true;
}

/* As sort takes them: -k2,2nr -k1.3, and -n or -r for each key that has no letters of its own. */
static bool read_ranges(struct flags *flags, const struct word *value, struct key_ranges *ranges)
{
    struct key_range whole = { 1, 1 };

    *ranges = (struct key_ranges){ 0 };
    for (const char *at = value->text.bytes; *(at += strspn(at, " \t"));) {
        struct key_range range = { 1, 1 };

        if (at[0] == '-' && (at[1] == 'n' || at[1] == 'r')) {
            at = read_letters(at + 1, &whole);
            continue;
        }
        if (strncmp(at, "-k", 2))
            return bad_value(flags, value, "options such as -k1,2 or -k2,2nr");
        at = read_place(at + 2, &range.first_field, &range.first_character, &range);
        if (*at == ',')
            at = read_place(at + 1, &range.last_field, &range.last_character, &range);
        if (!range.first_field || !range.first_character)
            return bad_value(flags, value, "fields and characters that count from 1");
        if (!add_range(flags, ranges, range))
            return false;
    }
    for (size_t i = 0; i < ranges->count; i++) {
        struct key_range *range = &ranges->items[i];

        if (!range->numeric && !range->reversed) {
            range->numeric = whole.numeric;
            range->reversed = whole.reversed;
        }
    }
    return ranges->count || add_range(flags, ranges, whole);
}

static bool read_separator(struct flags *flags, const struct word *value, struct str *separator)
{
    *separator = str_is(value->text, "\\t") ? STR("\t") : value->text;
    return separator->len || bad_value(flags, value, "a separator");
}

/* A setting that weir has no use for still reaches the programs, as a variable. */
static bool apply_setting(struct flags *flags, struct str name, const struct word *value)
{
    struct job *job = flags->job;

    if (str_in_list(name, "mapreduce.job.reduces mapred.reduce.tasks"))
        return read_number(flags, value, 0, REDUCERS_MAX, &job->reducers);
    if (str_is(name, "stream.num.map.output.key.fields"))
        return read_number(flags, value, 1, KEY_FIELDS_MAX, &job->key_fields);
    if (str_is(name, "stream.map.output.field.separator"))
        return read_separator(flags, value, &job->separator);
    if (str_in_list(name,
                    "mapreduce.map.output.key.field.separator map.output.key.field.separator"))
        return read_separator(flags, value, &job->key_separator);
    if (str_in_list(
            name, "mapreduce.partition.keypartitioner.options mapred.text.key.partitioner.options"))
        return read_ranges(flags, value, &job->partition_ranges);
    if (str_in_list(name,
                    "mapreduce.partition.keycomparator.options mapred.text.key.comparator.options"))
        return read_ranges(flags, value, &job->sort_ranges);
    if (str_in_list(name,
                    "mapreduce.job.output.key.comparator.class mapred.output.key.comparator.class"))
        return (flags->compares_by_fields =
                    str_ends_with(value->text, STR("KeyFieldBasedComparator"))) ||
               bad_value(flags, value, "KeyFieldBasedComparator, as weir runs no Java");
    if (str_in_list(name, "num.key.fields.for.partition")) {
        struct key_range range = { 1, 1 };

        return read_number(flags, value, 1, KEY_FIELDS_MAX, &range.last_field) &&
               add_range(flags, &job->partition_ranges, range);
    }
    if (str_is(name, "stream.non.zero.exit.is.failure"))
        job->ignores_status = str_is(value->text, "false");
    return true;
}

static bool add_variable(struct flags *flags, const struct word *pair, bool is_setting)
{
    struct paths *variables = &flags->job->environment;
    const char *equals = strchr(pair->text.bytes, '=');

    if (!equals || equals == pair->text.bytes)
        return bad_value(flags, pair, "NAME=VALUE");
    if (!paths_add(variables, flags->parser->arena, pair->text, flags->parser->error))
        return false;
    for (char *at = (char *)variables->items[variables->count - 1]; is_setting && *at != '='; at++)
        *at = (char)(is_word_byte(*at) ? *at : '_');
    return !is_setting || apply_setting(flags, str_between(pair->text.bytes, equals),
                                        &(struct word){ str_of(equals + 1), pair->at });
}

/* PATH, or PATH#NAME. */
static bool ship(struct flags *flags, struct str entry, struct span at)
{
    struct job *job = flags->job;
    struct arena *arena = flags->parser->arena;
    char *path = (char *)arena_str(arena, entry).bytes, whole[PATH_MAX];

    if (!path || !(job->files = arena_grow(arena, job->files, job->file_count, sizeof *job->files)))
        return error_memory(flags->parser->error);

    char *alias = access(path, F_OK) ? strrchr(path, '#') : NULL, *slash;

    if (alias)
        *alias++ = '\0';
    if (!realpath(path, whole))
        return path_missing(path, at, flags->parser->error);
    while ((slash = strrchr(path, '/')) && !slash[1] && slash > path)
        *slash = '\0';

    struct shipped_file file = { arena_str(arena, str_of(whole)).bytes, alias   ? alias
                                                                        : slash ? slash + 1
                                                                                : path };

    if (strchr(file.name, '/') || str_in_list(str_of(file.name), ". ..") || !file.name[0])
        return error_spell(flags->parser->error, at,
                           "%s cannot be the name of a file in the task's folder", file.name);
    job->files[job->file_count++] = file;
    return file.path || error_memory(flags->parser->error);
}

static bool ship_all(struct flags *flags, const struct word *list)
{
    for (const char *at = list->text.bytes, *end; *at; at = end + !!*end)
        if (!ship(flags, str_between(at, end = strchrnul(at, ',')), list->at))
            return false;
    return true;
}

static bool apply_flag(struct flags *flags, struct str flag, const struct word *value)
{
    const char *programs[] = { "-mapper", "-combiner", "-reducer", "-partitioner", "--master" };
    struct word *words[] = { &flags->mapper, &flags->combiner, &flags->reducer, &flags->partitioner,
                             &flags->master };
    struct str output = value->text;

    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (str_is(flag, programs[i])) {
            *words[i] = *value;
            return true;
        }
    if (str_is(flag, "-input"))
        return strstr(value->text.bytes, "://") || path_matches(value->text.bytes)
                   ? paths_add(&flags->ends.inputs, flags->parser->arena, value->text,
                               flags->parser->error)
                   : path_missing(value->text.bytes, value->at, flags->parser->error);
    if (str_is(flag, "-numReduceTasks"))
        return read_number(flags, value, 0, REDUCERS_MAX, &flags->job->reducers);
    if (str_in_list(flag, "-cmdenv -D -jobconf"))
        return add_variable(flags, value, !str_is(flag, "-cmdenv"));
    if (str_in_list(flag, "-file -files"))
        return str_is(flag, "-file") ? ship(flags, value->text, value->at) : ship_all(flags, value);
    while (output.len > 1 && output.bytes[output.len - 1] == '/')
        output.len--;
    return (flags->ends.output = arena_str(flags->parser->arena, output).bytes) ||
           error_memory(flags->parser->error);
}

static bool read_flag(struct flags *flags)
{
    static const char valued[] = "-input -output -mapper -combiner -reducer -partitioner "
                                 "-numReduceTasks -cmdenv -D -jobconf -file -files --master";
    struct parser *parser = flags->parser;
    struct str rest = parser_rest(parser);
    bool joined = str_starts_with(rest, STR("-D")) && rest.len > 2;
    struct word flag, value;

    if (!parse_bytes(parser, joined ? 2 : rest.len, &flag))
        return false;
    if (str_in_list(flag.text, "-v -verbose --verbose"))
        return true;
    if (!str_in_list(flag.text, valued)) {
        (void)error_spell(parser->error, flag.at, "mapreduce has no flag %s", flag.text.bytes);
        return error_hint(parser->error, "its flags are %s", valued);
    }
    if (!joined && !parser_advance(parser))
        return false;
    if (!parser->word.text.bytes)
        return error_spell(parser->error, flag.at, "%s needs a value", flag.text.bytes);
    return parse_bytes(parser, parser_rest(parser).len, &value) &&
           apply_flag(flags, flag.text, &value);
}

static bool read_program(struct flags *flags, const struct word *command, struct program *program)
{
    struct str text = command->text;

    if (!text.bytes || str_in_list(text, "org.apache.hadoop.mapred.lib.IdentityMapper "
                                         "org.apache.hadoop.mapred.lib.IdentityReducer"))
        return true;
    if (str_starts_with(text, STR("org.apache.")) || str_is(text, "aggregate"))
        return error_spell(flags->parser->error, command->at, "%s is Java, which weir does not run",
                           text.bytes);
    return job_program(flags->job, command, program, flags->parser->arena, flags->parser->error);
}

static bool settle(struct flags *flags, struct span at)
{
    struct job *job = flags->job;

    if (!flags->ends.inputs.count || !flags->ends.output)
        return error_spell(flags->parser->error, at, "mapreduce needs %s",
                           flags->ends.inputs.count ? "-output" : "-input");
    if (str_is(flags->reducer.text, "NONE"))
        job->reducers = 0;
    if (!flags->compares_by_fields)
        job->sort_ranges.count = 0;
    job->partitions_by_fields =
        str_ends_with(flags->partitioner.text, STR("KeyFieldBasedPartitioner"));
    return read_program(flags, &flags->mapper, &job->mapper) &&
           (!job->reducers || (read_program(flags, &flags->combiner, &job->combiner) &&
                               read_program(flags, &flags->reducer, &job->reducer) &&
                               (job->partitions_by_fields ||
                                read_program(flags, &flags->partitioner, &job->partitioner))));
}

static bool streaming_parse(struct parser *parser, struct stage *stage)
{
    struct flags *flags = PARSER_NEW(parser, struct flags);

    if (!(stage->params = flags) || !(flags->job = job_new(parser->arena)))
        return error_memory(parser->error);
    flags->parser = parser;
    flags->master = stage_option(stage, "--master")->word;
    flags->job->reducers = DEFAULT_REDUCERS;
    flags->job->cr_ends_lines = true;
    if (stage_option(stage, "--example")->given)
        return true;
    for (;;) {
        if (!parser_advance(parser))
            return false;
        if (!parser->word.text.bytes || str_is(parser->word.text, "|"))
            return settle(flags, stage->at);
        if (!read_flag(flags))
            return false;
    }
}

static bool copy_example(struct step *step, const char *name, mode_t mode, struct error *err)
{
    char from[PATH_MAX], to[PATH_MAX];
    struct draft draft = { 0 };
    struct buf text = { 0 };

    snprintf(from, sizeof from, "%s/examples/mapreduce/%s", step->context->share, name);
    snprintf(to, sizeof to, "example/%s", name);

    bool ok = (file_read(from, &text) || error_errno(err, "cannot read %s", from)) &&
              draft_open(&draft, to, mode, err) && draft_write(&draft, buf_str(&text), err) &&
              draft_commit(&draft, false, err);

    draft_release(&draft);
    buf_release(&text);
    return ok;
}

static bool example_finish(struct step *step, struct error *err)
{
    if (mkdir("example", 0777))
        return error_errno(err, "cannot make the folder example");
    if (!copy_example(step, "input/input01.txt", 0666, err) ||
        !copy_example(step, "input/input02.txt", 0666, err) ||
        !copy_example(step, "map.py", 0777, err) || !copy_example(step, "reduce.py", 0777, err) ||
        !copy_example(step, "partition.py", 0777, err))
        return false;
    context_note(step->context, "Made the folder example. Try:");
    context_note(step->context, "  weir mapreduce -input example/input -output example/output "
                                "-mapper example/map.py -reducer example/reduce.py");
    context_note(step->context, "  cat example/output/part-*");
    return true;
}

static const struct node_type example_node = { .name = "make the example",
                                               .finish = example_finish };

static bool streaming_bind(struct binder *binder, const struct stage *stage)
{
    const struct flags *flags = stage->params;

    bind_without_stdin(binder);
    if (binder->head)
        return error_spell(binder->error, stage->at, "streaming reads its -input, and no rows") ||
               error_hint(binder->error, "for rows, use mapreduce MAP REDUCE");
    if (stage_option(stage, "--example")->given)
        return bind_step(binder, &example_node, NULL);
    if (flags->master.text.bytes)
        binder->context->master = flags->master.text.bytes;
    return bind_job(binder, flags->job, flags->ends);
}

const struct op ops_streaming[] = {
    {
        .name = "streaming",
        .synopsis = "streaming -input PATH -output FOLDER -mapper COMMAND -reducer COMMAND",
        .help = "Run a Hadoop Streaming or madoop job; `weir mapreduce -input …` is the same. "
                "Also -combiner, -partitioner, -numReduceTasks, -cmdenv, -file, -files and -D. It "
                "gives no rows.",
        .examples = { { "n3 \\>in.txt\nstreaming -input in.txt -output out -mapper cat -reducer "
                        "'wc -l' -numReduceTasks 1\nout/part-00000",
                        "in.txt\n3\n" } },
        .verb = true,
        .input = OP_AS_IS,
        .effects = EFFECT_COMMAND | EFFECT_WRITES,
        .options = { { "--example", ARGUMENT_NONE, "make the folder example, with a job to try" },
                     { "--master", ARGUMENT_WORD, "run on this Spark cluster" },
                     { "--verbose", ARGUMENT_NONE, "accepted, as madoop has it" } },
        .parse = streaming_parse,
        .bind = streaming_bind,
    },
    { 0 },
};

/*
 * The verb `streaming` reads the rest of its spell as the command line of Hadoop Streaming or
 * madoop.
 */
#include "cluster/streaming.h"

#include "base/os/file.h"
#include "lang/ops.h"
#include "lang/syntax/filling.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_REDUCERS = 4 };

/* Add a file for the tasks' folder, which is given as PATH or as PATH#NAME. */
static bool ship(struct flags *flags, struct str entry, struct span at)
{
    struct job *job = flags->job;
    struct arena *arena = flags->parser->arena;
    char *path = (char *)arena_str(arena, entry).bytes, whole[PATH_MAX];

    if (!path)
        return error_memory(flags->parser->error);
    job->files = arena_grow(arena, job->files, job->file_count, sizeof *job->files);
    if (!job->files)
        return error_memory(flags->parser->error);

    char *alias = access(path, F_OK) ? strrchr(path, '#') : NULL;

    if (alias)
        *alias++ = '\0';
    if (!realpath(path, whole))
        return path_missing(path, at, flags->parser->error);
    for (size_t len = strlen(path); len > 1 && path[len - 1] == '/'; len--)
        path[len - 1] = '\0';

    const char *slash = strrchr(path, '/'), *base_name = slash ? slash + 1 : path;
    struct shipped_file file = { arena_str(arena, str_of(whole)).bytes, alias ? alias : base_name };

    if (strchr(file.name, '/') || str_in_list(str_of(file.name), ". ..") || !file.name[0])
        return error_spell(flags->parser->error, at,
                           "%s cannot be the name of a file in the task's folder", file.name);
    job->files[job->file_count++] = file;
    return file.path || error_memory(flags->parser->error);
}

static bool ship_all(struct flags *flags, const struct word *list)
{
    for (const char *at = list->text.bytes; *at;) {
        const char *end = strchrnul(at, ',');

        if (!ship(flags, str_between(at, end), list->at))
            return false;
        at = *end ? end + 1 : end;
    }
    return true;
}

/* The length of text before its first comma or closing brace that is in no braces. */
static size_t alternative_length(const char *text)
{
    size_t len = 0;

    for (size_t depth = 0; text[len] && (depth || !strchr(",}", text[len])); len++)
        depth += (size_t)((text[len] == '{') - (text[len] == '}'));
    return len;
}

/* The brace that closes a list of alternatives, or the end of the text. */
static const char *list_end(const char *list)
{
    list += alternative_length(list);
    while (*list == ',')
        list += 1 + alternative_length(list + 1);
    return list;
}

static bool add_input(struct flags *flags, const char *pattern, struct span at);

/* Add each of a,b,c at list, between the text before its braces and the text after them. */
static bool add_alternatives(struct flags *flags, struct str before, const char *list,
                             struct span at)
{
    const char *end = list_end(list);

    for (size_t len; list <= end; list += len + 1) {
        len = alternative_length(list);

        struct str pattern = arena_printf(flags->parser->arena, "%.*s%.*s%s", STR_ARG(before),
                                          (int)len, list, end + (*end == '}'));

        if (!pattern.bytes)
            return error_memory(flags->parser->error);
        if (!add_input(flags, pattern.bytes, at))
            return false;
    }
    return true;
}

/* Hadoop takes lists such as a,b and {a,b}.txt. A file that has such a name is taken as it is. */
static bool add_input(struct flags *flags, const char *pattern, struct span at)
{
    const char *brace = strchr(pattern, '{');

    if (path_matches(pattern))
        return paths_add(&flags->ends.inputs, flags->parser->arena, str_of(pattern),
                         flags->parser->error);
    if (strlen(pattern) >= PATH_MAX)
        return path_missing(pattern, at, flags->parser->error);
    if (pattern[alternative_length(pattern)] == ',' && !*list_end(pattern))
        return add_alternatives(flags, STR(""), pattern, at);
    if (brace && *list_end(brace + 1))
        return add_alternatives(flags, str_between(pattern, brace), brace + 1, at);
    if (!strstr(pattern, "://"))
        return path_missing(pattern, at, flags->parser->error);
    return paths_add(&flags->ends.inputs, flags->parser->arena, str_of(pattern),
                     flags->parser->error);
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
        return add_input(flags, value->text.bytes, value->at);
    if (str_is(flag, "-numReduceTasks"))
        return streaming_set_reducers(flags, value);
    if (str_in_list(flag, "-cmdenv -D -jobconf"))
        return streaming_add_variable(flags, value, !str_is(flag, "-cmdenv"));
    if (str_in_list(flag, "-file -files"))
        return str_is(flag, "-file") ? ship(flags, value->text, value->at) : ship_all(flags, value);
    while (output.len > 1 && output.bytes[output.len - 1] == '/')
        output.len--;
    flags->ends.output = arena_str(flags->parser->arena, output).bytes;
    return flags->ends.output || error_memory(flags->parser->error);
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
    if (flag.text.bytes[0] != '-' && str_in_list(flags->last, "-input -file"))
        return apply_flag(flags, flags->last, &flag);
    flags->last = flag.text;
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

    bool ok = str_in_list(flag.text, "-mapper -combiner -reducer -partitioner")
                  ? parse_command(parser, &value)
                  : parse_bytes(parser, parser_rest(parser).len, &value);

    return ok && apply_flag(flags, flag.text, &value);
}

static bool read_program(struct flags *flags, const struct word *command,
                         struct job_program *program)
{
    struct str text = command->text;

    if (!text.bytes || str_in_list(text, "org.apache.hadoop.mapred.lib.IdentityMapper "
                                         "org.apache.hadoop.mapred.lib.IdentityReducer"))
        return true;
    if (str_starts_with(text, STR("org.apache.")) || str_is(text, "aggregate"))
        return error_spell(flags->parser->error, command->at, "%s is Java, which weir does not run",
                           text.bytes);
    return job_parse_program(flags->job, command, program, flags->parser->arena,
                             flags->parser->error);
}

static bool settle(struct flags *flags, struct span at)
{
    struct job *job = flags->job;

    if (!flags->ends.inputs.count || !flags->ends.output)
        return error_spell(flags->parser->error, at, "mapreduce needs %s",
                           flags->ends.inputs.count ? "-output" : "-input");
    if (str_is(flags->reducer.text, "NONE"))
        job->reducers = 0;
    if (!streaming_settle(flags))
        return false;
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

    stage->params = flags;
    if (!stage->params)
        return error_memory(parser->error);
    flags->job = job_new(parser->arena);
    if (!flags->job)
        return error_memory(parser->error);
    flags->parser = parser;
    flags->last = STR("");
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
        .help = "Run a Hadoop Streaming or madoop job, like `weir mapreduce -input …`. It also "
                "accepts -combiner, -partitioner, -numReduceTasks, -cmdenv, -file, -files and -D. "
                "It outputs no rows.",
        .examples = { { "n3 \\>in.txt\nstreaming -input in.txt -output out -mapper cat -reducer "
                        "'wc -l' -numReduceTasks 1\nout/part-00000",
                        "in.txt\n3\n" } },
        .verb = true,
        .input = OP_AS_IS,
        .effects = EFFECT_COMMAND | EFFECT_WRITES,
        .options = { { "--example", ARGUMENT_NONE,
                       "create a folder named example, with a sample job" },
                     { "--master", ARGUMENT_WORD, "run on this Spark cluster" },
                     { "--verbose", ARGUMENT_NONE, "accepted for compatibility with madoop" } },
        .parse = streaming_parse,
        .bind = streaming_bind,
    },
    { 0 },
};

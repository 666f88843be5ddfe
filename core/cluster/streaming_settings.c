/* Hadoop's settings. One that would change a job's output is honoured or refused. */
#include "cluster/streaming.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

enum { KEY_FIELDS_MAX = 100000 };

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

/* Read a position in a key, which is spelled FIELD[.CHARACTER][nr]. */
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

/*
 * Read keys as sort does: -k2,2nr -k1.3, where -n and -r apply to keys with no letters of their
 * own.
 */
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

static bool read_truth(struct flags *flags, const struct word *value, bool *truth)
{
    *truth = !strcasecmp(value->text.bytes, "true");
    return *truth || !strcasecmp(value->text.bytes, "false") ||
           bad_value(flags, value, "true or false");
}

bool streaming_set_reducers(struct flags *flags, const struct word *value)
{
    return read_number(flags, value, 0, REDUCERS_MAX, &flags->job->reducers);
}

/* weir lacks these settings, which change Hadoop's output unless they have the value given here. */
static const struct unhonoured {
    const char *pattern; /* for fnmatch, of the current names and the deprecated ones */
    const char *neutral; /* or NULL */
} unhonoured[] = {
    { "mapreduce.output.fileoutputformat.compress", "false" },
    { "mapred.output.compress", "false" },
    { "mapred?(uce.output).textoutputformat.separator", "\t" },
    { "mapreduce.output.@(basename|lazyoutputformat.*|fileoutputformat.outputdir)" },
    { "mapred.@(input|output).dir" },
    { "mapreduce.input.fileinputformat.inputdir" },
    { "mapreduce.input.fileinputformat.split.minsize", "0" },
    { "mapred.min.split.size", "0" },
    { "mapred?(uce.input).linerecordreader.?(line.)maxlength" },
    { "textinputformat.record.delimiter", "\n" },
    { "stream.@(map|reduce).@(input|output)", "text" },
    { "stream.@(map|reduce).@(input|output).field.separator", "\t" },
    { "stream.map.input.ignoreKey", "true" },
    { "stream.stderr.reporter.prefix", "reporter:" },
    { "stream.@(*.streamprocessor|recordreader.*|addenvironment)" },
    { "@(mapred|mapreduce|stream).*.class" },
    { "mapreduce.@(map|reduce).env?(.*)" },
    { "mapred?(.map|.reduce).child.env" },
    { "mapred?(uce.job).cache.@(files|archives)" },
    { "mapreduce.@(map.skip.maxrecords|reduce.skip.maxgroups)", "0" },
    { "mapred.skip.@(map.max.skip.records|reduce.max.skip.groups)", "0" },
};

/* Any other setting only tunes a cluster or belongs to the job's programs, which see it. */
static bool check_harmless(struct flags *flags, struct str name, const struct word *value)
{
    struct error *err = flags->parser->error;
    const char *ended = arena_str(flags->parser->arena, name).bytes;
    const char *given = str_is(value->text, "\\t") ? "\t" : value->text.bytes;

    if (!ended)
        return error_memory(err);
    for (const struct unhonoured *setting = unhonoured; setting < unhonoured + COUNT_OF(unhonoured);
         setting++)
        if (!fnmatch(setting->pattern, ended, FNM_EXTMATCH) &&
            (!setting->neutral || strcasecmp(given, setting->neutral)))
            return error_spell(err, value->at,
                               "weir does not honour %s, which would change the job's output",
                               ended) ||
                   error_hint(err, "leave it out");
    return true;
}

static bool apply_setting(struct flags *flags, struct str name, const struct word *value)
{
    struct job *job = flags->job;

    if (str_in_list(name, "mapreduce.job.reduces mapred.reduce.tasks"))
        return streaming_set_reducers(flags, value);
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
    if (str_in_list(
            name, "mapreduce.job.output.key.comparator.class mapred.output.key.comparator.class")) {
        flags->compares_by_fields = str_ends_with(value->text, STR("KeyFieldBasedComparator"));
        return flags->compares_by_fields ||
               bad_value(flags, value, "KeyFieldBasedComparator, as weir runs no Java");
    }
    if (str_is(name, "num.key.fields.for.partition"))
        return read_number(flags, value, 1, KEY_FIELDS_MAX, &flags->partition_fields);
    if (str_in_list(
            name, "mapreduce.input.fileinputformat.input.dir.recursive mapred.input.dir.recursive"))
        return read_truth(flags, value, &job->reads_subfolders);
    if (str_is(name, "stream.non.zero.exit.is.failure")) {
        job->ignores_status = !strcasecmp(value->text.bytes, "false");
        return true;
    }
    return check_harmless(flags, name, value);
}

bool streaming_add_variable(struct flags *flags, const struct word *pair, bool is_setting)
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

bool streaming_settle(struct flags *flags)
{
    struct job *job = flags->job;

    if (!flags->compares_by_fields)
        job->sort_ranges.count = 0;
    if (!flags->partition_fields)
        return true;
    job->partition_ranges.count = 0; /* Hadoop prefers the count to any -k options. */
    return add_range(flags, &job->partition_ranges,
                     (struct key_range){ 1, 1, flags->partition_fields });
}

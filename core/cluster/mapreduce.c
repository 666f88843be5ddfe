/* The verb mapreduce, and ni's HS and HDS, run jobs whose phases are spells or programs. */
#include "base/os/file.h"
#include "base/redact.h"
#include "cluster/job.h"
#include "cluster/spark/application.h"
#include "engine/drive.h"
#include "exec/lower.h"
#include "lang/ops.h"

#include <stdlib.h>
#include <unistd.h>

enum { MAP, COMBINE, REDUCE, PHASES };

/* A phase is a spell or a command. With neither, its lines pass unchanged. */
struct phase {
    const struct spell *spell;
    struct word command;
};

struct phases {
    struct phase of[PHASES];
    unsigned reducers;
};

/* Empty quotes keep a word such as `plc` from being refused as a guess at a verb. */
static void add_stage(struct buf *text, const struct stage *stage)
{
    bool takes_text = !stage->op->verb && (stage->op->free_text || stage->spell);
    bool unquoted = !stage->quotes[0] && !memchr(stage->text.bytes, '\'', stage->text.len);

    buf_add_text(text, text->len ? " | " : "");
    buf_add_text(text, takes_text && unquoted ? "''" : "");
    buf_printf(text, "%.1s%.*s%.1s", &stage->quotes[0], STR_ARG(stage->text), &stage->quotes[1]);
}

/* Have each task run the spell in a weir of its own. */
static bool spell_as_program(struct binder *binder, const struct spell *spell,
                             struct job_program *program)
{
    const char **argv = BINDER_ARRAY(binder, const char *, 6);
    struct buf text = { 0 };

    if (spell->first->definitions)
        return error_spell(binder->error, NO_SPAN,
                           "closures and settings do not reach the tasks of this job");
    for (const struct stage *stage = spell->first; stage; stage = stage->next)
        add_stage(&text, stage);
    *program =
        (struct job_program){ text.failed ? NULL : arena_str(binder->arena, buf_str(&text)).bytes,
                              argv, true };
    buf_release(&text);
    if (!argv || !program->name)
        return error_memory(binder->error);
    argv[0] = weir_program(binder->arena, binder->context->share);
    if (!argv[0])
        return error_memory(binder->error);
    if (redact_finds_password(str_of(program->name))) {
        (void)error_spell(binder->error, NO_SPAN,
                          "a URL's password would appear in the command line of each task");
        return error_hint(binder->error, "read the URL before the job");
    }
    argv[1] = "--threads";
    argv[2] = "1";
    argv[3] = "-c";
    argv[4] = program->name;
    return binder->binding->host->check_task(binder, str_of(program->name));
}

static bool phase_as_program(struct binder *binder, struct job *job, const struct phase *phase,
                             struct job_program *program)
{
    if (phase->spell)
        return !phase->spell->first || spell_as_program(binder, phase->spell, program);
    return !phase->command.text.bytes ||
           job_parse_program(job, &phase->command, program, binder->arena, binder->error);
}

/* A job with no programs and no reducers only writes its rows as part files. */
static bool bind_output(struct binder *binder, const char *folder)
{
    struct job *job = job_new(binder->arena);

    if (!job)
        return error_memory(binder->error);
    job->reducers = 0;
    return bind_job(binder, job, (struct job_ends){ .output = folder });
}

/*
 * On one machine a spell needs no task: it becomes more stages of this plan, which the engine runs
 * in parallel. That holds for the mapper and its combiner, and for the reducer where there is only
 * one.
 */
static bool bind_phases(struct binder *binder, const struct phases *phases, struct job_ends ends)
{
    const struct phase *phase = phases->of;
    struct job *job = job_new(binder->arena);
    bool here = !binder->context->master;
    bool maps_inline = here && phase[MAP].spell && !ends.inputs.count;
    bool combines_inline = maps_inline && phase[COMBINE].spell;
    bool reduces_inline = here && phase[REDUCE].spell && phases->reducers == 1;

    if (!job)
        return error_memory(binder->error);
    if (!(maps_inline ? bind_spell(binder, phase[MAP].spell)
                      : phase_as_program(binder, job, &phase[MAP], &job->mapper)))
        return false;
    if (!(combines_inline ? bind_job(binder, job, (struct job_ends){ 0 }) &&
                                bind_spell(binder, phase[COMBINE].spell)
                          : phase_as_program(binder, job, &phase[COMBINE], &job->combiner)))
        return false;
    job->reducers = max_size(phases->reducers, job->combiner.argv != NULL);
    if (!reduces_inline)
        return phase_as_program(binder, job, &phase[REDUCE], &job->reducer) &&
               bind_job(binder, job, ends);
    if (!bind_job(binder, job, (struct job_ends){ ends.inputs }) ||
        !bind_spell(binder, phase[REDUCE].spell))
        return false;
    return !ends.output || bind_output(binder, ends.output);
}

static bool mapreduce_parse(UNUSED struct parser *parser, struct stage *stage)
{
    if (!stage->arguments[0].spell || !stage->arguments[1].spell)
        stage->effects |= EFFECT_COMMAND;
    return true;
}

static struct phase phase_of(const struct argument *argument)
{
    return argument->spell ? (struct phase){ argument->spell }
                           : (struct phase){ .command = argument->word };
}

static bool mapreduce_bind(struct binder *binder, const struct stage *stage)
{
    const struct argument *reducers = stage_option(stage, "--reducers"),
                          *combiner = stage_option(stage, "--combiner");
    struct phases phases = { { phase_of(&stage->arguments[0]), phase_of(combiner),
                               phase_of(&stage->arguments[1]) },
                             reducers->given ? (unsigned)reducers->count : 1 };

    if (reducers->given && (!reducers->count || reducers->count > REDUCERS_MAX))
        return error_spell(binder->error, reducers->word.at, "expected a number from 1 to %d",
                           REDUCERS_MAX);
    return bind_phases(binder, &phases, (struct job_ends){ 0 });
}

/* Each of the three phases is a sub-spell, `:` for no change, or `_` for none. */
static bool hadoop_parse(struct parser *parser, struct stage *stage)
{
    static const struct spell unchanged;
    struct phases *phases = PARSER_NEW(parser, struct phases);

    if (!(stage->params = phases))
        return false;
    for (struct phase *phase = phases->of; phase < phases->of + PHASES; phase++) {
        if (!parser_rest(parser).len && !parser_advance(parser))
            return false;
        if (parser_take(parser, "_"))
            continue;
        phase->spell = parser_take(parser, ":") ? &unchanged : parse_sub_spell(parser, stage);
        if (!phase->spell)
            return false;
    }
    phases->reducers = phases->of[REDUCE].spell != NULL;
    if (!phases->of[MAP].spell)
        phases->of[MAP].spell = &unchanged;
    return true;
}

static bool hds_bind(struct binder *binder, const struct stage *stage)
{
    return bind_phases(binder, stage->params, (struct job_ends){ 0 });
}

/* The path that a row names, if it is a folder, an address on HDFS, or what HS gave. */
static struct str path_in_row(const struct binder *binder, struct str row)
{
    const char *slashes = memmem(row.bytes, row.len, "://", 3);

    if (slashes && str_in_list(str_between(row.bytes, slashes), "hdfs hdfst")) {
        struct str path = str_between(slashes + 3, row.bytes + row.len);

        return arena_printf(binder->arena, "%s%.*s", binder->context->master ? "hdfs://" : "",
                            STR_ARG(path));
    }
    row = arena_str(binder->arena, row);
    if (row.bytes && (str_ends_with(row, STR("/part-*")) ||
                      (strchr(row.bytes, '/') && path_is_folder(row.bytes))))
        return row;
    return STR("");
}

struct input_listing {
    struct binder *binder;
    struct paths paths;
    bool holds_data, failed;
};

static bool list_paths(void *arg, struct batch *batch)
{
    struct input_listing *listing = arg;
    struct binder *binder = listing->binder;
    const struct value *rows = batch_rows(batch);

    listing->failed = !rows && !error_memory(binder->error);
    for (size_t row = 0; !listing->failed && !listing->holds_data && row < batch->count; row++) {
        struct str path = path_in_row(binder, value_str(rows[row]));

        listing->holds_data = path.bytes && !path.len;
        listing->failed =
            !listing->holds_data && !paths_add(&listing->paths, binder->arena, path, binder->error);
    }
    return listing->failed || listing->holds_data;
}

/* A job with no output has no parts, and a pattern that matches nothing would be an error. */
static bool pattern_finish(struct step *step, struct error *err)
{
    struct arena arena = { 0 };
    struct str pattern = arena_printf(&arena, "%s/part-*\n", (const char *)step->params);
    const char *first = arena_printf(&arena, "%s/part-00000", (const char *)step->params).bytes;
    struct draft empty = { 0 };
    bool ok = ((pattern.bytes && first) || error_memory(err)) &&
              (!access(first, F_OK) ||
               (draft_open(&empty, first, 0666, err) && draft_commit(&empty, false, err))) &&
              step_drive_text(step, pattern, err);

    draft_release(&empty);
    arena_release(&arena);
    return ok;
}

static const struct node_type pattern_node = { .name = "name the parts",
                                               .is_sink = true,
                                               .finish = pattern_finish };

static void remove_if_empty(void *folder)
{
    rmdir(folder);
}

static bool hs_bind(struct binder *binder, const struct stage *stage)
{
    struct input_listing listing = { binder };
    char *home;

    if (!bind_as_lines(binder) || !bind_peek(binder, list_paths, &listing) || listing.failed ||
        !binder_may_run(binder, &(struct rel){ .effects = EFFECT_WRITES }))
        return false;
    home = scratch_make_folder(binder->arena, "job", binder->error);
    if (!home || !binder_defer(binder, remove_if_empty, home))
        return false;

    struct job_ends ends = { listing.holds_data ? (struct paths){ 0 } : listing.paths,
                             arena_printf(binder->arena, "%s/output", home).bytes };

    return (ends.output || error_memory(binder->error)) &&
           bind_phases(binder, stage->params, ends) &&
           bind_node(binder, (struct node){ &pattern_node, ends.output, .schema = SCHEMA_LINES });
}

const struct op ops_mapreduce[] = {
    {
        .name = "mapreduce",
        .synopsis = "mapreduce MAP REDUCE",
        .help = "Pass the rows through MAP, sort its output, and pass that through REDUCE. Each is "
                "a [ spell ], or a program that reads and writes lines. With --master before the "
                "spell, the job runs on Spark.",
        .examples = { { "i'b a b' | mapreduce [ FW Z1 ] [ c ]", "1\ta\n2\tb\n" },
                      { "ib ia | mapreduce 'tr a-z A-Z' cat", "A\nB\n" } },
        .verb = true,
        .arguments = { { "MAP", ARGUMENT_PROGRAM }, { "REDUCE", ARGUMENT_PROGRAM } },
        .options = { { "--reducers", ARGUMENT_COUNT,
                       "partition the keys among N reducers, which run in parallel" },
                     { "--combiner", ARGUMENT_PROGRAM,
                       "run on the sorted output of each map task, to shrink it" } },
        .parse = mapreduce_parse,
        .bind = mapreduce_bind,
    },
    {
        .name = "HDS",
        .synopsis = "HDS[MAP] [COMBINE] [REDUCE]",
        .help = "Run a MapReduce job on the rows, and output its result. Write : for a step that "
                "passes rows through, and _ to omit a step.",
        .examples = { { "ib ia ib HDS: _ c", "1\ta\n2\tb\n" } },
        .parse = hadoop_parse,
        .bind = hds_bind,
    },
    {
        .name = "HS",
        .synopsis = "HS[MAP] [COMBINE] [REDUCE]",
        .help = "Run a MapReduce job on the rows, or on the folders that they name, and output a "
                "pattern that matches its part files. The files are in a new folder in TMPDIR; "
                "read them with \\<.",
        .effects = EFFECT_WRITES,
        .examples = { { "ib ia ib HS: _ c \\<", NULL } },
        .parse = hadoop_parse,
        .bind = hs_bind,
    },
    { 0 },
};

/* Making a job, and binding it to run here or on Spark. */
#include "cluster/job.h"

#include "base/os/file.h"
#include "cluster/spark/streaming.h"
#include "engine/drive.h"
#include "lang/ni/files/write.h"
#include "lang/syntax/parser.h"
#include "plan/input/files.h"
#include "plan/input/guard.h"

#include <limits.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct job *job_new(struct arena *arena)
{
    struct job *job = ARENA_NEW(arena, struct job);

    if (job)
        *job = (struct job){
            .reducers = 1, .separator = STR("\t"), .key_fields = 1, .key_separator = STR("\t")
        };
    return job;
}

static bool is_file(const char *path)
{
    struct stat info;

    return !stat(path, &info) && S_ISREG(info.st_mode);
}

static bool split_command(const struct word *command, struct paths *words, struct arena *arena,
                          struct error *err)
{
    struct parser parser = { arena, err, .source = command->text, .within = command->at };

    if (is_file(command->text.bytes))
        return paths_add(words, arena, command->text, err);
    while (parser_advance(&parser)) {
        if (!parser.word.text.bytes)
            return words->count || error_spell(err, command->at, "the command is empty");
        if (str_in_list(parser.word.text, "| < > ; &&"))
            return error_spell(err, command->at,
                               "no shell runs this command, so it cannot contain %s",
                               parser.word.text.bytes) ||
                   error_hint(err, "write sh -c \"…\"");
        if (!paths_add(words, arena, parser.word.text, err))
            return false;
    }
    return false;
}

/* A shipped file or one in this folder comes before PATH, as in Hadoop and madoop. */
static const char *program_file(const struct job *job, const char *name)
{
    for (size_t i = 0; i < job->file_count; i++)
        if (!strcmp(name + (strncmp(name, "./", 2) ? 0 : 2), job->files[i].name))
            return job->files[i].path;
    return is_file(name) || strchr(name, '/') ? name : NULL;
}

bool job_parse_program(struct job *job, const struct word *command, struct job_program *program,
                       struct arena *arena, struct error *err)
{
    struct paths words = { 0 };
    char folder[PATH_MAX];

    if (!split_command(command, &words, arena, err))
        return false;

    const char *file = program_file(job, words.items[0]);
    const char **argv =
        ARENA_ZEROS(arena, const char *, words.count + 2); /* a partitioner gets one more */

    if (!argv)
        return error_memory(err);
    memcpy(argv, words.items, words.count * sizeof *argv);
    if (file && (access(file, X_OK) || !getcwd(folder, sizeof folder))) {
        error_set(err, ERROR_FAILED, command->at, -1, "cannot run %s", words.items[0]);
        return is_file(file) && error_hint(err, "it is not executable: chmod +x %s", file);
    }
    if (file)
        argv[0] = file[0] == '/' ? file : arena_printf(arena, "%s/%s", folder, file).bytes;
    if (program == &job->partitioner)
        argv[words.count++] = arena_printf(arena, "%u", job->reducers).bytes;
    *program = (struct job_program){ command->text.bytes, argv };
    return (argv[0] && argv[words.count - 1]) || error_memory(err);
}

/* As in Hadoop, names such as _SUCCESS, _logs and .part-00000.crc are metadata, and not input. */
static bool is_hidden(const char *path)
{
    const char *name = path + strlen(path);

    while (name > path && name[-1] == '/')
        name--;
    while (name > path && name[-1] != '/')
        name--;
    return *name == '.' || *name == '_';
}

static bool add_folder(struct binder *binder, const struct job *job, struct paths *files,
                       const char *folder)
{
    struct paths entries = { 0 };
    const char *unread = NULL;
    size_t before = files->count;

    if (!context_check(binder->context, binder->error) ||
        !paths_list(&entries, binder->arena, binder->context, folder, binder->error))
        return false;
    for (size_t i = 0; i < entries.count; i++) {
        const char *path = entries.items[i];
        bool ok = true;

        if (is_hidden(path))
            continue;
        if (is_file(path))
            ok = paths_add(files, binder->arena, str_of(path), binder->error);
        else if (access(path, F_OK))
            ok = path_missing(path, NO_SPAN, binder->error);
        else if (job->reads_subfolders && path_is_folder(path))
            ok = add_folder(binder, job, files, path);
        else
            unread = path;
        if (!ok)
            return false;
    }
    if (unread && files->count == before)
        return error_failed(binder->error, "the input %s has no file directly in it", folder) ||
               error_hint(binder->error,
                          "name the files with a glob, or read subfolders with -D "
                          "mapreduce.input.fileinputformat.input.dir.recursive=true");
    if (unread)
        context_note(binder->context, "only the files directly in %s are input, not %s", folder,
                     unread);
    return true;
}

/* A glob passes over hidden names, unless it asks for them. */
static bool add_input(struct binder *binder, const struct job *job, struct paths *files,
                      const char *pattern)
{
    struct guard *guard = binder_guard(binder);
    struct paths named = { 0 };
    size_t first = files->count;

    if (!guard || !paths_expand(&named, binder->arena, binder->context, pattern, binder->error))
        return false;
    for (size_t i = 0; i < named.count; i++) {
        const char *path = named.items[i];

        if (is_hidden(path) && !is_hidden(pattern))
            continue;
        if (!(path_is_folder(path) ? add_folder(binder, job, files, path)
                                   : paths_add(files, binder->arena, str_of(path), binder->error)))
            return false;
    }
    if (files->count == first || !(path_is_glob(pattern) || path_is_folder(pattern)))
        return true;
    return guard_matches(guard, pattern, files->items + first, files->count - first, binder->error);
}

/* Spark reads addresses itself. */
static bool list_inputs(struct binder *binder, const struct job *job, struct paths inputs,
                        struct paths *files)
{
    for (size_t i = 0; i < inputs.count; i++) {
        bool remote = strstr(inputs.items[i], "://");

        if (remote && !binder->context->master)
            return error_spell(binder->error, NO_SPAN, "only Spark can read %s", inputs.items[i]) ||
                   error_hint(binder->error, "name a cluster with --master");
        if (!(remote ? paths_add(files, binder->arena, str_of(inputs.items[i]), binder->error)
                     : add_input(binder, job, files, inputs.items[i])))
            return false;
    }
    return true;
}

static bool counters_finish(struct step *step, UNUSED struct error *err)
{
    job_note_counters(step->params, step->context);
    return true;
}

static const struct node_type counters_node = { .name = "report counters",
                                                .finish = counters_finish };

static bool bind_here(struct binder *binder, const struct job *job, struct paths files,
                      const char *output)
{
    bool shuffles = job->reducers;
    bool maps =
        job->mapper.argv || job->combiner.argv || job->cr_ends_lines || (output && !shuffles);

    if (output && strstr(output, "://"))
        return error_spell(binder->error, NO_SPAN, "only Spark can write %s", output) ||
               error_hint(binder->error, "name a cluster with --master");
    return (!files.count || bind_files(binder, files)) &&
           (maps ? bind_map_tasks(binder, job, shuffles ? SHAPE_LINES : SHAPE_BYTES)
                 : bind_as_rows(binder)) &&
           (!shuffles || !job->combiner.argv || bind_combine_tasks(binder, job)) &&
           (!shuffles || bind_reduce_tasks(binder, job)) && (!output || bind_parts(binder, output));
}

struct submission {
    const struct job *job;
    const struct host *host;
    struct paths inputs;
    const char *output;
    bool gives_rows;
};

static enum flow ignore_push(UNUSED struct step *step, UNUSED struct worker *worker,
                             UNUSED struct batch *batch)
{
    return FLOW_MORE;
}

static bool spark_finish(struct step *step, struct error *err)
{
    const struct submission *submission = step->params;
    struct arena arena = { 0 };
    struct paths parts = { 0 };
    struct binding binding = { step->context, &arena, submission->host };
    struct binder binder = binder_start(&binding, err);
    bool ok = job_run_on_spark(submission->job, &binder, submission->inputs, submission->output);

    if (ok && submission->gives_rows)
        ok = paths_list(&parts, &arena, NULL, submission->output, err) &&
             step_drive_files(step, parts, err);
    binding_release(&binding);
    arena_release(&arena);
    return ok;
}

static const struct node_type spark_node = {
    .name = "run on Spark", .is_sink = true, .push = ignore_push, .finish = spark_finish
};

static void remove_staging(void *folder)
{
    remove_folder(folder);
}

/* Rows reach Spark, and come back, through files that its workers must be able to see. */
static bool bind_on_spark(struct binder *binder, const struct job *job, struct paths files,
                          const char *output, bool reads_rows)
{
    struct submission *submission = BINDER_NEW(binder, struct submission);
    char *staging = NULL;

    if (!submission)
        return false;
    if (reads_rows || !output) {
        staging = scratch_make_folder(binder->arena, "spark", binder->error);
        if (!staging || !binder_defer(binder, remove_staging, staging))
            return false;
    }
    if (reads_rows &&
        !(paths_add(&files, binder->arena, arena_printf(binder->arena, "%s/input", staging),
                    binder->error) &&
          bind_write(binder, files.items[0])))
        return false;
    *submission = (struct submission){
        job, binder->binding->host, files,
        output ? output : arena_printf(binder->arena, "%s/output", staging).bytes, !output
    };
    return (submission->output || error_memory(binder->error)) &&
           bind_node(binder, (struct node){ &spark_node, submission,
                                            .schema = { SHAPE_BYTES, .several_files = true },
                                            .effects = EFFECT_COMMAND | EFFECT_WRITES });
}

static struct job *start_job(struct binder *binder, const struct job *given)
{
    struct job *job = BINDER_NEW(binder, struct job);
    struct job_run *run = BINDER_NEW(binder, struct job_run);
    struct paths *variables = job ? &job->environment : NULL;
    struct arena *arena = binder->arena;

    if (!job || !run)
        return NULL;
    *run = (struct job_run){ PTHREAD_MUTEX_INITIALIZER };
    *job = *given;
    job->run = run;
    *variables = (struct paths){ 0 };

    bool ok = binder_defer(binder, job_run_release, run);

    for (size_t i = 0; ok && i < given->environment.count; i++)
        ok = paths_add(variables, arena, str_of(given->environment.items[i]), binder->error);
    ok = ok &&
         paths_add(variables, arena,
                   arena_printf(arena, "mapreduce_job_id=job_%lld_%d", (long long)time(NULL),
                                (int)getpid()),
                   binder->error) &&
         paths_add(variables, arena, arena_printf(arena, "mapreduce_job_reduces=%u", job->reducers),
                   binder->error);
    if (ok && binder->context->session) /* so that a name in a task means what it does here */
        ok = paths_add(variables, arena,
                       arena_printf(arena, "WEIR_SESSION=%s", binder->context->session),
                       binder->error);
    return ok ? job : NULL;
}

bool bind_job(struct binder *binder, const struct job *given, struct job_ends ends)
{
    const struct job *job = start_job(binder, given);
    struct paths files = { 0 };

    if (!job || !list_inputs(binder, job, ends.inputs, &files))
        return false;
    if (ends.inputs.count)
        binder->head = NULL;
    else if (!bind_as_lines(binder))
        return false;
    return (binder->context->master
                ? bind_on_spark(binder, job, files, ends.output, !ends.inputs.count)
                : bind_here(binder, job, files, ends.output)) &&
           bind_step(binder, &counters_node, job);
}

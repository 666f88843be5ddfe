/* The driver's side of a Hadoop Streaming job. streaming_task.c reads the brief that this writes.
 */
#include "cluster/spark/streaming.h"

#include "base/os/file.h"
#include "cluster/spark/application.h"
#include "cluster/spark/ranges.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

struct submitting {
    const struct job *job;
    struct binder *binder;
    struct paths files, addresses;
    struct task_ranges ranges;
    char archive[32]; /* of the programs, and of the folder `work` that they run in */
    json_t *graph;
    struct buf brief;
    bool failed; /* to add to the graph */
};

static void ship(struct submitting *submitting, const char *folder, const char *name,
                 const char *path)
{
    const char *place = arena_printf(submitting->binder->arena, "%s/%s", folder, name).bytes;

    submitting->failed |=
        !place || !graph_add_file(submitting->graph, submitting->archive, place, path);
}

static bool is_system_program(const char *path)
{
    return path[0] != '/' || str_starts_with(str_of(path), STR("/bin/")) ||
           str_starts_with(str_of(path), STR("/usr/bin/"));
}

/* As in `python3 map.py`. */
static bool names_file_below(const char *word)
{
    struct stat info;

    return word[0] != '/' && !strstr(word, "..") && !stat(word, &info) && S_ISREG(info.st_mode);
}

static void put_program(struct submitting *submitting, const struct job_program *program,
                        const char *role)
{
    struct buf *out = &submitting->brief;
    size_t count = 0;

    while (program->argv && program->argv[count])
        count++;
    put_number(out, count);
    if (!count)
        return;

    const char *path = program->argv[0];
    bool is_shipped = !program->is_spell && !is_system_program(path);

    put_text(out, str_of(program->name));
    put_number(out, program->is_spell);
    put_text(out, is_shipped ? str_of(role) : STR(""));
    put_text(out, str_of(is_shipped ? strrchr(path, '/') + 1 : path));
    if (is_shipped)
        ship(submitting, role, strrchr(path, '/') + 1, path);
    for (size_t i = 1; i < count; i++) {
        put_text(out, str_of(program->argv[i]));
        if (names_file_below(program->argv[i]))
            ship(submitting, "work", program->argv[i], program->argv[i]);
    }
}

static void put_key_ranges(struct buf *out, const struct key_ranges *ranges)
{
    put_text(out,
             (struct str){ (const char *)ranges->items, ranges->count * sizeof *ranges->items });
}

static void put_paths(struct buf *out, struct paths paths)
{
    put_number(out, paths.count);
    for (size_t i = 0; i < paths.count; i++)
        put_text(out, str_of(paths.items[i]));
}

static void write_brief(struct submitting *submitting, const char *folder)
{
    const struct job *job = submitting->job;
    struct buf *out = &submitting->brief;

    put_number(out, BRIEF_STREAMING);
    put_text(out, str_of(folder));
    put_text(out, str_of(submitting->archive));
    put_program(submitting, &job->mapper, "mapper");
    put_program(submitting, &job->combiner, "combiner");
    put_program(submitting, &job->reducer, "reducer");
    put_program(submitting, &job->partitioner, "partitioner");
    put_number(out, job->reducers);
    put_text(out, job->separator);
    put_number(out, job->key_fields);
    put_text(out, job->key_separator);
    put_number(out, job->partitions_by_fields);
    put_number(out, job->cr_ends_lines);
    put_number(out, job->ignores_status);
    put_key_ranges(out, &job->partition_ranges);
    put_key_ranges(out, &job->sort_ranges);
    put_paths(out, job->environment);
    put_paths(out, submitting->files);
    put_ranges(out, submitting->ranges);
    for (size_t i = 0; i < job->file_count; i++)
        ship(submitting, "work", job->files[i].name, job->files[i].path);
}

static bool divide_inputs(struct submitting *submitting, struct paths inputs, size_t cores)
{
    struct binder *binder = submitting->binder;
    struct source_units units;
    uint64_t most;

    for (size_t i = 0; i < inputs.count; i++)
        if (!paths_add(strstr(inputs.items[i], "://") ? &submitting->addresses : &submitting->files,
                       binder->arena, str_of(inputs.items[i]), binder->error))
            return false;
    if (!submitting->files.count)
        return true;
    if (!bind_files(binder, submitting->files) || !bind_as_rows(binder) ||
        !source_list(binder, binder->head, &units) || !read_split_bytes(&most, binder->error))
        return false;
    if (!units.count)
        return error_failed(binder->error, "a job on Spark reads only regular files");
    return source_divide(binder, binder->head, units, cores, most, &submitting->ranges);
}

static bool add_address_stage(struct submitting *submitting)
{
    json_t *addresses = json_array();
    json_t *stage = json_pack("{si s[] so sb}", "number", MAP_ADDRESSES, "inputs", "addresses",
                              addresses, "recursive", submitting->job->reads_subfolders);
    bool ok = !json_array_append_new(json_object_get(submitting->graph, "stages"), stage);

    for (size_t i = 0; ok && i < submitting->addresses.count; i++)
        ok = !json_array_append_new(addresses, json_string(submitting->addresses.items[i]));
    return ok;
}

/* A job with no input at all still has one task, which reads nothing. */
static bool describe_graph(struct submitting *submitting, const char *output, const char *draft)
{
    json_t *graph = submitting->graph, *maps = json_array();
    bool ok = !json_object_set_new(graph, "output", json_string(output)) &&
              !json_object_set_new(graph, "draft", json_string(draft));

    if (ok && (submitting->files.count || !submitting->addresses.count))
        ok = graph_add_stage(graph, MAP_FILES, max_size(submitting->ranges.count, 1),
                             json_array()) &&
             !json_array_append_new(maps, json_integer(MAP_FILES));
    if (ok && submitting->addresses.count)
        ok = add_address_stage(submitting) &&
             !json_array_append_new(maps, json_integer(MAP_ADDRESSES));
    if (ok && submitting->job->reducers)
        ok = graph_add_stage(graph, REDUCE_STAGE, submitting->job->reducers, json_incref(maps));
    json_decref(maps);
    return ok;
}

/* A task's findings are its counters, as a program would report them. */
static bool hear(void *arg, struct message message, UNUSED bool *enough, UNUSED struct error *err)
{
    const struct submitting *submitting = arg;
    struct context *context = submitting->binder->context;
    struct report report;

    report_read(&report, message.bytes);
    if (report.id.stage == MAP_FILES && report.id.task < submitting->ranges.count)
        context->bytes_read += submitting->ranges.items[report.id.task].bytes;
    while (report.notes.len)
        context_note(context, "%s", take_text(&report.notes).bytes);
    while (report.findings.len)
        job_hear(submitting->job, context, take_text(&report.findings));
    return true;
}

static bool submit(struct submitting *submitting, struct paths inputs, const char *output,
                   const char *draft, const char *folder)
{
    struct binder *binder = submitting->binder;
    const struct host *host = binder->binding->host;
    struct spark *spark = host->spark(host->self, binder->error);
    size_t cores;

    if (!spark || !spark_start(spark, binder->context, &cores, binder->error) ||
        !divide_inputs(submitting, inputs, cores))
        return false;
    for (size_t i = 0; i < submitting->ranges.count; i++)
        binder->context->bytes_to_read += submitting->ranges.items[i].bytes;
    snprintf(submitting->archive, sizeof submitting->archive, "job-%" PRIu64, clock_now());
    write_brief(submitting, folder);
    if (submitting->failed || !describe_graph(submitting, output, draft))
        return error_failed(binder->error, "the paths that a job gives to Spark must be UTF-8");
    if (submitting->brief.failed)
        return error_memory(binder->error);

    struct spark_job job = { submitting->graph, buf_str(&submitting->brief), hear, submitting };

    return spark_run(spark, binder->context, &job, binder->error);
}

bool job_run_on_spark(const struct job *job, struct binder *binder, struct paths inputs,
                      const char *output)
{
    struct submitting submitting = { job, binder, .graph = graph_new() };
    char *draft = path_aside(output), *folder = getcwd(NULL, 0);
    bool ok = draft && submitting.graph
                  ? submit(&submitting, inputs, output, draft, folder ? folder : "/")
                  : error_memory(binder->error);

    if (!ok && draft) /* a driver that is killed cannot do so itself */
        remove_folder(draft);
    json_decref(submitting.graph);
    buf_release(&submitting.brief);
    free(folder);
    free(draft);
    return ok;
}

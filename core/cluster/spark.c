/* Handing a job to Apache Spark. share/spark/driver.py reads what this writes. */
#include "base/os/file.h"
#include "base/os/platform.h"
#include "cluster/task.h"

#include <jansson.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static json_t *list_of(const char *const *items, size_t count)
{
    json_t *list = json_array();

    for (size_t i = 0; list && i < count && items[i]; i++)
        if (json_array_append_new(list, json_string(items[i]))) {
            json_decref(list);
            return NULL;
        }
    return list;
}

static json_t *describe_program(const struct job_program *program)
{
    if (!program->argv)
        return json_null();
    return json_pack("{ss so sb}", "name", program->name, "argv", list_of(program->argv, SIZE_MAX),
                     "is_spell", program->is_spell);
}

static json_t *describe_ranges(const struct key_ranges *ranges)
{
    json_t *list = json_array();

    for (const struct key_range *range = ranges->items;
         list && range < ranges->items + ranges->count; range++)
        if (json_array_append_new(list,
                                  json_pack("[iiiibb]", range->first_field, range->first_character,
                                            range->last_field, range->last_character,
                                            range->numeric, range->reversed))) {
            json_decref(list);
            return NULL;
        }
    return list;
}

static json_t *describe_files(const struct job *job)
{
    json_t *files = json_object();

    for (size_t i = 0; files && i < job->file_count; i++)
        if (json_object_set_new(files, job->files[i].name, json_string(job->files[i].path))) {
            json_decref(files);
            return NULL;
        }
    return files;
}

static char *describe_job(const struct job *job, const struct context *context, struct paths inputs,
                          const char *output, const char *draft)
{
    json_t *json = json_pack(
        "{so ss ss ss so so so so si ss% si ss% sb so so sb sb sb so so}", "inputs",
        list_of(inputs.items, inputs.count), "output", output, "draft", draft, "share",
        context->share, "mapper", describe_program(&job->mapper), "combiner",
        describe_program(&job->combiner), "reducer", describe_program(&job->reducer), "partitioner",
        describe_program(&job->partitioner), "reducers", job->reducers, "separator",
        job->separator.bytes, job->separator.len, "key_fields", job->key_fields, "key_separator",
        job->key_separator.bytes, job->key_separator.len, "partitions_by_fields",
        job->partitions_by_fields, "partition_ranges", describe_ranges(&job->partition_ranges),
        "sort_ranges", describe_ranges(&job->sort_ranges), "cr_ends_lines", job->cr_ends_lines,
        "ignores_status", job->ignores_status, "reads_subfolders", job->reads_subfolders,
        "environment", list_of(job->environment.items, job->environment.count), "files",
        describe_files(job));
    char *text = json_dumps(json, JSON_COMPACT);

    json_decref(json);
    return text;
}

/* Of Spark's long log, only what says why it could not start is worth showing. */
static bool is_noise(UNUSED void *arg, struct str line)
{
    return !str_starts_with(line, STR("Error")) && !str_starts_with(line, STR("Exception")) &&
           !memmem(line.bytes, line.len, "JAVA_HOME", strlen("JAVA_HOME"));
}

/* The driver prints counters, and after byte 1 the reason why the job has failed. */
static void read_report(const struct job *job, struct context *context, struct str report,
                        struct error *err)
{
    for (const char *end; (end = memchr(report.bytes, '\n', report.len));) {
        struct str line = str_between(report.bytes, end);

        if (report.bytes[0] == '\001')
            (void)error_failed(err, "%.*s", STR_ARG(str_after(line, 1)));
        else
            job_hear(job, context, line);
        report = str_after(report, line.len + 1);
    }
}

/* spark-submit gives its driver neither standard input nor other descriptors. So the driver reads
 * the job from /proc, and must run on this machine. */
static bool submit(const struct job *job, struct context *context, int description,
                   struct error *err)
{
    char driver[PATH_MAX];
    struct fd_path handle = fd_path_for_children(description);
    const char *argv[] = { "spark-submit", "--master", context->master, "--deploy-mode", "client",
                           "--name",       "weir",     driver,          handle.text,     NULL };
    struct command command = { argv, .package = "pyspark", .heard = is_noise };
    struct buf report = { 0 };

    snprintf(driver, sizeof driver, "%s/spark/driver.py", context->share);

    bool ok = process_run(context, &command, STR(""), &report, err);

    read_report(job, context, buf_str(&report), err);
    buf_release(&report);
    return ok;
}

bool job_run_on_spark(const struct job *job, struct context *context, struct paths inputs,
                      const char *output, struct error *err)
{
    char *draft = path_aside(output);
    char *description = draft ? describe_job(job, context, inputs, output, draft) : NULL;
    int fd = description ? scratch_open(err) : -1;
    bool ok =
        fd >= 0 && scratch_write(fd, str_of(description), err) && submit(job, context, fd, err);

    if (!description)
        (void)error_failed(
            err, "cannot describe the job to Spark: its paths and commands must be UTF-8");
    if (!ok && draft) /* a driver that is killed cannot do so itself */
        remove_folder(draft);
    fd_close(&fd);
    free(description);
    free(draft);
    return ok;
}

#include "cluster/spark/application.h"

#include "base/dict.h"
#include "base/number.h"
#include "base/os/file.h"
#include "base/os/platform.h"
#include "base/os/process.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { WAIT_MILLISECONDS = 20, STOP_MILLISECONDS = 15000, PIPE_BYTES = 1 << 20 };
enum { READ_END, WRITE_END };

struct spark {
    pthread_mutex_t lock;
    struct arena arena;
    const char *master, *driver, *program, *share;

    struct context context; /* of the process, which outlasts every statement */
    struct command command;
    struct process process;
    int requests[2], replies[2];
    struct message_stream stream;
    struct dict archives; /* its keys are the names of those that it has */
    atomic_bool starved;  /* Spark has said that no worker takes its tasks */
    size_t cores;         /* 0 until it has started */
    bool is_busy;         /* it has yet to say that it is ready for a job */
};

const char *weir_program(struct arena *arena, const char *share)
{
    size_t len = strlen(share);

    if (str_ends_with(str_of(share), STR("/share"))) /* which may be a link */
        return arena_printf(arena, "%.*s/weir", (int)(len - strlen("/share")), share).bytes;
    return arena_printf(arena, "%s/../../bin/weir", share).bytes;
}

struct spark *spark_new(const char *master, const char *share)
{
    struct spark *spark = malloc(sizeof *spark);

    if (!spark)
        return NULL;
    *spark =
        (struct spark){ PTHREAD_MUTEX_INITIALIZER, .requests = { -1, -1 }, .replies = { -1, -1 } };
    spark->master = arena_str(&spark->arena, str_of(master)).bytes;
    spark->driver = arena_printf(&spark->arena, "%s/spark/driver.py", share).bytes;
    spark->program = weir_program(&spark->arena, share);
    spark->share = share;
    if (spark->master && spark->driver && spark->program)
        return spark;
    spark_free(spark);
    return NULL;
}

const char *spark_master(const struct spark *spark)
{
    return spark->master;
}

/* Throw away what the driver has printed. The pipe is closed once the driver has ended. */
static void drain_output(struct process *process)
{
    char bytes[4096];

    if (!read(process->out, bytes, sizeof bytes))
        fd_close(&process->out);
}

/* The driver stops when its requests end. It is given time to remove its files. */
static void stop(struct spark *spark)
{
    struct process *process = &spark->process;
    uint64_t deadline = clock_now() + STOP_MILLISECONDS * MILLISECOND;

    for (int end = READ_END; end <= WRITE_END; end++) {
        fd_close(&spark->requests[end]);
        fd_close(&spark->replies[end]);
    }
    if (process->pid > 0 && !spark->cores)
        kill(-process->pid, SIGTERM);
    while (process->pid > 0 && process->out >= 0 && clock_now() < deadline)
        if (poll(&(struct pollfd){ process->out, POLLIN }, 1, WAIT_MILLISECONDS) > 0)
            drain_output(process);
    process_release(process);
    buf_release(&spark->stream.bytes);
    spark->stream = (struct message_stream){ 0 };
    spark->cores = 0;
    dict_release(&spark->archives, NULL);
}

void spark_free(struct spark *spark)
{
    if (!spark)
        return;
    stop(spark);
    arena_release(&spark->arena);
    free(spark);
}

/* Of Spark's long log, only what says why it cannot start is worth showing. */
static bool hear_log(void *arg, struct str line)
{
    struct spark *spark = arg;
    const struct str starved = STR("has not accepted any resources");

    if (memmem(line.bytes, line.len, starved.bytes, starved.len))
        spark->starved = true;
    return !str_starts_with(line, STR("Error")) && !str_starts_with(line, STR("Exception")) &&
           !memmem(line.bytes, line.len, "JAVA_HOME", strlen("JAVA_HOME"));
}

/*
 * spark-submit gives its driver neither standard input nor other descriptors. So the driver opens
 * the pipes through /proc, and must run on this machine.
 */
static bool launch(struct spark *spark, struct error *err)
{
    if (!pipe_open(spark->requests) || !pipe_open(spark->replies))
        return error_errno(err, "cannot start Spark");
    pipe_widen(spark->replies[READ_END], PIPE_BYTES);

    struct fd_path requests = fd_path_for_children(spark->requests[READ_END]);
    struct fd_path replies = fd_path_for_children(spark->replies[WRITE_END]);
    const char *argv[] = {
        "spark-submit", "--master",   spark->master, "--deploy-mode", "client",
        "--name",       "weir",       spark->driver, requests.text,   replies.text,
        spark->program, spark->share, NULL
    };

    spark->command = (struct command){ argv, .package = "pyspark", .title = "spark-submit",
                                       .heard = hear_log, .heard_arg = spark };
    spark->is_busy = true;

    bool ok = process_start(&spark->process, &spark->context, &spark->command, err);

    spark->command.argv = NULL;
    if (!ok)
        stop(spark);
    return ok;
}

static bool report_end(struct spark *spark, struct error *err)
{
    if (spark->process.out >= 0 || process_wait(&spark->process, err))
        (void)error_failed(err, "the Spark application has ended");
    stop(spark);
    return false;
}

static bool await_message(struct spark *spark, struct context *context, struct message *message,
                          struct error *err)
{
    bool has_warned = false;

    while (!message_take(&spark->stream, message)) {
        struct pollfd ends[] = { { spark->replies[READ_END], POLLIN },
                                 { spark->process.out, POLLIN } };

        if (!context_check(context, err))
            return false;
        if (atomic_exchange(&spark->starved, false) && !has_warned) {
            context_note(context, "waiting for a worker of %s to have room", spark->master);
            has_warned = true;
        }
        poll(ends, COUNT_OF(ends), WAIT_MILLISECONDS);
        if (ends[1].revents)
            drain_output(&spark->process);
        if (ends[0].revents && !message_stream_fill(&spark->stream, ends[0].fd, err))
            return false;
        if (spark->stream.ended || (!ends[0].revents && spark->process.out < 0))
            return report_end(spark, err);
    }
    return true;
}

/* Pass over what is left of an earlier job. */
static bool await_ready(struct spark *spark, struct context *context, struct error *err)
{
    struct message message;

    while (spark->is_busy) {
        if (!await_message(spark, context, &message, err))
            return false;
        if (message.tag == MESSAGE_DONE && !spark->cores) {
            (void)error_failed(err, "cannot start on %s: %.*s", spark->master,
                               STR_ARG(message.bytes));
            stop(spark);
            return false;
        }
        if (message.tag == MESSAGE_READY) {
            spark->cores = max_size((size_t)number_read(message.bytes).integer, 1);
            spark->is_busy = false;
        }
    }
    fd_close(&spark->requests[READ_END]);
    fd_close(&spark->replies[WRITE_END]);
    return true;
}

/* An application that has ended between two statements is started again. */
static bool make_ready(struct spark *spark, struct context *context, struct error *err)
{
    struct pollfd requests = { spark->requests[WRITE_END] };

    if (spark->cores && poll(&requests, 1, 0) > 0)
        stop(spark);
    if (!spark->process.command && !launch(spark, err))
        return false;
    return await_ready(spark, context, err);
}

bool spark_start(struct spark *spark, struct context *context, size_t *cores, struct error *err)
{
    pthread_mutex_lock(&spark->lock);

    bool ok = make_ready(spark, context, err);

    *cores = spark->cores;
    pthread_mutex_unlock(&spark->lock);
    return ok;
}

static bool submit(struct spark *spark, const struct spark_job *job, struct error *err)
{
    char *graph = json_dumps(job->graph, JSON_COMPACT);
    int fd = spark->requests[WRITE_END];

    if (!graph)
        return error_memory(err);
    spark->is_busy = true;

    bool sent = message_write(fd, MESSAGE_JOB, str_of(graph)) &&
                message_write(fd, MESSAGE_BRIEF, job->brief);

    free(graph);
    return sent || report_end(spark, err);
}

static bool follow(struct spark *spark, struct context *context, const struct spark_job *job,
                   struct error *err)
{
    struct message message;
    bool ok = true, enough = false;

    while (ok && !enough) {
        ok = await_message(spark, context, &message, err);
        if (ok && message.tag == MESSAGE_DONE)
            return !message.bytes.len || error_failed(err, "%.*s", STR_ARG(message.bytes));
        ok = ok && job->hear(job->arg, message, &enough, err);
    }
    if (spark->cores) /* If this fails, the driver has ended, and the job with it. */
        (void)message_write(spark->requests[WRITE_END], MESSAGE_CANCEL, STR(""));
    return ok;
}

bool spark_has_archive(struct spark *spark, const char *name)
{
    pthread_mutex_lock(&spark->lock);

    bool has = dict_get(&spark->archives, name);

    pthread_mutex_unlock(&spark->lock);
    return has;
}

/* One that cannot be noted is only packed again. */
static void note_archives(struct spark *spark, json_t *graph)
{
    const char *name;
    json_t *members;

    json_object_foreach (json_object_get(graph, "archives"), name, members)
        (void)dict_put(&spark->archives, name, spark);
}

bool spark_run(struct spark *spark, struct context *context, const struct spark_job *job,
               struct error *err)
{
    pthread_mutex_lock(&spark->lock);

    bool ok = make_ready(spark, context, err) && submit(spark, job, err) &&
              follow(spark, context, job, err);

    if (ok)
        note_archives(spark, job->graph);
    pthread_mutex_unlock(&spark->lock);
    return ok;
}

json_t *graph_new(void)
{
    return json_pack("{s[] s{} s{}}", "stages", "archives", "environment");
}

bool graph_add_stage(json_t *graph, size_t number, size_t tasks, json_t *inputs)
{
    json_t *stage = json_pack("{sI sI so}", "number", (json_int_t)number, "tasks",
                              (json_int_t)tasks, "inputs", inputs);

    return !json_array_append_new(json_object_get(graph, "stages"), stage);
}

bool graph_add_file(json_t *graph, const char *archive, const char *place, const char *path)
{
    json_t *archives = json_object_get(graph, "archives");

    if (!json_object_get(archives, archive) &&
        json_object_set_new(archives, archive, json_object()))
        return false;
    return !json_object_set_new(json_object_get(archives, archive), place, json_string(path));
}

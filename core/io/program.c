/* Programs that weir runs for its own ends, as sources, such as curl for URLs. */
#include "base/codec/input.h"
#include "base/os/file.h"
#include "base/redact.h"
#include "engine/drive.h"
#include "exec/lower.h"
#include "io/open.h"
#include "io/text/read.h"
#include "plan/input/files.h"

#include <strings.h>

static bool ended_well(void *process, struct error *err)
{
    return process_wait(process, err);
}

static bool program_finish(struct step *step, struct error *err)
{
    const struct program_source *program = step->params;
    struct command command = program->command;
    struct process process = { 0 };
    struct input file = { 0 };
    bool deaf, ok = !program->file || input_open(&file, step->context, program->file, err);

    command.extra_fd = program->file ? file.fd : command.extra_fd;
    ok = ok && process_start(&process, step->context, &command, err) &&
         process_write(&process, program->input, &deaf, err);
    if (ok) {
        fd_close(&process.in);
        ok = step_drive_printout(
            step, &(struct printout){ process.out, program->name, ended_well, &process }, err);
    }
    process_release(&process);
    input_close(&file);
    return ok;
}

static void program_describe(const struct node *node, struct buf *out)
{
    const struct program_source *program = node->params;

    buf_printf(out, "%s through %s", program->name, program->command.argv[0]);
}

static const struct node_type program_node = {
    .name = "read",
    .finish = program_finish,
    .describe = program_describe,
};

bool bind_program(struct binder *binder, const struct program_source *program, unsigned effects)
{
    return bind_source(binder, (struct node){ &program_node, program, .schema = SCHEMA_BYTES,
                                              .effects = effects });
}

static enum flow write_scratch(void *arg, struct worker *worker, struct batch *batch)
{
    struct str text = batch_text(batch);

    if (!text.bytes)
        return flow_if_memory(worker, false);
    return flow_of(scratch_write(*(int *)arg, text, &worker->error));
}

static void close_scratch(void *fd)
{
    fd_close(fd);
}

int *binder_scratch(struct binder *binder)
{
    int *fd = BINDER_NEW(binder, int);

    return fd && (*fd = scratch_open(binder->error)) >= 0 && binder_defer(binder, close_scratch, fd)
               ? fd
               : NULL;
}

bool bind_into_scratch(struct binder *binder, int *fd)
{
    int *kept = binder_may_run(binder, binder->head) ? binder_scratch(binder) : NULL;

    if (!kept)
        return false;
    *fd = *kept;
    return binder_visit(binder, true, write_scratch, kept);
}

/* URLs */

bool is_url(struct str word)
{
    return (word.len > 7 && !strncasecmp(word.bytes, "http://", 7)) ||
           (word.len > 8 && !strncasecmp(word.bytes, "https://", 8));
}

const char *url_for_display(struct arena *arena, const char *url)
{
    char *safe = (char *)arena_str(arena, str_of(url)).bytes;

    if (!safe)
        return NULL;
    redact_in_place(safe); /* which also finds a password whose / was not escaped */

    const char *host = strstr(safe, "://") + 3;
    const char *at = memrchr(host, '@', strcspn(host, "/?#"));

    host = at ? at + 1 : host;
    return arena_printf(arena, "%.*s//%.*s", (int)strcspn(url, "/"), url, (int)strcspn(host, "?#"),
                        host)
        .bytes;
}

/* --fail may let a redirection or a refused password pass, so curl also reports the status. */
#define ANSWERED "\1the server answered "

static const char report_status[] = "%{stderr}" ANSWERED "%{response_code}\n";

static bool is_left_to_curl(UNUSED void *arg, struct str line)
{
    return str_starts_with(line, STR(ANSWERED)) && !str_starts_with(line, STR(ANSWERED "3")) &&
           !str_in_list(str_after(line, strlen(ANSWERED)), "401 407");
}

/* curl reads the URL from its input, where no list of processes shows a password or a token. */
bool bind_url(struct binder *binder, const char *url)
{
    static const char *const argv[] = {
        "curl",        "--disable",   "--silent",    "--show-error",
        "--fail",      "--location",  "--globoff",   "--compressed",
        "--no-buffer", "--proto",     "=http,https", "--connect-timeout",
        "60",          "--write-out", report_status, "--config",
        "-",           NULL,
    };
    struct program_source *curl = BINDER_NEW(binder, struct program_source);
    struct buf config = { 0 };

    if (!curl)
        return false;
    if (!strncasecmp(url, "https:", 6)) /* what is asked for over TLS never comes in the clear */
        buf_add_text(&config, "proto-redir = \"=https\"\n");
    buf_add_text(&config, "url = \"");
    for (const char *p = url; *p; p++)
        buf_printf(&config, (unsigned char)*p <= ' ' || strchr("\"\\", *p) ? "%%%02X" : "%c",
                   (unsigned char)*p);
    buf_add_text(&config, "\"\n");
    curl->input = config.failed ? (struct str){ 0 } : arena_str(binder->arena, buf_str(&config));
    buf_release(&config);
    if (!curl->input.bytes || !(curl->name = url_for_display(binder->arena, url)))
        return error_memory(binder->error);
    curl->command =
        (struct command){ argv, .package = "curl", .explains = true, .heard = is_left_to_curl };
    return bind_program(binder, curl, EFFECT_OUTSIDE);
}

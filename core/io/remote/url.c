/*
 * The bytes at a URL. A thread writes the body into a pipe, which is then read as any other, so
 * rows flow as the server sends them. Of a large file that has ranges, only the start comes that
 * way, and the rest in parallel ranges.
 */
#include "base/codec/codec.h"
#include "base/os/file.h"
#include "base/os/parallel.h"
#include "base/redact.h"
#include "engine/drive.h"
#include "io/remote/remote.h"
#include "plan/input/files.h"

#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

enum { LARGE_BYTES = 4 * EXTENT_BYTES_MAX, COPY_BYTES = 256 << 10 };

struct address {
    const char *url, *name;
};

struct download {
    const struct address *address;
    struct remote *remote;
    struct background_task task;
    int pipe[2];
    atomic_bool stopping;
    uint64_t written;
    bool turns_to_ranges;
};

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

/* Escape what people type in a URL but may not stand there. NULL where memory runs out. */
static const char *url_for_request(struct arena *arena, const char *url)
{
    struct buf escaped = { 0 };

    for (const unsigned char *p = (const unsigned char *)url; *p; p++)
        buf_printf(&escaped, *p <= ' ' || strchr("\"\\", *p) ? "%%%02X" : "%c", *p);

    const char *kept = escaped.failed ? NULL : arena_str(arena, buf_str(&escaped)).bytes;

    buf_release(&escaped);
    return kept;
}

bool url_try_ranges(struct binder *binder, const char *url, const char *name, bool *has_ranges)
{
    struct remote *remote = binder_remote(binder);
    long status;

    *has_ranges = false;
    if (!remote)
        return false;
    url = url_for_request(binder->arena, url);
    if (!url)
        return error_memory(binder->error);
    if (!object_named(binder->context, name) &&
        !object_probe(remote, name, url, &status, binder->error))
        return false;

    const struct object *object = object_named(binder->context, name);

    *has_ranges = object && !strcmp(object->url, url); /* another query may have had the name */
    return true;
}

/* The thread that downloads */

static bool pass_on(struct download *download, struct str bytes, struct error *err)
{
    download->written += bytes.len;
    return fd_write(download->pipe[1], bytes) ||
           error_errno(err, "cannot read %s", download->address->name);
}

static bool take_body(void *arg, const struct http_response *response, struct str bytes,
                      struct error *err)
{
    struct download *download = arg;
    uint64_t size = response->version.size;

    download->turns_to_ranges = download->written >= EXTENT_BYTES_MAX && size >= LARGE_BYTES &&
                                size != HTTP_UNKNOWN && response->accepts_ranges &&
                                response->is_resumable;
    return !download->turns_to_ranges && pass_on(download, bytes, err);
}

static bool pass_on_ranges(struct download *download, struct http_version version,
                           struct error *err)
{
    const struct address *address = download->address;
    struct object *object = object_new(download->remote, address->name, address->url, version);
    struct forecast forecast = { 0 };
    struct buf block = { 0 };
    bool ok = (object && buf_reserve(&block, COPY_BYTES)) || error_memory(err);

    if (ok)
        forecast_add(&forecast, object, download->written, version.size);
    forecast_end(&forecast);
    while (ok && download->written < version.size) {
        block.len = min_size(version.size - download->written, COPY_BYTES);
        ok = object_read(object, download->written, block.len, block.bytes, err) &&
             pass_on(download, buf_str(&block), err);
    }
    buf_release(&block);
    return ok;
}

/* A body is decoded once, by its first bytes, so a compressed file must not be encoded again. */
static bool run_download(void *arg, struct error *err)
{
    struct download *download = arg;
    const struct address *address = download->address;
    struct http_request request = {
        address->url,
        address->name,
        .headers = { codec_for_path(address->name) ? NULL : "Accept-Encoding: gzip, zstd" },
        .sink = take_body,
        download,
        .follows_redirects = true,
        .stop = &download->stopping,
    };
    struct http_response response;
    bool ok = http_send(download->remote->http, &request, &response, err);

    if (download->turns_to_ranges)
        ok = pass_on_ranges(download, response.version, err);
    buf_release(&response.body);
    fd_close(&download->pipe[1]);
    return ok;
}

/* The source */

static bool ended_well(void *task, struct error *err)
{
    return background_task_wait(task, err);
}

static bool url_finish(struct step *step, struct error *err)
{
    struct download download = { step->params, remote_of(step->context, err) };

    if (!download.remote)
        return false;
    if (pipe2(download.pipe, O_CLOEXEC))
        return error_errno(err, "cannot read %s", download.address->name);

    struct printout body = { download.pipe[0], download.address->name, ended_well, &download.task };
    bool ok = background_task_start(&download.task, run_download, &download, err) &&
              step_drive_printout(step, &body, err);

    download.stopping = true;
    fd_close(&download.pipe[0]);
    background_task_wait(&download.task, NULL);
    fd_close(&download.pipe[1]);
    return ok;
}

static void url_describe(const struct node *node, struct buf *out)
{
    buf_add_text(out, ((const struct address *)node->params)->name);
}

static const struct node_type url_node = { .name = "read",
                                           .finish = url_finish,
                                           .describe = url_describe };

bool bind_url(struct binder *binder, const char *url)
{
    struct address *address = BINDER_NEW(binder, struct address);

    if (!address)
        return false;
    address->url = url_for_request(binder->arena, url);
    address->name = url_for_display(binder->arena, url);
    if (!address->url || !address->name)
        return error_memory(binder->error);
    return bind_source(binder, (struct node){ &url_node, address, .schema = SCHEMA_BYTES,
                                              .effects = EFFECT_OUTSIDE });
}

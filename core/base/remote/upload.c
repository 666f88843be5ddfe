/*
 * A multipart upload. Each part is sent by a background task while the next is filled. An object
 * that ends within its first part is a single PUT, which is as atomic.
 */
#include "base/remote/upload.h"

#include "base/codec/base64.h"
#include "base/os/parallel.h"
#include "base/remote/xml.h"

#include <md5.h>
#include <stdio.h>
#include <stdlib.h>

/* S3 takes 10,000 parts, so they double in size now and then. */
enum { PART_BYTES = 8 << 20, PARTS_OF_A_SIZE = 1000, PARTS_AT_ONCE = 4 };

#define BINARY "Content-Type: application/octet-stream"

struct part {
    struct background_task task;
    struct upload *upload;
    unsigned number; /* from 1; or 0 while it is being filled */
    struct buf bytes;
    char etag[sizeof((struct http_response *)0)->etag];
};

struct upload {
    struct context *context;
    struct s3 *s3;
    char *path;
    char id[2048];  /* of the multipart upload, while the server holds one */
    unsigned count; /* of the parts that have been started */
    struct part parts[PARTS_AT_ONCE];
    struct buf manifest; /* the XML that lists those which have arrived */
    atomic_bool stopping;
    bool is_prepared;
};

struct upload *upload_new(struct context *context, const char *path, struct error *err)
{
    if (!*s3_key_of(path) || str_ends_with(str_of(path), STR("/"))) {
        (void)error_failed(err, "cannot write %s, which is a folder", path);
        return NULL;
    }

    struct remote *remote = remote_of(context, err);

    if (!remote)
        return NULL;

    struct upload *upload = calloc(1, sizeof *upload);

    if (upload) {
        *upload = (struct upload){ context, &remote->s3, strdup(path) };
        buf_add_text(&upload->manifest, "<CompleteMultipartUpload>");
    }
    if (upload && upload->path)
        return upload;
    upload_free(upload);
    error_memory(err);
    return NULL;
}

/* The server checks the body against its MD5. With no part's number, it is the whole object. */
static bool put(struct upload *upload, const char *number, struct part *part, struct error *err)
{
    uint8_t digest[MD5_DIGEST_LENGTH];
    char header[64] = "Content-MD5: ";
    struct str body = buf_str(&part->bytes);
    struct s3_request request = {
        { NULL, upload->path, "PUT", { BINARY, header }, body, .stop = &upload->stopping },
        { { "partNumber", number }, { "uploadId", number ? upload->id : NULL } },
    };
    struct http_response response;
    MD5_CTX md5;

    MD5Init(&md5);
    MD5Update(&md5, (const uint8_t *)body.bytes, body.len);
    MD5Final(digest, &md5);
    base64_encode(header + strlen(header), (struct str){ (char *)digest, sizeof digest });

    bool ok = s3_send(upload->s3, &request, &response, err);

    memcpy(part->etag, response.etag, sizeof part->etag);
    buf_release(&response.body);
    return ok;
}

/* Parts */

/* Once it is asked for, its id is needed even to abort it. */
static bool begin_multipart(struct upload *upload, struct error *err)
{
    struct s3_request request = {
        { NULL, upload->path, "POST", { BINARY }, STR(""), .outlasts_cancellation = true },
        { { "uploads", "" } }
    };
    struct http_response response;
    bool ok = s3_send(upload->s3, &request, &response, err) &&
              xml_find(buf_str(&response.body), upload->path, "UploadId", upload->id,
                       sizeof upload->id, err);

    buf_release(&response.body);
    return ok &&
           (*upload->id ||
            error_failed(err, "cannot write %s: the server did not start an upload", upload->path));
}

static bool send_part(void *arg, struct error *err)
{
    struct part *part = arg;
    char number[16];

    snprintf(number, sizeof number, "%u", part->number);
    return put(part->upload, number, part, err);
}

static struct part *current_part(struct upload *upload)
{
    return &upload->parts[upload->count % PARTS_AT_ONCE];
}

/* Wait until a part has arrived, and list it. Its buffer is then free for another. */
static bool settle_part(struct upload *upload, struct part *part, struct error *err)
{
    if (!part->number)
        return true;
    if (!background_task_wait(&part->task, err))
        return false;
    if (!*part->etag || strpbrk(part->etag, "<&"))
        return error_failed(err, "cannot write %s: the server returned no valid ETag",
                            upload->path);
    buf_printf(&upload->manifest, "<Part><PartNumber>%u</PartNumber><ETag>%s</ETag></Part>",
               part->number, part->etag);
    part->number = 0;
    part->bytes.len = 0;
    return true;
}

static bool start_part(struct upload *upload, struct error *err)
{
    struct part *part = current_part(upload);

    if (!context_check(upload->context, err) || (!upload->count && !begin_multipart(upload, err)))
        return false;
    part->upload = upload;
    part->number = ++upload->count;
    return background_task_start(&part->task, send_part, part, err) &&
           settle_part(upload, current_part(upload), err);
}

bool upload_write(struct upload *upload, struct str bytes, struct error *err)
{
    while (bytes.len) {
        struct buf *filling = &current_part(upload)->bytes;
        size_t room = ((size_t)PART_BYTES << upload->count / PARTS_OF_A_SIZE) - filling->len;
        size_t len = min_size(room, bytes.len);

        buf_add(filling, bytes.bytes, len);
        if (filling->failed)
            return error_memory(err);
        if (!room && !start_part(upload, err))
            return false;
        bytes = str_after(bytes, len);
    }
    return true;
}

bool upload_prepare(struct upload *upload, struct error *err)
{
    bool ok = start_part(upload, err);

    for (unsigned i = 0; ok && i < PARTS_AT_ONCE; i++) {
        struct part *oldest = &upload->parts[(upload->count + i) % PARTS_AT_ONCE];

        ok = settle_part(upload, oldest, err);
        buf_release(&oldest->bytes);
    }
    buf_add_text(&upload->manifest, "</CompleteMultipartUpload>");
    upload->is_prepared = true;
    return ok && (!upload->manifest.failed || error_memory(err));
}

/* Ending */

/* Only the ETag of the whole shows that the answer was not cut off before an error. */
static bool complete_multipart(struct upload *upload, struct error *err)
{
    struct s3_request request = {
        { NULL,
          upload->path,
          "POST",
          { "Content-Type: application/xml" },
          buf_str(&upload->manifest),
          .outlasts_cancellation = true },
        { { "uploadId", upload->id } },
    };
    struct http_response response;
    char etag[2];
    bool ok = s3_send(upload->s3, &request, &response, err) &&
              xml_find(buf_str(&response.body), upload->path, "ETag", etag, sizeof etag, err);

    if (ok)
        *upload->id = '\0';
    buf_release(&response.body);
    return ok;
}

bool upload_commit(struct upload *upload, struct error *err)
{
    if (!upload->count)
        return put(upload, NULL, upload->parts, err);
    if (!upload->is_prepared &&
        !(upload_prepare(upload, err) && context_check(upload->context, err)))
        return false;
    return complete_multipart(upload, err);
}

static void abort_multipart(struct upload *upload)
{
    struct s3_request request = { { NULL, upload->path, "DELETE", .is_brief = true,
                                    .outlasts_cancellation = true },
                                  { { "uploadId", upload->id } } };
    struct http_response response;
    struct error ignored;

    if (!s3_send(upload->s3, &request, &response, &ignored) && response.status != 404 &&
        !atomic_exchange(&upload->s3->abort_has_failed, true))
        context_note(upload->context,
                     "the server may still hold parts of an unfinished upload to %s", upload->path);
    buf_release(&response.body);
}

void upload_free(struct upload *upload)
{
    if (!upload)
        return;
    upload->stopping = true;
    for (unsigned i = 0; i < PARTS_AT_ONCE; i++) {
        background_task_wait(&upload->parts[i].task, NULL);
        buf_release(&upload->parts[i].bytes);
    }
    if (*upload->id && !upload->s3->abort_has_failed)
        abort_multipart(upload);
    buf_release(&upload->manifest);
    free(upload->path);
    free(upload);
}

#include "lang/ni/sources/address.h"

#include "base/codec/input.h"
#include "base/os/file.h"
#include "engine/drive.h"
#include "io/open.h"
#include "lang/ops.h"
#include "plan/input/files.h"

#include <stdlib.h>
#include <unistd.h>

bool address_parse(struct parser *parser, struct stage *stage)
{
    struct word *rest = &stage->arguments[0].word;

    return parse_code(parser, rest) &&
           (rest->text.len || parser_expected(parser, "the rest of the address"));
}

const struct op *scheme_of(const struct op_table *ops, struct str text)
{
    const struct op *op = memmem(text.bytes, text.len, "://", 3) ? op_find_terse(ops, text) : NULL;

    return op && str_ends_with(str_of(op->name), STR("://")) ? op : NULL;
}

static enum flow prefix_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct prefix prefix = *(const struct prefix *)step->params;
    const struct value *rows = batch_rows(batch);
    size_t count = batch->count,
           room = count * (prefix.text.len + 1 + (prefix.numbered ? NUMBER_TEXT_MAX : 0));

    for (size_t row = 0; rows && row < count; row++)
        room += rows[row].len;

    char *text = rows ? arena_alloc(batch->arena, room) : NULL, *to = text;

    if (!text)
        return flow_if_memory(worker, false);
    for (size_t row = 0; row < count; row++) {
        to = copy_padded(to, prefix.text.bytes, prefix.text.len);
        if (prefix.numbered) {
            to = print_unsigned(to, batch->origin.line + row);
            *to++ = '\t';
        }
        to = copy_padded(to, rows[row].bytes, rows[row].len);
        *to++ = '\n';
    }
    batch_replace_text(batch, str_between(text, to));
    return FLOW_MORE;
}

bool bind_prefix(struct binder *binder, const struct prefix *prefix)
{
    static const struct node_type prefix_node = { .name = "put a name before each line",
                                                  .push = prefix_push };

    return bind_as_rows(binder) &&
           bind_node(binder, (struct node){ &prefix_node, prefix, .schema = SCHEMA_LINES });
}

static const char *rest_of(const struct stage *stage)
{
    return stage->arguments[0].word.text.bytes;
}

const char *binder_existing(struct binder *binder, struct str text)
{
    const char *path = arena_str(binder->arena, text).bytes;

    if (path)
        path = path_expand_home(binder->arena, path);
    if (!path)
        error_memory(binder->error);
    else if (access(path, F_OK))
        path_missing(path, NO_SPAN, binder->error);
    else
        return path;
    return NULL;
}

static bool file_bind(struct binder *binder, const struct stage *stage)
{
    struct paths paths = { 0 };

    return binder_expand(binder, &paths, rest_of(stage)) && bind_files(binder, paths);
}

static bool url_bind(struct binder *binder, const struct stage *stage)
{
    struct word url = stage->arguments[0].word;

    url.text = arena_printf(binder->arena, "%s%s", stage->op->name, rest_of(stage));
    return url.text.bytes ? bind_remote(binder, stage, &url) : error_memory(binder->error);
}

enum { AS_PATHS, AS_ADDRESSES };

static bool folder_finish(struct step *step, struct error *err)
{
    const struct stage *stage = step->params;
    struct arena arena = { 0 };
    struct paths entries = { 0 };
    struct buf text = { 0 };
    const char *folder = path_expand_home(&arena, rest_of(stage));
    bool ok = folder ? paths_list(&entries, &arena, step->context, folder, err) : error_memory(err);

    for (size_t i = 0; ok && i < entries.count; i++) {
        if (stage->op->variant == AS_ADDRESSES)
            buf_add_text(&text, path_is_folder(entries.items[i]) ? "dir://" : "file://");
        path_print_row(&text, entries.items[i]);
    }
    ok = ok && (!text.failed || error_memory(err)) && step_drive_text(step, buf_str(&text), err);
    buf_release(&text);
    arena_release(&arena);
    return ok;
}

static bool folder_bind(struct binder *binder, const struct stage *stage)
{
    static const struct node_type folder_node = { .name = "list a folder",
                                                  .finish = folder_finish };

    return binder_existing(binder, stage->arguments[0].word.text) &&
           bind_source(binder, (struct node){ &folder_node, stage, .schema = SCHEMA_LINES });
}

/* Part of a file, as it is on disk. */
struct part {
    const char *path;
    uint64_t start, len;
};

struct part_reading {
    struct source source;
    struct input input;
    struct part part;
};

static enum flow part_read(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct part_reading *reading = (struct part_reading *)source;
    size_t most = reading->input.context->chunk_bytes, done = worker->chunk * most;
    size_t len = min_size(most, reading->part.len - done);
    char *bytes = arena_alloc(batch->arena, len);

    if (!bytes)
        return flow_if_memory(worker, false);
    if (fd_read_at(reading->input.fd, bytes, len, reading->part.start + done) != (ssize_t)len)
        return flow_of(
            error_failed(&worker->error, "cannot read that part of %s", reading->part.path));
    batch_set_bytes(batch, (struct str){ bytes, len });
    batch->origin.ends_file = done + len == reading->part.len;
    return FLOW_MORE;
}

static bool part_finish(struct step *step, struct error *err)
{
    struct part_reading reading = { { .read = part_read, .external = true },
                                    .part = *(const struct part *)step->params };
    struct part *part = &reading.part;
    bool ok = input_open(&reading.input, step->context, part->path, err);
    off_t size = ok ? lseek(reading.input.fd, 0, SEEK_END) : 0;

    if (size < 0)
        ok = error_errno(err, "cannot seek in %s", part->path);
    part->len = min_size(part->len, (uint64_t)size - min_size(part->start, (uint64_t)size));
    reading.source.chunks =
        (part->len + step->context->chunk_bytes - 1) / step->context->chunk_bytes;
    ok = ok && step_drive(step, &reading.source, err);
    input_close(&reading.input);
    return ok;
}

static bool take_offset(struct str *rest, uint64_t *offset)
{
    size_t used;
    struct number n = number_read_prefix(*rest, &used);

    if (n.kind != NUMBER_INT || n.integer < 0 || rest->bytes[used] != ':')
        return false;
    *offset = (uint64_t)n.integer;
    *rest = str_after(*rest, used + 1);
    return true;
}

enum { TO_THE_END, OF_A_LENGTH };

static bool part_bind(struct binder *binder, const struct stage *stage)
{
    static const struct node_type part_node = { .name = "read part of a file",
                                                .finish = part_finish };
    struct part *part = BINDER_NEW(binder, struct part);
    struct str rest = stage->arguments[0].word.text;

    if (!part)
        return false;
    part->len = UINT64_MAX;
    if (!take_offset(&rest, &part->start) ||
        (stage->op->variant == OF_A_LENGTH && !take_offset(&rest, &part->len)))
        return error_spell(binder->error, NO_SPAN, "expected %s", stage->op->synopsis);
    part->path = binder_existing(binder, rest);
    return part->path &&
           bind_source(binder, (struct node){ &part_node, part, .schema = SCHEMA_BYTES });
}

const struct op ops_address[] = {
    SCHEME("file", "PATH", "A file, even if its name looks like an operator.",
           .examples = { { "file://cities.csv wcl", NULL } }, .bind = file_bind),
    SCHEME("pipe", "PATH", "A named pipe, such as one created by \\|.",
           .examples = { { "pipe://queue", NULL } }, .effects = EFFECT_OUTSIDE, .bind = file_bind),
    SCHEME("fileseek", "START:PATH", "The raw bytes of a file, from offset START.",
           .examples = { { "fileseek://64:access.log", NULL } }, .variant = TO_THE_END,
           .bind = part_bind),
    SCHEME("filepart", "START:LENGTH:PATH", "LENGTH bytes of a file, from offset START.",
           .examples = { { "filepart://0:4:access.log", NULL } }, .variant = OF_A_LENGTH,
           .bind = part_bind),
    SCHEME("ls", "FOLDER", "The path of each entry of a folder.",
           .examples = { { "ls://logs", NULL } }, .variant = AS_PATHS, .bind = folder_bind),
    SCHEME("dir", "FOLDER", "The file:// or dir:// address of each entry of a folder.",
           .examples = { { "dir://logs \\<", NULL } }, .variant = AS_ADDRESSES,
           .bind = folder_bind),
    SCHEME("http", "HOST/PATH",
           "The response of a web server. Any status other than success is an error.",
           .examples = { { "http://localhost:8000/access.log", NULL } }, .effects = EFFECT_OUTSIDE,
           .bind = url_bind),
    SCHEME("https", "HOST/PATH", "The same, over TLS.",
           .examples = { { "https://example.com/access.log", NULL } }, .effects = EFFECT_OUTSIDE,
           .bind = url_bind),
    SCHEME("s3", "BUCKET/KEY",
           "An object on S3, or the objects that match a glob or are in a folder.",
           .examples = { { "s3://logs/2024/*.log.gz", NULL } }, .effects = EFFECT_OUTSIDE,
           .bind = url_bind),
    { 0 },
};

/* Learning the columns of Arrow data: from a file's footer, or from a stream's first message. */
#include "base/limits.h"
#include "exec/lower.h"
#include "io/arrow/arrow.h"
#include "plan/input/files.h"

static const struct format format_arrow = { .name = "arrow", .shape = SHAPE_TABLE };

static bool is_file_head(struct str head)
{
    return str_starts_with(head, STR(ARROW_MAGIC "\0\0"));
}

static bool has_magic(struct str head)
{
    return is_file_head(head) || str_starts_with(head, STR("\xff\xff\xff\xff"));
}

static bool set_schema(struct read_input *input, struct arrow_file *file, struct flat_table from,
                       struct arena *arena, struct error *err)
{
    file->schema.path = input->layout.path;
    input->arrow_file = file;
    if (!arrow_read_schema(&file->schema, from, arena, err) ||
        !layout_declare(&input->layout, &format_arrow, &file->schema.table, arena, err))
        return false;
    file->schema.names = input->layout.names;
    return true;
}

/* Files */

static bool read_footer(struct arrow_file *file, struct byte_source *source, struct arena *arena,
                        struct error *err)
{
    struct {
        uint32_t length;
        char magic[sizeof ARROW_MAGIC];
    } tail = { 0 };
    const size_t tail_bytes = sizeof tail.length + strlen(ARROW_MAGIC);

    if (source->size >= ARROW_HEAD_BYTES + tail_bytes &&
        !source->read(source, source->size - tail_bytes, tail_bytes, (char *)&tail, err))
        return false;
    if (strcmp(tail.magic, ARROW_MAGIC) != 0)
        return arrow_damaged(err, source->name, "it is cut off before its footer");
    if (tail.length > source->size - tail_bytes || tail.length > LIMIT_RECORD_BYTES)
        return arrow_damaged(err, source->name, "its footer has an impossible length");

    char *bytes = arena_alloc(arena, tail.length + 1);

    file->metadata.bytes = (struct str){ bytes, tail.length };
    if (!bytes)
        return error_memory(err);
    return source->read(source, source->size - tail_bytes - tail.length, tail.length, bytes, err);
}

static bool describe_footer(struct read_input *input, struct file_source *opened,
                            struct seekable seekable, struct arena *arena, struct error *err)
{
    struct arrow_file *file = ARENA_NEW(arena, struct arrow_file);

    if (!file)
        return error_memory(err);
    if (!read_footer(file, &opened->source, arena, err))
        return false;

    struct flat_table footer = flat_root(&file->metadata);

    file->seekable = seekable;
    file->dictionary_blocks = flat_structs(footer, FOOTER_DICTIONARIES, ARROW_BLOCK_BYTES);
    file->record_blocks = flat_structs(footer, FOOTER_RECORD_BATCHES, ARROW_BLOCK_BYTES);
    return set_schema(input, file, flat_table(footer, FOOTER_SCHEMA), arena, err) &&
           arrow_read_categories(file, opened, arena, err);
}

/* Streams */

/* How many bytes are wanted to tell a file, or to hold a stream's first metadata. */
static size_t head_length(struct str head)
{
    struct arrow_message message = { .body_start = ARROW_HEAD_BYTES };
    struct error ignored;

    return arrow_frame(&message, head, "", &ignored) == FRAMING_SHORT ? message.body_start : 0;
}

static bool describe_head(struct read_input *input, const struct buf *head, struct arena *arena,
                          struct error *err)
{
    const char *path = input->layout.path;
    struct arrow_file *file = ARENA_NEW(arena, struct arrow_file);
    struct str bytes = arena_str(arena, buf_str(head));
    struct arrow_message message;

    if (!file || !bytes.bytes || head->failed)
        return error_memory(err);
    if (str_starts_with(bytes, STR("FEA1")))
        return error_failed(err, "%s is Feather of version 1, which weir cannot read", path);
    if (!has_magic(bytes))
        return error_failed(err, "%s is %s Arrow", path,
                            bytes.len ? "not" : "empty, and so is not");

    enum arrow_framing framing = arrow_frame(&message, bytes, path, err);

    if (framing == FRAMING_FAILED)
        return false;
    if (framing == FRAMING_SHORT || message.type != ARROW_SCHEMA)
        return arrow_damaged(err, path, "it does not start with a whole schema");
    file->is_stream = true;
    file->metadata = message.metadata;
    return set_schema(input, file, message.header, arena, err);
}

static bool describe_file(struct read_input *input, struct context *context, struct arena *arena,
                          struct error *err)
{
    struct input file = { 0 };
    struct buf head = { 0 };
    bool ok = input_open(&file, context, input->layout.path, err) &&
              input_read_up_to(&file, &head, ARROW_HEAD_BYTES, err) &&
              input_read_up_to(&file, &head, head_length(buf_str(&head)), err);

    if (ok && is_file_head(buf_str(&head)))
        ok = seekable_describe_file(input, describe_footer, context, arena, err);
    else if (ok)
        ok = describe_head(input, &head, arena, err);
    input_close(&file);
    buf_release(&head);
    return ok;
}

static bool has_head(void *arg, struct batch *batch)
{
    struct buf *head = arg;

    buf_add_str(head, batch->text);
    return head->failed || !head_length(buf_str(head));
}

static bool describe_stream(struct binder *binder, struct read_input *input)
{
    struct binder branch = binder_branch(binder);
    struct buf head = { 0 };

    branch.head = input->bytes;

    bool ok = !branch.head || bind_peek(&branch, has_head, &head);

    input->bytes = branch.head;
    if (ok && (!branch.head || is_file_head(buf_str(&head))))
        ok = seekable_describe_copy(binder, input, describe_footer);
    else if (ok)
        ok = describe_head(input, &head, binder->arena, binder->error);
    buf_release(&head);
    return ok;
}

/* Each stream has a decoder of its own, and the files between streams are scanned together. */
static bool bind_inputs(struct binder *binder, const struct read_params *all)
{
    for (size_t first = 0, end; first < all->count; first = end) {
        const struct read_input *input = &all->inputs[first];
        struct read_params *some = BINDER_NEW(binder, struct read_params);
        struct binder branch = binder_branch(binder);
        bool is_stream = input->arrow_file->is_stream;

        for (end = first + 1; !is_stream && end < all->count; end++)
            if (all->inputs[end].arrow_file->is_stream)
                break;
        if (!some)
            return false;
        *some = *all;
        some->inputs = input;
        some->count = end - first;
        branch.head = input->bytes;
        if (is_stream && !branch.head &&
            !bind_files(&branch, (struct paths){ (const char **)&input->layout.path, 1 }))
            return false;
        if (!(is_stream ? bind_arrow_stream : bind_arrow_scan)(&branch, some) ||
            !bind_append(binder, branch.head))
            return false;
    }
    return true;
}

const struct typed_reader arrow_reader = {
    "arrow", "arrow arrows feather ipc", has_magic, describe_file, describe_stream, bind_inputs,
};

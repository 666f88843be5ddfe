#include "algo/spill/spill_stream.h"

static bool close_block(struct spill_stream *stream, struct error *err)
{
    if (stream->next == stream->open.bytes)
        return true;

    struct spill_stream_block *block =
        (struct spill_stream_block *)buf_reserve(&stream->blocks, sizeof *block);

    if (!block)
        return error_memory(err);
    if (!block_store_put(stream->store, str_between(stream->open.bytes, stream->next),
                         &block->stored, err))
        return false;
    block->records = stream->records;
    stream->blocks.len += sizeof *block;
    stream->next = stream->open.bytes;
    stream->records = 0;
    return true;
}

static void free_open_block(struct spill_stream *stream)
{
    buf_release(&stream->open);
    stream->next = stream->end = NULL;
}

bool spill_stream_start_block(struct spill_stream *stream, size_t bytes, struct error *err)
{
    size_t size = max_size(bytes, stream->block_bytes);

    if (!close_block(stream, err))
        return false;
    if ((size_t)(stream->end - stream->next) == size)
        return true;
    free_open_block(stream); /* so that one long record does not keep its room for ever */
    stream->next = buf_reserve(&stream->open, size);
    stream->end = stream->next ? stream->next + size : NULL;
    return stream->next || error_memory(err);
}

bool spill_stream_seal(struct spill_stream *stream, struct error *err)
{
    bool ok = close_block(stream, err);

    free_open_block(stream);
    return ok;
}

void spill_stream_release(struct spill_stream *stream)
{
    for (size_t nth = 0; nth < spill_stream_length(stream); nth++)
        block_store_forget(stream->store, &spill_stream_block(stream, nth)->stored);
    buf_release(&stream->blocks);
    free_open_block(stream);
    stream->records = 0;
}

bool spill_stream_splice(struct spill_stream *into, struct spill_stream *from, struct error *err)
{
    if (!from->blocks.len)
        return true;
    buf_add_str(&into->blocks, buf_str(&from->blocks));
    if (into->blocks.failed)
        return error_memory(err);
    buf_release(&from->blocks);
    return true;
}

bool spill_stream_read_block(struct spill_stream_reader *reader, struct error *err)
{
    const struct stored_block *block =
        &spill_stream_block(reader->stream, reader->blocks_read++)->stored;
    char *bytes = block->bytes ? block->bytes : buf_reserve(&reader->room, block->len);

    if (!bytes)
        return error_memory(err);
    if (!block->bytes && !block_store_read(reader->stream->store, block, bytes, err))
        return false;
    reader->next = bytes;
    reader->end = bytes + block->len;
    return true;
}

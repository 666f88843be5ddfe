#include "algo/spill/spill_stream.h"

static bool close_block(struct tape *tape, struct error *err)
{
    if (tape->next == tape->open.bytes)
        return true;

    struct tape_block *block = (struct tape_block *)buf_reserve(&tape->blocks, sizeof *block);

    if (!block)
        return error_memory(err);
    if (!stash_put(tape->stash, str_between(tape->open.bytes, tape->next), &block->stashed, err))
        return false;
    block->records = tape->records;
    tape->blocks.len += sizeof *block;
    tape->next = tape->open.bytes;
    tape->records = 0;
    return true;
}

static void free_open_block(struct tape *tape)
{
    buf_release(&tape->open);
    tape->next = tape->end = NULL;
}

bool tape_start_block(struct tape *tape, size_t bytes, struct error *err)
{
    size_t size = max_size(bytes, tape->block_bytes);

    if (!close_block(tape, err))
        return false;
    if ((size_t)(tape->end - tape->next) == size)
        return true;
    free_open_block(tape); /* so that one long record does not keep its room for ever */
    tape->next = buf_reserve(&tape->open, size);
    tape->end = tape->next ? tape->next + size : NULL;
    return tape->next || error_memory(err);
}

bool tape_seal(struct tape *tape, struct error *err)
{
    bool ok = close_block(tape, err);

    free_open_block(tape);
    return ok;
}

void tape_release(struct tape *tape)
{
    for (size_t nth = 0; nth < tape_length(tape); nth++)
        stash_forget(tape->stash, &tape_block(tape, nth)->stashed);
    buf_release(&tape->blocks);
    free_open_block(tape);
    tape->records = 0;
}

bool tape_splice(struct tape *into, struct tape *from, struct error *err)
{
    if (!from->blocks.len)
        return true;
    buf_add_str(&into->blocks, buf_str(&from->blocks));
    if (into->blocks.failed)
        return error_memory(err);
    buf_release(&from->blocks);
    return true;
}

bool tape_read_block(struct tape_reader *reader, struct error *err)
{
    const struct stashed *block = &tape_block(reader->tape, reader->blocks_read++)->stashed;
    char *bytes = block->bytes ? block->bytes : buf_reserve(&reader->room, block->len);

    if (!bytes)
        return error_memory(err);
    if (!block->bytes && !stash_read(reader->tape->stash, block, bytes, err))
        return false;
    reader->next = bytes;
    reader->end = bytes + block->len;
    return true;
}

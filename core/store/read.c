/* Reading a checkpoint. Each block is checked against its checksum as it is read. */
#include "store/checkpoint.h"

#include "base/limits.h"
#include "base/os/file.h"
#include "base/os/parallel.h"
#include "plan/connector.h"
#include "store/column.h"
#include "store/types.h"

#include <fcntl.h>
#include <xxhash.h>
#include <zstd.h>

enum { HEAD_BYTES = 16 };

struct checkpoint {
    int fd;
    uint64_t size;
    const char *title;
    atomic_bool *damaged;
    struct schema schema;
    const struct row_group *groups;
    size_t group_count;
};

/* What one worker reads blocks with. */
struct block_reader {
    ZSTD_DCtx *zstd;
    /*
     * By column modulo 64: for how many more groups not to try a numeric vector, or a dictionary.
     */
    uint8_t backoff[2][64];
};

struct group_list {
    const struct block *blocks;
    const uint8_t *encodings; /* of each column; NULL before version 3 */
    struct str ranges;        /* likewise, still packed */
};

/* The columns of one row group, which are still on the disk. */
struct group_reader {
    struct column_reader reader;
    const struct checkpoint *checkpoint;
    struct block_reader *block_reader;
    struct error *error; /* the worker's read_error */
    struct group_list list;
    size_t rows;
};

static bool error_damaged(const struct checkpoint *checkpoint, struct error *err)
{
    *checkpoint->damaged = true;
    return error_failed(err, "the stored rows of %s are damaged", checkpoint->title);
}

static bool check_sound(const struct checkpoint *checkpoint, const struct unpacker *in,
                        struct error *err)
{
    return !in->failed || (in->no_memory ? error_memory(err) : error_damaged(checkpoint, err));
}

static struct unpacker read_block(const struct checkpoint *checkpoint, struct block block,
                                  struct arena *arena)
{
    struct unpacker in = { .arena = arena };

    in.failed = block.size > checkpoint->size || block.offset > checkpoint->size - block.size;

    char *bytes = unpack_alloc(&in, block.size, 1);

    if (!bytes)
        return in;
    in.rest = (struct str){ bytes, block.size };
    in.failed =
        fd_read_at(checkpoint->fd, bytes, block.size, block.offset) != (ssize_t)block.size ||
        XXH3_64bits(bytes, block.size) != block.checksum;
    return in;
}

static struct unpacker read_column(const struct group_reader *group, size_t column,
                                   struct arena *arena)
{
    struct block block = group->list.blocks[column];
    struct unpacker in = read_block(group->checkpoint, block, arena);
    struct block_reader *block_reader = group->block_reader;

    if (!block.unpacked_size)
        return in;
    in.failed |= block.unpacked_size > UINT32_MAX;

    char *plain = unpack_alloc(&in, block.unpacked_size, 1);

    if (!plain)
        return in;
    if (!block_reader->zstd)
        block_reader->zstd = ZSTD_createDCtx();
    if (!block_reader->zstd)
        return (struct unpacker){ .failed = true, .no_memory = true };
    in.failed = ZSTD_decompressDCtx(block_reader->zstd, plain, block.unpacked_size, in.rest.bytes,
                                    in.rest.len) != block.unpacked_size;
    in.rest = (struct str){ plain, block.unpacked_size };
    return in;
}

static bool group_read(const struct column_reader *reader, uint32_t field,
                       const uint32_t *selection, size_t count, struct value *out,
                       struct arena *arena)
{
    const struct group_reader *group = (const struct group_reader *)reader;
    struct unpacker in = read_column(group, field, arena);

    column_decode(&in, (struct wanted){ group->rows, selection, count }, out);
    return check_sound(group->checkpoint, &in, group->error);
}

static bool group_read_vector(const struct column_reader *reader, uint32_t field,
                              const uint32_t *selection, size_t count, unsigned types,
                              struct vector *out, struct arena *arena)
{
    const struct group_reader *group = (const struct group_reader *)reader;
    const uint8_t *encodings = group->list.encodings;
    uint8_t *backoff = &group->block_reader->backoff[types == VECTOR_DICTIONARY][field % 64];

    if ((encodings && !(encoding_vectors(encodings[field]) & types)) || in_backoff(backoff))
        return false;

    struct unpacker in = read_column(group, field, arena);
    bool found =
        column_decode_vector(&in, (struct wanted){ group->rows, selection, count }, types, out);

    *backoff = found ? 0 : BACKOFF_GROUPS;
    return found;
}

static bool read_list(const struct checkpoint *checkpoint, size_t nth, struct arena *arena,
                      struct group_list *list, struct error *err)
{
    struct unpacker in = read_block(checkpoint, checkpoint->groups[nth].list, arena);
    size_t width = schema_blocks(&checkpoint->schema);

    *list = (struct group_list){
        (const struct block *)unpack_bytes(&in, width * sizeof(struct block)).bytes
    };
    if (in.rest.len) {
        list->encodings = (const uint8_t *)unpack_bytes(&in, width).bytes;
        list->ranges = in.rest;
    }
    in.failed |= checkpoint->groups[nth].rows > INT32_MAX;
    return check_sound(checkpoint, &in, err);
}

/* Set *wanted unless the group's zone map rules out every row. */
static bool check_ranges(const struct scan *scan, const struct group_list *list,
                         struct arena *arena, bool *wanted, struct error *err)
{
    const struct checkpoint *checkpoint = scan->table;

    *wanted = true;
    if (!scan->predicate_count || !list->encodings)
        return true;

    struct unpacker in = { list->ranges, arena };
    size_t width = checkpoint->schema.width;
    struct column_range *ranges = unpack_alloc(&in, width, sizeof *ranges);

    for (size_t i = 0; ranges && i < width; i++)
        ranges[i] = unpack_range(&in);
    if (!check_sound(checkpoint, &in, err))
        return false;
    *wanted = predicates_may_match(scan->predicates, scan->predicate_count, ranges);
    return true;
}

static bool read_text(const struct group_reader *group, bool last, struct batch *batch,
                      struct error *err)
{
    struct unpacker in = read_column(group, 0, batch->arena);
    bool lines = group->checkpoint->schema.shape == SHAPE_LINES;

    in.failed |= lines && !str_ends_with(in.rest, STR("\n"));
    if (!check_sound(group->checkpoint, &in, err))
        return false;
    if (lines)
        batch_set_text(batch, in.rest);
    else
        batch_set_bytes(batch, in.rest);
    batch->origin.ends_file = last && !lines;
    return true;
}

static bool offer_columns(const struct group_reader *group, struct batch *batch)
{
    const struct schema *schema = &group->checkpoint->schema;
    size_t width = schema_blocks(schema);
    struct column *columns = ARENA_ARRAY(batch->arena, struct column, width);

    if (!columns)
        return false;
    for (size_t i = 0; i < width; i++)
        columns[i] = (struct column){ .reader = &group->reader, .field = (uint32_t)i };
    if (schema_has_columns(schema)) {
        batch_set_columns(batch, columns, width, group->rows);
    } else {
        batch_set_rows(batch, NULL, group->rows);
        batch->rows = *columns;
    }
    return true;
}

static enum flow read_group(const struct split *split, struct worker *worker, struct batch *batch)
{
    const struct checkpoint *checkpoint = split->scan->table;
    const struct row_group *place = &checkpoint->groups[split->number];
    struct group_reader *group = ARENA_NEW(batch->arena, struct group_reader);
    bool wanted;

    if (!group)
        return flow_if_memory(worker, false);
    *group = (struct group_reader){
        .reader = { group_read, group_read_vector },
        .checkpoint = checkpoint,
        .block_reader = split->reader,
        .error = &worker->read_error,
        .rows = place->rows,
    };
    if (!read_list(checkpoint, split->number, batch->arena, &group->list, &worker->error) ||
        !check_ranges(split->scan, &group->list, batch->arena, &wanted, &worker->error))
        return FLOW_FAILED;
    split->step->context->bytes_read +=
        place->list.offset - (split->number ? place[-1].list.offset : 0);
    if (!wanted)
        return FLOW_MORE;
    if (!schema_is_text(&checkpoint->schema))
        return flow_if_memory(worker, offer_columns(group, batch));

    bool last = split->number + 1 == checkpoint->group_count;

    return flow_of(read_text(group, last, batch, &worker->error));
}

/* A split is a row group. Those past a limit are left out here, and others as they are read. */
static bool plan_groups(const struct scan *scan, const struct step *step, uint64_t *splits,
                        UNUSED struct error *err)
{
    const struct checkpoint *checkpoint = scan->table;
    uint64_t rows = 0;

    for (*splits = 0; *splits < checkpoint->group_count && (!scan->limit || rows < scan->limit);)
        rows += checkpoint->groups[(*splits)++].rows;
    if (*splits)
        step->context->bytes_to_read += checkpoint->groups[*splits - 1].list.offset;
    return true;
}

static void close_block_reader(void *block_reader)
{
    ZSTD_freeDCtx(((struct block_reader *)block_reader)->zstd);
}

static void explain_checkpoint(const void *checkpoint, struct buf *out)
{
    buf_printf(out, "stored %s", ((const struct checkpoint *)checkpoint)->title);
}

/* The session describes one, by opening it for a name or for the stage cache. */
static const struct connector checkpoint_connector = {
    .skips = true,
    .reader_size = sizeof(struct block_reader),
    .explain = explain_checkpoint,
    .plan = plan_groups,
    .read = read_group,
    .close = close_block_reader,
};

bool bind_checkpoint(struct binder *binder, const struct checkpoint *checkpoint)
{
    return bind_scan(binder, (struct scan){ &checkpoint_connector, checkpoint, checkpoint->size },
                     checkpoint->schema, 0);
}

static void unpack_schema(struct unpacker *in, struct schema *schema)
{
    uint64_t shape = unpack_word(in), width = unpack_word(in);
    bool named = unpack_word(in);

    in->failed |= shape > SHAPE_BYTES || (named && width > LIMIT_COLUMNS);

    struct str *names = named ? unpack_alloc(in, width, sizeof *names) : NULL;

    for (size_t i = 0; names && i < width; i++)
        names[i] = unpack_text(in);
    *schema = (struct schema){ .shape = (enum shape)shape, .names = names, .width = width };
}

static bool read_footer(struct checkpoint *checkpoint, struct arena *arena, struct error *err)
{
    uint64_t head[2];
    struct block place;

    if (fd_read_at(checkpoint->fd, head, sizeof head, 0) != HEAD_BYTES ||
        checkpoint->size < HEAD_BYTES + sizeof place ||
        fd_read_at(checkpoint->fd, &place, sizeof place, checkpoint->size - sizeof place) !=
            sizeof place ||
        head[0] != load_u64(CHECKPOINT_MAGIC) || head[1] - 1 >= STORE_VERSION ||
        place.unpacked_size)
        return error_damaged(checkpoint, err);

    struct unpacker in = read_block(checkpoint, place, arena);

    unpack_schema(&in, &checkpoint->schema);

    struct str index = unpack_text(&in);
    struct row_group *groups = unpack_alloc(&in, index.len, 1);

    if (groups)
        checkpoint->groups = memcpy(groups, index.bytes, index.len);
    checkpoint->group_count = index.len / sizeof *groups;
    unpack_types(&in, &checkpoint->schema);
    return check_sound(checkpoint, &in, err);
}

static void checkpoint_close(void *checkpoint)
{
    fd_close(&((struct checkpoint *)checkpoint)->fd);
}

const struct checkpoint *checkpoint_open(struct binder *binder, int fd, const char *title,
                                         atomic_bool *damaged)
{
    struct checkpoint *checkpoint = BINDER_NEW(binder, struct checkpoint);
    struct stat info;

    if (!checkpoint)
        return NULL;
    *checkpoint = (struct checkpoint){ .title = title, .damaged = damaged };
    checkpoint->fd = fstat(fd, &info) ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (checkpoint->fd < 0) {
        error_errno(binder->error, "cannot read the stored rows of %s", title);
        return NULL;
    }
    checkpoint->size = (uint64_t)info.st_size;
    if (!binder_defer(binder, checkpoint_close, checkpoint))
        return NULL;
    return read_footer(checkpoint, binder->arena, binder->error) ? checkpoint : NULL;
}

static bool verify_group(void *arg, size_t nth, UNUSED unsigned worker, struct error *err)
{
    const struct checkpoint *checkpoint = arg;
    struct arena arena = { 0 };
    struct group_list list;
    bool ok = read_list(checkpoint, nth, &arena, &list, err);

    for (size_t i = 0; ok && i < schema_blocks(&checkpoint->schema); i++) {
        struct unpacker in = read_block(checkpoint, list.blocks[i], &arena);

        ok = check_sound(checkpoint, &in, err);
    }
    arena_release(&arena);
    return ok;
}

bool checkpoint_verify(const struct checkpoint *checkpoint, struct context *context,
                       struct error *err)
{
    return parallel_for(context, checkpoint->group_count, verify_group, (void *)checkpoint, err);
}

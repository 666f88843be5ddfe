/* Reading a checkpoint. Each block is checked against its checksum as it is read. */
#include "store/checkpoint.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/parallel.h"
#include "engine/drive.h"
#include "store/column.h"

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
struct unzipper {
    ZSTD_DCtx *zstd;
    /* By column, roughly: groups for which a form that it lacked is not looked for. */
    uint8_t numbers_rests[64], codes_rests[64];
};

/* The columns of one row group, which are still on the disk. */
struct group_cutter {
    struct cutter cutter;
    const struct checkpoint *checkpoint;
    struct unzipper *unzipper;
    const struct block *blocks;
    size_t rows;
};

static bool error_damaged(const struct checkpoint *checkpoint, struct error *err)
{
    *checkpoint->damaged = true;
    return error_failed(err, "the stored rows of %s are damaged", checkpoint->title);
}

/* Whether all went well. A cutter can report nothing, so damage is also flagged for finish. */
static bool is_sound(const struct checkpoint *checkpoint, const struct unpacker *in)
{
    if (in->failed && !in->no_memory)
        *checkpoint->damaged = true;
    return !in->failed;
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

static struct unpacker read_column(const struct group_cutter *group, size_t column,
                                   struct arena *arena)
{
    struct block block = group->blocks[column];
    struct unpacker in = read_block(group->checkpoint, block, arena);
    struct unzipper *unzipper = group->unzipper;

    if (!block.unpacked_size)
        return in;
    in.failed |= block.unpacked_size > UINT32_MAX;

    char *plain = unpack_alloc(&in, block.unpacked_size, 1);

    if (!plain)
        return in;
    if (!unzipper->zstd && !(unzipper->zstd = ZSTD_createDCtx()))
        return (struct unpacker){ .failed = true, .no_memory = true };
    in.failed = ZSTD_decompressDCtx(unzipper->zstd, plain, block.unpacked_size, in.rest.bytes,
                                    in.rest.len) != block.unpacked_size;
    in.rest = (struct str){ plain, block.unpacked_size };
    return in;
}

static bool group_cut(const struct cutter *cutter, uint32_t field, const uint32_t *picks,
                      size_t count, struct value *out, struct arena *arena)
{
    const struct group_cutter *group = (const struct group_cutter *)cutter;
    struct unpacker in = read_column(group, field, arena);

    column_decode(&in, (struct wanted){ group->rows, picks, count }, out);
    return is_sound(group->checkpoint, &in);
}

static bool rest_unless(bool found, uint8_t *rest)
{
    *rest = found ? 0 : REST_GROUPS;
    return found;
}

/* Whatever goes wrong in these two goes wrong again in group_cut, which is asked next. */

static bool group_cut_numbers(const struct cutter *cutter, uint32_t field, const uint32_t *picks,
                              size_t count, struct number *out, struct arena *arena)
{
    const struct group_cutter *group = (const struct group_cutter *)cutter;
    uint8_t *rest = &group->unzipper->numbers_rests[field % 64];

    if (is_resting(rest))
        return false;

    struct unpacker in = read_column(group, field, arena);

    return rest_unless(
        column_decode_numbers(&in, (struct wanted){ group->rows, picks, count }, out), rest);
}

static bool group_cut_codes(const struct cutter *cutter, uint32_t field, const uint32_t *picks,
                            size_t count, struct coded_column *out, struct arena *arena)
{
    const struct group_cutter *group = (const struct group_cutter *)cutter;
    uint8_t *rest = &group->unzipper->codes_rests[field % 64];

    if (is_resting(rest))
        return false;

    struct unpacker in = read_column(group, field, arena);

    return rest_unless(column_decode_codes(&in, (struct wanted){ group->rows, picks, count }, out),
                       rest);
}

/* The blocks of a row group, or NULL with the error set. */
static const struct block *read_list(const struct checkpoint *checkpoint, size_t nth,
                                     struct arena *arena, struct error *err)
{
    struct unpacker in = read_block(checkpoint, checkpoint->groups[nth].list, arena);
    struct str list = unpack_bytes(&in, schema_blocks(&checkpoint->schema) * sizeof(struct block));

    in.failed |= checkpoint->groups[nth].rows > INT32_MAX;
    return check_sound(checkpoint, &in, err) ? (const struct block *)list.bytes : NULL;
}

static bool read_text(const struct group_cutter *group, bool last, struct batch *batch,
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

static bool offer_columns(const struct group_cutter *group, struct batch *batch)
{
    const struct schema *schema = &group->checkpoint->schema;
    size_t width = schema_blocks(schema);
    struct column *columns = ARENA_ARRAY(batch->arena, struct column, width);

    if (!columns)
        return false;
    for (size_t i = 0; i < width; i++)
        columns[i] = (struct column){ .cutter = &group->cutter, .field = (uint32_t)i };
    if (schema_has_columns(schema)) {
        batch_set_columns(batch, columns, width, group->rows);
    } else {
        batch_set_rows(batch, NULL, group->rows);
        batch->rows = *columns;
    }
    return true;
}

struct group_source {
    struct source source;
    struct step *step;
};

static enum flow read_group(struct source *source, struct worker *worker, struct batch *batch)
{
    struct step *step = ((struct group_source *)source)->step;
    const struct checkpoint *checkpoint = step->params;
    const struct row_group *stored = &checkpoint->groups[worker->chunk];
    struct group_cutter *group = ARENA_NEW(batch->arena, struct group_cutter);

    if (!group)
        return flow_if_memory(worker, false);
    *group = (struct group_cutter){
        .cutter = { group_cut, group_cut_numbers, group_cut_codes },
        .checkpoint = checkpoint,
        .unzipper = step_local(step, worker->id),
        .blocks = read_list(checkpoint, worker->chunk, batch->arena, &worker->error),
        .rows = stored->rows,
    };
    if (!group->blocks)
        return FLOW_FAILED;
    step->context->bytes_read += stored->list.offset - (worker->chunk ? stored[-1].list.offset : 0);
    if (!schema_is_text(&checkpoint->schema))
        return flow_if_memory(worker, offer_columns(group, batch));
    return flow_of(read_text(group, worker->chunk + 1 == source->chunks, batch, &worker->error));
}

static bool stored_finish(struct step *step, struct error *err)
{
    const struct checkpoint *checkpoint = step->params;
    struct group_source groups = {
        { .read = read_group, .chunks = checkpoint->group_count, .external = true },
        step,
    };

    if (checkpoint->group_count)
        step->context->bytes_to_read += checkpoint->groups[checkpoint->group_count - 1].list.offset;
    if (step_drive(step, &groups.source, err))
        return true;
    return *checkpoint->damaged && error_damaged(checkpoint, err);
}

static void stored_close(struct step *step)
{
    for (unsigned worker = 0; worker < step->context->threads; worker++)
        ZSTD_freeDCtx(((struct unzipper *)step_local(step, worker))->zstd);
}

static void stored_describe(const struct node *node, struct buf *out)
{
    buf_add_text(out, ((const struct checkpoint *)node->params)->title);
}

static const struct node_type stored_node = {
    .name = "stored",
    .local_size = sizeof(struct unzipper),
    .finish = stored_finish,
    .close = stored_close,
    .describe = stored_describe,
};

bool bind_checkpoint(struct binder *binder, const struct checkpoint *checkpoint)
{
    return bind_source(binder, (struct node){
                                   .type = &stored_node,
                                   .params = checkpoint,
                                   .schema = checkpoint->schema,
                               });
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
    if (fstat(fd, &info) || (checkpoint->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0) {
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
    const struct block *blocks = read_list(checkpoint, nth, &arena, err);
    bool ok = blocks;

    for (size_t i = 0; ok && i < schema_blocks(&checkpoint->schema); i++) {
        struct unpacker in = read_block(checkpoint, blocks[i], &arena);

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

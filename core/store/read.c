/* Reading a checkpoint. Each block is checked against its checksum as it is read. */
#include "store/checkpoint.h"

#include "base/limits.h"
#include "base/os/file.h"
#include "base/os/parallel.h"
#include "base/simd/wide_hash.h"
#include "plan/connector.h"
#include "plan/splits.h"
#include "store/column.h"
#include "store/pack.h"
#include "store/types.h"

#include <fcntl.h>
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
    uint64_t bytes;    /* of its own, where the file has others */
    uint64_t identity; /* equal only where the rows are; 0 if it has none */
    struct str footer,
        index; /* as they are on the disk; the footer holds the index of the groups */

    /* Where it is several checkpoints, one after another. */
    const struct checkpoint *const *parts;
    size_t part_count;
    const uint32_t *part_of; /* each group */
    bool numbers_parts;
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

/* The checkpoint whose file holds a group. */
static const struct checkpoint *home_of(const struct checkpoint *checkpoint, size_t nth)
{
    return checkpoint->parts ? checkpoint->parts[checkpoint->part_of[nth]] : checkpoint;
}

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
        wide_hash(in.rest) != block.checksum;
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
    struct unpacker in = read_block(home_of(checkpoint, nth), checkpoint->groups[nth].list, arena);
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

static bool number_rows(const struct checkpoint *checkpoint, size_t nth, struct batch *batch)
{
    if (!checkpoint->numbers_parts)
        return true;

    const struct value *numbers =
        values_repeat(batch->arena, value_int(checkpoint->part_of[nth]), batch->count);

    batch->columns[PARTIAL_SPLIT] = (struct column){ numbers };
    return numbers;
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
        .checkpoint = home_of(checkpoint, split->number),
        .block_reader = split->reader,
        .error = &worker->read_error,
        .rows = place->rows,
    };
    if (!read_list(checkpoint, split->number, batch->arena, &group->list, &worker->error) ||
        !check_ranges(split->scan, &group->list, batch->arena, &wanted, &worker->error))
        return FLOW_FAILED;
    split->step->context->bytes_read += checkpoint->bytes / checkpoint->group_count;
    if (!wanted)
        return FLOW_MORE;
    if (!schema_is_text(&checkpoint->schema))
        return flow_if_memory(worker, offer_columns(group, batch) &&
                                          number_rows(checkpoint, split->number, batch));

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
        step->context->bytes_to_read += checkpoint->bytes / checkpoint->group_count * *splits;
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

static bool list_parts(struct binder *binder, const struct rel *scan, struct source_units *units)
{
    const struct checkpoint *checkpoint = scan->scan.table;
    size_t count = checkpoint->parts ? checkpoint->part_count : checkpoint->identity != 0;

    *units = (struct source_units){ BINDER_ARRAY(binder, struct source_unit, count + 1), count };
    for (size_t i = 0; units->items && i < count; i++) {
        const struct checkpoint *part = checkpoint->parts ? checkpoint->parts[i] : checkpoint;

        units->items[i] =
            (struct source_unit){ NULL, part->bytes, part->identity, .is_part = checkpoint->parts };
    }
    return units->items;
}

static bool narrow_parts(struct binder *binder, struct rel *scan, const struct split_range *range)
{
    const struct checkpoint *checkpoint = scan->scan.table;

    if (checkpoint->parts)
        scan->scan.table =
            checkpoint_join(binder, checkpoint->parts + range->first, range->count, false);
    return scan->scan.table;
}

/* The session describes one, by opening it for a name or for the stage cache. */
static const struct connector checkpoint_connector = {
    .skips = true,
    .reader_size = sizeof(struct block_reader),
    .explain = explain_checkpoint,
    .plan = plan_groups,
    .read = read_group,
    .close = close_block_reader,
    .list = list_parts,
    .narrow = narrow_parts,
};

bool bind_checkpoint(struct binder *binder, const struct checkpoint *checkpoint)
{
    return bind_scan(binder, (struct scan){ &checkpoint_connector, checkpoint, checkpoint->bytes },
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

bool checkpoint_find_tail(int fd, uint64_t size, struct block *place)
{
    uint64_t head[2];

    return fd_read_at(fd, head, sizeof head, 0) == HEAD_BYTES &&
           size >= HEAD_BYTES + sizeof *place &&
           fd_read_at(fd, place, sizeof *place, size - sizeof *place) == sizeof *place &&
           head[0] == load_u64(CHECKPOINT_MAGIC) && head[1] - 1 < STORE_VERSION &&
           !place->unpacked_size;
}

static bool read_footer(struct checkpoint *checkpoint, struct block place, struct arena *arena,
                        struct error *err)
{
    struct unpacker in = read_block(checkpoint, place, arena);

    checkpoint->footer = in.rest;
    unpack_schema(&in, &checkpoint->schema);

    struct str index = unpack_text(&in);
    struct row_group *groups = unpack_alloc(&in, index.len, 1);

    if (groups)
        checkpoint->groups = memcpy(groups, index.bytes, index.len);
    checkpoint->index = index;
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
    struct block footer;
    struct stat info;

    if (!checkpoint)
        return NULL;
    *checkpoint = (struct checkpoint){ .title = title, .damaged = damaged };
    checkpoint->fd = fstat(fd, &info) ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (checkpoint->fd < 0) {
        error_errno(binder->error, "cannot read the stored rows of %s", title);
        return NULL;
    }
    checkpoint->size = checkpoint->bytes = (uint64_t)info.st_size;
    if (!binder_defer(binder, checkpoint_close, checkpoint))
        return NULL;
    if (!checkpoint_find_tail(checkpoint->fd, checkpoint->size, &footer)) {
        error_damaged(checkpoint, binder->error);
        return NULL;
    }
    return read_footer(checkpoint, footer, binder->arena, binder->error) ? checkpoint : NULL;
}

const struct checkpoint *checkpoint_open_at(struct binder *binder, struct checkpoint_place place,
                                            const char *title, atomic_bool *damaged)
{
    struct checkpoint *checkpoint = BINDER_NEW(binder, struct checkpoint);

    if (!checkpoint)
        return NULL;
    *checkpoint = (struct checkpoint){ place.fd, place.file_bytes,     title,
                                       damaged,  .bytes = place.bytes, .identity = place.identity };
    return read_footer(checkpoint, place.footer, binder->arena, binder->error) ? checkpoint : NULL;
}

/* A part with no rows has found nothing out about the types. */
static bool join_types(struct binder *binder, struct checkpoint *all)
{
    struct column_type *types = NULL;

    for (size_t i = 0; i < all->part_count; i++) {
        const struct checkpoint *part = all->parts[i];
        bool is_first = !types;

        if (!part->group_count || !part->schema.types)
            continue;
        if (is_first)
            all->schema.types = types =
                BINDER_ARRAY(binder, struct column_type, all->schema.width + 1);
        if (!types)
            return false;
        for (size_t c = 0; c < all->schema.width; c++)
            types[c] = is_first ? part->schema.types[c]
                                : column_types_merge(types[c], part->schema.types[c]);
    }
    return true;
}

const struct checkpoint *checkpoint_join(struct binder *binder,
                                         const struct checkpoint *const *parts, size_t count,
                                         bool numbers_parts)
{
    size_t total = 0;

    for (size_t i = 0; i < count; i++)
        total += parts[i]->group_count;

    struct checkpoint *all = BINDER_NEW(binder, struct checkpoint);
    struct row_group *groups = BINDER_ARRAY(binder, struct row_group, total + 1);
    uint32_t *part_of = BINDER_ARRAY(binder, uint32_t, total + 1);

    if (!all || !groups || !part_of)
        return NULL;
    *all = (struct checkpoint){ -1,
                                0,
                                parts[0]->title,
                                parts[0]->damaged,
                                parts[0]->schema,
                                groups,
                                .parts = parts,
                                .part_count = count,
                                .part_of = part_of,
                                .numbers_parts = numbers_parts };
    for (uint32_t i = 0; i < count; i++) {
        for (size_t nth = 0; nth < parts[i]->group_count; nth++) {
            part_of[all->group_count] = i;
            groups[all->group_count++] = parts[i]->groups[nth];
        }
        all->bytes += parts[i]->bytes;
    }
    return join_types(binder, all) ? all : NULL;
}

/* A group's columns and its list lie together, and only the list says where. */
static bool copy_group(const struct checkpoint *checkpoint, struct block *list, struct pack *to,
                       struct arena *arena, struct error *err)
{
    struct unpacker in = read_block(checkpoint, *list, arena);
    size_t width = schema_blocks(&checkpoint->schema);
    struct str text = in.rest;
    struct block *blocks = (struct block *)unpack_bytes(&in, width * sizeof *blocks).bytes;
    uint64_t from = list->offset;

    for (size_t i = 0; !in.failed && i < width; i++)
        from = blocks[i].offset < from ? blocks[i].offset : from;

    size_t len = list->offset - from;
    char *bytes = unpack_alloc(&in, len + text.len, 1);

    if (!bytes)
        return check_sound(checkpoint, &in, err);
    if (fd_read_at(checkpoint->fd, bytes, len, from) != (ssize_t)len)
        return error_damaged(checkpoint, err);

    uint64_t start = pack_reserve(to, len + text.len);

    for (size_t i = 0; i < width; i++)
        blocks[i].offset += start - from;
    memcpy(bytes + len, text.bytes, text.len);
    *list = block_at(start + len, text);
    return pack_write(to, (struct str){ bytes, len + text.len }, start, err);
}

bool checkpoint_copy(const struct checkpoint *checkpoint, struct pack *to,
                     const struct context *context, struct block *footer, struct error *err)
{
    struct buf copy = { 0 };
    struct arena arena = { 0 };
    size_t at = (size_t)(checkpoint->index.bytes - checkpoint->footer.bytes);

    buf_add_str(&copy, checkpoint->footer);

    bool ok = !copy.failed || error_memory(err);

    for (size_t nth = 0; ok && nth < checkpoint->group_count; nth++) {
        struct row_group group = checkpoint->groups[nth];

        arena_reset(&arena);
        ok = context_check(context, err) && copy_group(checkpoint, &group.list, to, &arena, err);
        memcpy(copy.bytes + at + nth * sizeof group, &group, sizeof group);
    }
    ok = ok && pack_add(to, buf_str(&copy), footer, err);
    arena_release(&arena);
    buf_release(&copy);
    return ok;
}

static bool verify_group(void *arg, size_t nth, UNUSED unsigned worker, struct error *err)
{
    const struct checkpoint *checkpoint = arg;
    struct arena arena = { 0 };
    struct group_list list;
    bool ok = read_list(checkpoint, nth, &arena, &list, err);

    for (size_t i = 0; ok && i < schema_blocks(&checkpoint->schema); i++) {
        struct unpacker in = read_block(home_of(checkpoint, nth), list.blocks[i], &arena);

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

/* ni's B and z: buffers and compression, which leave the data as it is. */
#include "algo/spill/ring.h"
#include "base/os/file.h"
#include "base/os/parallel.h"
#include "base/os/platform.h"
#include "batch/row_codec.h"
#include "engine/drive.h"
#include "io/compress.h"
#include "lang/ni/streams/shell.h"
#include "lang/ops.h"
#include "lang/verbs/take.h"
#include "plan/input/files.h"

#include <errno.h>
#include <sys/socket.h>

/*
 * Bd and zd take bytes in at one end, while a background task drives what comes out of the other.
 */

struct disk_buffer {
    struct source source;
    struct step *step;
    struct ring ring;
    struct background_task reader;
};

/* What stands before each batch in the ring. */
struct parcel {
    size_t len, count;
    struct origin origin;
};

static enum flow disk_claim(struct source *source, struct worker *worker, struct batch *batch)
{
    struct disk_buffer *buffer = (struct disk_buffer *)source;
    struct parcel parcel;
    bool whole;

    if (!ring_read(&buffer->ring, &parcel, sizeof parcel, &whole, &worker->error))
        return FLOW_FAILED;
    if (!whole)
        return FLOW_DONE;

    char *bytes = arena_alloc(batch->arena, parcel.len);

    if (!(bytes || error_memory(&worker->error)) ||
        !ring_read(&buffer->ring, bytes, parcel.len, &whole, &worker->error))
        return FLOW_FAILED;
    if (!whole)
        return FLOW_DONE;

    bool ok = batch_decode(batch, &buffer->step->node->schema, (struct str){ bytes, parcel.len },
                           parcel.count);

    batch->origin = parcel.origin;
    return flow_if_memory(worker, ok);
}

static bool drive_ring(void *arg, struct error *err)
{
    struct disk_buffer *buffer = arg;
    bool ok = step_drive(buffer->step, &buffer->source, err);

    step_refuse(buffer->step);
    ring_end(&buffer->ring);
    return ok;
}

static bool disk_open(struct step *step, struct error *err)
{
    struct disk_buffer *buffer = step->state;

    *buffer = (struct disk_buffer){ { .claim = disk_claim }, step };
    return ring_open(&buffer->ring, *(const uint64_t *)step->params, err) &&
           background_task_start(&buffer->reader, drive_ring, buffer, err);
}

static bool pack_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    struct str *bytes = step_local(step, worker->id);

    return (*bytes = batch_encode(batch, &step->node->schema)).bytes ||
           error_memory(&worker->error);
}

static enum flow disk_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct ring *ring = &((struct disk_buffer *)step->state)->ring;
    struct str bytes = *(const struct str *)step_local(step, worker->id);
    const struct origin *from = &batch->origin;
    struct parcel parcel;

    memset(&parcel, 0, sizeof parcel); /* its padding goes to the file too */
    parcel.len = bytes.len;
    parcel.count = batch->count;
    if (!from->selection && !from->line_offsets)
        parcel.origin = *from;
    return flow_of(
        ring_write(ring, (struct str){ (const char *)&parcel, sizeof parcel }, &worker->error) &&
        ring_write(ring, bytes, &worker->error));
}

static bool disk_finish(struct step *step, struct error *err)
{
    struct disk_buffer *buffer = step->state;

    ring_end(&buffer->ring);
    return background_task_wait(&buffer->reader, err);
}

static void disk_close(struct step *step)
{
    struct disk_buffer *buffer = step->state;

    ring_end(&buffer->ring);
    background_task_wait(&buffer->reader, NULL);
    ring_close(&buffer->ring);
}

static const struct node_type disk_node = {
    .name = "buffer on disk",
    .state_size = sizeof(struct disk_buffer),
    .local_size = sizeof(struct str),
    .ordered = true,
    .is_sink = true,
    .open = disk_open,
    .prepare = pack_prepare,
    .push = disk_push,
    .finish = disk_finish,
    .close = disk_close,
};

static bool disk_parse(struct parser *parser, struct stage *stage)
{
    return parse_size(parser, &stage->arguments[0].count);
}

static bool disk_bind(struct binder *binder, const struct stage *stage)
{
    return bind_step(binder, &disk_node, &stage->arguments[0].count);
}

static bool drain_bind(struct binder *binder, UNUSED const struct stage *stage)
{
    return bind_step(binder, &drain_node, NULL);
}

/* The bytes go through a socket, to be read just as standard input is. */
struct decoding {
    int ends[2];
    struct background_task reader;
};

static bool drive_decoded(void *arg, struct error *err)
{
    struct step *step = arg;
    int fd = ((struct decoding *)step->state)->ends[0];
    bool ok = step_drive_fd(step, fd, "the input of zd", false, err);

    step_refuse(step);
    shutdown(fd, SHUT_RDWR);
    return ok;
}

static bool decode_open(struct step *step, struct error *err)
{
    struct decoding *decoding = step->state;

    *decoding = (struct decoding){ { -1, -1 } };
    if (!socket_pair_open(decoding->ends))
        return error_errno(err, "cannot make a socket");
    return background_task_start(&decoding->reader, drive_decoded, step, err);
}

static enum flow decode_push(struct step *step, struct worker *worker, struct batch *batch)
{
    for (struct str rest = batch->text; rest.len;) {
        ssize_t sent =
            send(((struct decoding *)step->state)->ends[1], rest.bytes, rest.len, MSG_NOSIGNAL);

        if (sent < 0 && errno == EPIPE)
            return FLOW_DONE;
        if (sent < 0 && errno != EINTR)
            return flow_of(error_errno(&worker->error, "cannot write to a socket"));
        rest = str_after(rest, sent < 0 ? 0 : (size_t)sent);
    }
    return FLOW_MORE;
}

static bool decode_finish(struct step *step, struct error *err)
{
    struct decoding *decoding = step->state;

    fd_close(&decoding->ends[1]);
    return background_task_wait(&decoding->reader, err);
}

static void decode_close(struct step *step)
{
    struct decoding *decoding = step->state;

    if (decoding->reader.running)
        step_refuse(step->next); /* the run has failed, so half a line must not pass for a whole */
    decode_finish(step, NULL);
    fd_close(&decoding->ends[0]);
}

static const struct node_type decode_node = {
    .name = "decompress",
    .state_size = sizeof(struct decoding),
    .ordered = true,
    .is_sink = true,
    .open = decode_open,
    .push = decode_push,
    .finish = decode_finish,
    .close = decode_close,
};

static bool decode_bind(struct binder *binder, UNUSED const struct stage *stage)
{
    return binder_schema(binder)->shape != SHAPE_BYTES || bind_step(binder, &decode_node, NULL);
}

static bool discard_bind(struct binder *binder, UNUSED const struct stage *stage)
{
    static const struct node_type discard_node = { .name = "discard", .is_sink = true };

    return bind_node(binder, (struct node){ &discard_node, .schema = SCHEMA_LINES });
}

enum { HIGHEST_LEVEL = 22 };

static bool level_parse(struct parser *parser, struct stage *stage)
{
    struct argument *level = &stage->arguments[0];
    struct span at = parser_here(parser);

    if (!(level->given = is_digit(parser_rest(parser).bytes[0])))
        return true;
    return parse_count(parser, &level->count) &&
           (level->count <= HIGHEST_LEVEL ||
            error_spell(parser->error, at, "no level of compression is above %d", HIGHEST_LEVEL));
}

static bool compress_bind(struct binder *binder, const struct stage *stage)
{
    const struct argument *level = &stage->arguments[0];

    return bind_as_text(binder) &&
           bind_compress(binder, codec_named(stage->op->traits),
                         level->given ? (int)level->count : CODEC_DEFAULT_LEVEL);
}

static bool lzo_bind(struct binder *binder, const struct stage *stage)
{
    struct command *lzop = BINDER_NEW(binder, struct command);
    const char **argv = BINDER_ARRAY(binder, const char *, 3);
    uint64_t level = stage->arguments[0].given ? stage->arguments[0].count : 3;

    if (!lzop || !argv)
        return false;
    argv[0] = "lzop";
    if (!(argv[1] = arena_printf(binder->arena, "-c%zu", min_size(max_size(level, 1), 9)).bytes))
        return error_memory(binder->error);
    *lzop = (struct command){ argv, .package = "lzop" };
    return bind_as_text(binder) && bind_command(binder, lzop);
}

#define COMPRESSOR(spelling, codec, more)                                                          \
    {                                                                                              \
        .name = (spelling), .synopsis = spelling " or " spelling "LEVEL",                          \
        .help = "Compress with " codec "." more,                                                   \
        .examples = { { "n2 " spelling " zd", "1\n2\n" } }, .input = OP_AS_IS, .traits = (codec),  \
        .parse = level_parse, .bind = compress_bind,                                               \
    }

const struct op ops_buffer[] = {
    {
        .name = "Bd",
        .synopsis = "BdSIZE",
        .help = "Buffer the data in a queue on disk. It has a size such as 64M, and lets the "
                "stages on either side run at different speeds.",
        .examples = { { "n100 Bd64K ,s r+1", "5050\n" } },
        .input = OP_AS_IS,
        .parse = disk_parse,
        .bind = disk_bind,
    },
    {
        .name = "Bn",
        .synopsis = "Bn",
        .help = "Read to the end, even where a later stage stops early.",
        .examples = { { "n9 Bn r1", "1\n" } },
        .input = OP_AS_IS,
        .bind = drain_bind,
    },
    COMPRESSOR("z", "gzip", " Like the others, it uses every thread."),
    COMPRESSOR("zg", "gzip", ""),
    COMPRESSOR("zz", "zstd", ""),
    COMPRESSOR("zx", "xz", ""),
    COMPRESSOR("zb", "bzip2", ""),
    COMPRESSOR("z4", "lz4", ""),
    {
        .name = "zo",
        .synopsis = "zo or zoLEVEL",
        .help = "Compress with the program lzop. To read that back, use e[lzop -d].",
        .examples = { { "n2 zo e[lzop -d]", NULL } },
        .input = OP_AS_IS,
        .parse = level_parse,
        .bind = lzo_bind,
    },
    {
        .name = "zd",
        .synopsis = "zd",
        .help = "Decompress, if the data is compressed. Files and standard input need no zd.",
        .examples = { { "n2 z zd", "1\n2\n" }, { "n2 zd", "1\n2\n" } },
        .input = OP_TEXT,
        .bind = decode_bind,
    },
    {
        .name = "zn",
        .synopsis = "zn",
        .help = "Read all the data, and throw it away.",
        .examples = { { "n9 zn wcl", "0\n" } },
        .input = OP_AS_IS,
        .bind = discard_bind,
    },
    { 0 },
};

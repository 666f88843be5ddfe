/* Cell operators that stand numbers in for text. */
#include "algo/key_table.h"
#include "algo/md5.h"
#include "ops/cells.h"

static inline uint32_t rotate(uint32_t x, unsigned by)
{
    return x << by | x >> (32 - by);
}

static inline uint32_t scramble(uint32_t word)
{
    return rotate(word * 0xcc9e2d51, 15) * 0x1b873593;
}

/* MurmurHash3 x86_32, of padded text. An empty tail scrambles to 0, so it needs no test. */
static inline uint32_t murmur(struct value text, uint32_t hash)
{
    const char *at = text.bytes;

    for (const char *tail = at + (text.len & ~3U); at < tail; at += 4)
        hash = rotate(hash ^ scramble((uint32_t)load_u64(at)), 13) * 5 + 0xe6546b64;
    hash ^= scramble((uint32_t)load_u64(at) & ((1U << 8 * (text.len & 3)) - 1)) ^ text.len;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}

static bool hash_cells(struct cell_job *shared)
{
    const struct cell_job job = *shared; /* a copy that job.out cannot alias */
    uint32_t modulus = job.params->count > UINT32_MAX ? 0 : (uint32_t)job.params->count;

    for (size_t i = 0; i < job.count; i++) {
        uint32_t hash = murmur(job.in[i], 0);

        job.out[i] = value_int(modulus ? hash % modulus : hash);
    }
    return true;
}

static bool unit_hash_cells(struct cell_job *job)
{
    for (size_t i = 0; i < job->count; i++)
        job->out[i] = value_real(murmur(job->in[i], (uint32_t)job->params->count) * 0x1p-32);
    return true;
}

static bool md5_cells(struct cell_job *job)
{
    return md5_each_as_hex(job->arena, job->batch->simd, job->in, job->count, job->out) ||
           error_memory(job->error);
}

static bool change_cells(struct cell_job *job)
{
    struct cell_memory *memory = job->memory;
    struct str before = buf_str(&memory->kept);

    for (size_t i = 0; i < job->count; i++) {
        memory->count += !memory->count || !str_equal(value_str(job->in[i]), before);
        job->out[i] = value_int((int64_t)memory->count);
        before = value_str(job->in[i]);
    }
    memory->kept.len = 0;
    buf_add_str(&memory->kept, before);
    return !memory->kept.failed || error_memory(job->error);
}

/* All the columns of ,z share one table, which sees their cells row by row. */
struct numbering {
    const struct key *keys;
    uint32_t *ids;
    size_t count;
};

static const struct value *interleave(struct batch *batch, const struct columns *columns)
{
    if (columns->count == 1)
        return batch_column(batch, columns->items[0]);

    struct value *cells = ARENA_ARRAY(batch->arena, struct value, batch->count * columns->count);

    for (size_t i = 0; cells && i < columns->count; i++) {
        const struct value *column = batch_column(batch, columns->items[i]);

        if (!column)
            return NULL;
        for (size_t row = 0; row < batch->count; row++)
            cells[row * columns->count + i] = column[row];
    }
    return cells;
}

static bool numbering_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct columns *columns = step->params;
    struct numbering *numbering = step_local(step, worker->id);
    const struct value *cells = interleave(batch, columns);

    numbering->count = batch->count * columns->count;
    numbering->keys = cells ? keys_of(batch->arena, &cells, 1, numbering->count) : NULL;
    numbering->ids = ARENA_ARRAY(batch->arena, uint32_t, numbering->count);
    return (numbering->keys && numbering->ids) || error_memory(&worker->error);
}

static enum flow numbering_push(struct step *step, struct worker *worker,
                                UNUSED struct batch *batch)
{
    const struct numbering *numbering = step_local(step, worker->id);

    return flow_if_memory(
        worker, key_table_add(step->state, numbering->keys, numbering->count, numbering->ids));
}

static bool numbering_conclude(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct columns *columns = step->params;
    const uint32_t *ids = ((struct numbering *)step_local(step, worker->id))->ids;

    for (size_t i = 0; i < columns->count; i++) {
        struct value *numbers = ARENA_ARRAY(batch->arena, struct value, batch->count);

        for (size_t row = 0; numbers && row < batch->count; row++)
            numbers[row] = value_int((int64_t)ids[row * columns->count + i] + 1);
        if (!numbers || !batch_replace_column(batch, columns->items[i], numbers))
            return error_memory(&worker->error);
    }
    return true;
}

static void numbering_close(struct step *step)
{
    key_table_release(step->state);
}

static const struct node_type numbering_node = {
    .name = "number by first sight",
    .state_size = sizeof(struct key_table),
    .local_size = sizeof(struct numbering),
    .ordered = true,
    .prepare = numbering_prepare,
    .push = numbering_push,
    .conclude = numbering_conclude,
    .close = numbering_close,
};

static bool numbering_bind(struct binder *binder, const struct cell_params *params)
{
    return bind_in_place(binder, &numbering_node, &params->columns, params->columns.highest);
}

const struct op ops_cell_hashes[] = {
    {
        .name = ",h",
        .synopsis = ",hCOLUMNS N",
        .help = "Hash the text to 32 bits. It is MurmurHash3, modulo N if that is given.",
        .examples = { { "ihello ,h", "613153351\n" }, { "ihello ,h100", "51\n" } },
        CELL_OPERATOR(hash_cells, .whole = true, .parse = parse_cell_count),
    },
    {
        .name = ",H",
        .synopsis = ",HCOLUMNS SEED",
        .help = "The same hash, with a SEED, as a fraction from 0 to 1.",
        .examples = { { "i1 ,H", "0.578470979584381\n" } },
        CELL_OPERATOR(unit_hash_cells, .parse = parse_cell_count),
    },
    {
        .name = ",m",
        .synopsis = ",mCOLUMNS",
        .help = "The MD5 digest of the text, in hex.",
        .examples = { { "iabc ,m", "900150983cd24fb0d6963f7d28e17f72\n" } },
        CELL_OPERATOR(md5_cells, .whole = true),
    },
    {
        .name = ",z",
        .synopsis = ",zCOLUMNS",
        .help = "Number the distinct values. They count from 1, in the order that they appear.",
        .examples = { { "ib ia ib ,z", "1\n2\n1\n" } },
        CELL_OPERATOR(.bind = numbering_bind),
    },
    {
        .name = ",Z",
        .synopsis = ",ZCOLUMNS",
        .help = "Number the runs of equal values from 1.",
        .examples = { { "ia ia ib ia ,Z", "1\n1\n2\n3\n" } },
        CELL_OPERATOR(change_cells, .ordered = true, .whole = true),
    },
    { 0 },
};

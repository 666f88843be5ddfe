/* These cell operators replace text with a hash or a number. */
#include "algo/hash/md5.h"
#include "lang/ni/cells/cells.h"
#include "lang/ni/cells/numbering.h"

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
    return md5_each_as_hex(job->arena, job->in, job->count, job->out) || error_memory(job->error);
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

static bool numbering_bind(struct binder *binder, const struct cell_params *params)
{
    return bind_in_place(binder, &numbering_node, &params->columns, params->columns.highest);
}

const struct op ops_cell_hashes[] = {
    {
        .name = ",h",
        .synopsis = ",hCOLUMNS N",
        .help = "Hash the text to 32 bits. The hash is MurmurHash3, modulo N if N is given.",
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
        .help = "Number the distinct values. Numbers start at 1, in order of first appearance.",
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

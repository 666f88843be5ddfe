/*
 * Bloom filters, laid out as ni's and the Perl helpers' are: the number of bits and the number of
 * hashes, each in eight bytes with the lowest first, and then the bits. A value's hashes are the
 * halves of the MD5 digests of its text followed by 0, 2, 4 and so on.
 */
#include "algo/hash/md5.h"
#include "batch/coerce.h"
#include "engine/drive.h"
#include "lang/ni/cells/cells.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_HASHES = 256 };

struct bloom {
    uint64_t bits, hashes;
};

static size_t bloom_size(const struct bloom *bloom)
{
    return sizeof *bloom + bloom->bits / 8 + (bloom->bits % 8 != 0);
}

/* Two digits, N and P, ask for room for 10^N values, with one false positive in 10^P. */
static bool parse_bloom(struct parser *parser, struct bloom *bloom)
{
    const char *digits = parser_rest(parser).bytes;

    if (!is_digit(digits[0]) || !is_digit(digits[1]) || digits[1] == '0')
        return parser_expected(parser,
                               "two digits, as in 45 for 10^4 values and an error rate of 10^-5");

    double values = pow(10, digits[0] - '0'), errors = pow(10, '0' - digits[1]);

    *bloom = (struct bloom){ (uint64_t)ceil(-values * log(errors) / (M_LN2 * M_LN2)),
                             (uint64_t)round(-log2(errors)) };
    parser_skip(parser, 2);
    return true;
}

/* The places of two hashes of each value, from the nth; NULL where memory runs out. */
static const uint64_t *bloom_places(const struct bloom *bloom, uint64_t nth,
                                    const struct value *texts, size_t count, struct batch *batch)
{
    struct number_text suffix;
    const struct digest *digests =
        md5_each(batch->arena, texts, count, value_text(value_int((int64_t)nth), &suffix));
    uint64_t *places = digests ? ARENA_ARRAY(batch->arena, uint64_t, 2 * count) : NULL,
             bits = bloom->bits;

    for (size_t i = 0; places && i < 2 * count; i++)
        places[i] = load_u64(digests[i / 2].bytes + i % 2 * sizeof *places) % bits;
    return places;
}

/* Making one */

enum { FROM_ROWS, AS_HEX, FROM_PLACES };

struct making {
    struct bloom bloom;
    int variant;
};

static bool make_open(struct step *step, struct error *err)
{
    const struct bloom *bloom = step->params;
    char **filter = step->state;

    if ((*filter = calloc(1, bloom_size(bloom) + PADDING)))
        memcpy(*filter, bloom, sizeof *bloom);
    return *filter || error_memory(err);
}

static void set_bit(char *filter, uint64_t place)
{
    atomic_uchar *byte = (atomic_uchar *)filter + sizeof(struct bloom) + place / 8;

    if (!(atomic_load_explicit(byte, memory_order_relaxed) >> place % 8 & 1))
        atomic_fetch_or_explicit(byte, 1U << place % 8, memory_order_relaxed);
}

static bool add_places(const struct bloom *bloom, char *filter, struct str rest)
{
    for (size_t used;; rest = str_after(rest, used + 1)) {
        struct number place = number_read_prefix(rest, &used);

        if (place.kind != NUMBER_INT || (uint64_t)place.integer >= bloom->bits)
            return false;
        set_bit(filter, (uint64_t)place.integer);
        if (used == rest.len)
            return true;
    }
}

static enum flow make_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct making *making = step->params;
    const struct value *rows = batch_rows(batch);
    char *filter = *(char **)step->state;

    if (!rows)
        return flow_if_memory(worker, false);
    for (size_t row = 0; making->variant == FROM_PLACES && row < batch->count; row++)
        if (!add_places(&making->bloom, filter, value_str(rows[row]))) {
            (void)error_failed(&worker->error,
                               "the row is not what ,BP makes for a filter of this size");
            return flow_of(error_blame_row(&worker->error, batch, row));
        }
    for (uint64_t nth = 0; making->variant != FROM_PLACES && nth < making->bloom.hashes; nth += 2) {
        struct arena_mark mark = arena_mark(batch->arena);
        const uint64_t *places = bloom_places(&making->bloom, nth, rows, batch->count, batch);

        if (!places)
            return flow_if_memory(worker, false);
        for (size_t i = 0; i < 2 * batch->count; i += nth + 1 < making->bloom.hashes ? 1 : 2)
            set_bit(filter, places[i]);
        arena_rewind(batch->arena, mark);
    }
    return FLOW_MORE;
}

static bool make_finish(struct step *step, struct error *err)
{
    const struct making *making = step->params;
    struct str filter = { *(char **)step->state, bloom_size(&making->bloom) };

    if (making->variant != AS_HEX)
        return step_drive_text(step, filter, err);

    char *hex = malloc(2 * filter.len + 1 + PADDING);

    if (!hex)
        return error_memory(err);
    *print_hex(hex, (const uint8_t *)filter.bytes, filter.len) = '\n';

    bool ok = step_drive_text(step, (struct str){ hex, 2 * filter.len + 1 }, err);

    free(hex);
    return ok;
}

static void make_close(struct step *step)
{
    free(*(char **)step->state);
}

static const struct node_type make_node = {
    .name = "make a Bloom filter",
    .state_size = sizeof(char *),
    .is_sink = true,
    .is_blocking = true,
    .open = make_open,
    .push = make_push,
    .finish = make_finish,
    .close = make_close,
};

static bool make_parse(struct parser *parser, struct stage *stage)
{
    struct making *making = PARSER_NEW(parser, struct making);

    if (!(stage->params = making))
        return false;
    making->variant = stage->op->variant;
    return parse_bloom(parser, &making->bloom);
}

static bool make_bind(struct binder *binder, const struct stage *stage)
{
    return bind_node(binder, (struct node){ &make_node, stage->params, .schema = SCHEMA_BYTES });
}

static bool places_cells(struct cell_job *job)
{
    const struct bloom bloom = { job->params->count, (uint64_t)job->params->amount };
    size_t room = bloom.hashes * NUMBER_TEXT_MAX; /* for each cell */
    char *text = arena_alloc(job->arena, job->count * room);

    for (size_t row = 0; text && row < job->count; row++)
        job->out[row] = value_cell((struct str){ text + row * room, 0 });
    for (uint64_t nth = 0; nth < bloom.hashes; nth += 2) {
        const uint64_t *places = bloom_places(&bloom, nth, job->in, job->count, job->batch);

        if (!text || !places)
            return error_memory(job->error);
        for (size_t i = 0; i < 2 * job->count; i += nth + 1 < bloom.hashes ? 1 : 2) {
            struct value *cell = &job->out[i / 2];
            char *start = text + i / 2 * room;

            start[cell->len] = ',';
            cell->len =
                (uint32_t)(print_unsigned(start + cell->len + !!cell->len, places[i]) - start);
        }
    }
    return true;
}

static bool places_parse(struct parser *parser, struct cell_params *params)
{
    struct bloom bloom = { 0 };
    bool ok = parse_bloom(parser, &bloom);

    params->count = bloom.bits;
    params->amount = (double)bloom.hashes;
    return ok;
}

/* Using one */

enum { KEEP_PRESENT, KEEP_ABSENT };

static enum flow collect(void *filter, struct worker *worker, struct batch *batch)
{
    struct str text = batch_text(batch);

    buf_add_str(filter, text);
    return flow_if_memory(worker, text.bytes && !((struct buf *)filter)->failed);
}

static bool test_open(struct step *step, struct error *err)
{
    struct buf *filter = step->state;

    if (!plan_visit(step->context, step->node->side, true, collect, filter, err))
        return false;

    const struct bloom *bloom = (const struct bloom *)filter->bytes;

    if (filter->len >= sizeof *bloom && bloom->bits && bloom->hashes <= MOST_HASHES &&
        filter->len >= bloom_size(bloom))
        return true;
    (void)error_failed(err, "the spell did not give a Bloom filter");
    return error_hint(err, "end it with zB, as in [keys.txt zB45]");
}

static unsigned bit_at(const struct bloom *bloom, uint64_t place)
{
    return ((const uint8_t *)(bloom + 1))[place / 8] >> place % 8 & 1;
}

/* Keep the texts and rows that may be present. Most absent ones fail at the first digest. */
static bool prefilter_scan(const struct bloom *bloom, struct value *texts, uint32_t *rows,
                           size_t *count, struct batch *batch)
{
    for (uint64_t nth = 0; nth < bloom->hashes; nth += 2) {
        const uint64_t *places = bloom_places(bloom, nth, texts, *count, batch);
        size_t kept = 0, second = nth + 1 < bloom->hashes;

        if (!places)
            return false;
        for (size_t i = 0; i < *count; i++) {
            texts[kept] = texts[i];
            rows[kept] = rows[i];
            kept += bit_at(bloom, places[2 * i]) & bit_at(bloom, places[2 * i + second]);
        }
        *count = kept;
    }
    return true;
}

static bool keep_tested(const struct stage *stage, const struct bloom *bloom, struct batch *batch)
{
    size_t count = batch->count, others = 0;
    const struct value *cells = batch_column(batch, stage->arguments[0].count);
    struct value *texts = ARENA_ARRAY(batch->arena, struct value, count);
    uint32_t *rows = ARENA_ARRAY(batch->arena, uint32_t, 2 * count), *absent = rows + count;

    if (!cells || !texts || !rows)
        return false;
    cells = values_as_text(batch->arena, cells, count);
    if (!cells)
        return false;
    for (uint32_t row = 0; row < count; row++) {
        texts[row] = cells[row];
        rows[row] = row;
    }
    if (!prefilter_scan(bloom, texts, rows, &count, batch))
        return false;
    if (stage->op->variant == KEEP_PRESENT)
        return batch_pick(batch, rows, count);
    for (uint32_t row = 0, next = 0; row < batch->count; row++) {
        if (next < count && rows[next] == row)
            next++;
        else
            absent[others++] = row;
    }
    return batch_pick(batch, absent, others);
}

static enum flow test_push(struct step *step, struct worker *worker, struct batch *batch)
{
    return flow_if_memory(
        worker,
        keep_tested(step->params, (const struct bloom *)((struct buf *)step->state)->bytes, batch));
}

static void test_close(struct step *step)
{
    buf_release(step->state);
}

static const struct node_type test_node = {
    .name = "keep by the Bloom filter of",
    .state_size = sizeof(struct buf),
    .open = test_open,
    .push = test_push,
    .close = test_close,
};

static bool test_parse(struct parser *parser, struct stage *stage)
{
    uint32_t column = 0;
    bool ok = parse_column(parser, &column);

    stage->arguments[0].count = column;
    return ok && sub_spell_parse(parser, stage);
}

static bool test_bind(struct binder *binder, const struct stage *stage)
{
    struct binder side = binder_branch(binder);

    return bind_spell(&side, stage->spell) &&
           bind_node_with_side(binder,
                               (struct node){ &test_node, stage, .schema = *binder_schema(binder) },
                               side.head);
}

const struct op ops_bloom[] = {
    {
        .name = "zB",
        .synopsis = "zBNP",
        .help = "Build a Bloom filter from the rows. The digits N and P size it for 10^N rows, "
                "with a false positive rate of 1 in 10^P.",
        .examples = { { "n9 rbA[i2 i7 zB34]", "2\n7\n" } },
        .variant = FROM_ROWS,
        .parse = make_parse,
        .bind = make_bind,
    },
    {
        .name = "zBH",
        .synopsis = "zBHNP",
        .help = "The same filter as a line of hex.",
        .examples = { { "ia zBH01", "0500000000000000030000000000000006\n" } },
        .variant = AS_HEX,
        .parse = make_parse,
        .bind = make_bind,
    },
    {
        .name = ",BP",
        .synopsis = ",BPCOLUMNS NP",
        .help = "The bit positions that a cell sets in a Bloom filter, for zBP.",
        .examples = { { "i1 ,BP22", "502,566,627,520,304,893,748\n" } },
        CELL_OPERATOR(places_cells, .whole = true, .parse = places_parse),
    },
    {
        .name = "zBP",
        .synopsis = "zBPNP",
        .help = "Build a Bloom filter from the output of ,BP.",
        .examples = { { "n9 rbA[i7 ,BP34 zBP34]", "7\n" } },
        .variant = FROM_PLACES,
        .parse = make_parse,
        .bind = make_bind,
    },
    {
        .name = "rb",
        .synopsis = "rbCOLUMN[SPELL]",
        .help =
            "Keep the rows whose COLUMN may be in a Bloom filter. The spell produces the filter.",
        .examples = { { "n9 rbA[n2 zB34]", "1\n2\n" } },
        .variant = KEEP_PRESENT,
        .parse = test_parse,
        .bind = test_bind,
    },
    {
        .name = "r^b",
        .synopsis = "r^bCOLUMN[SPELL]",
        .help = "Keep the rows whose COLUMN is definitely not in a Bloom filter.",
        .examples = { { "n3 r^bA[n2 zB34]", "3\n" } },
        .variant = KEEP_ABSENT,
        .parse = test_parse,
        .bind = test_bind,
    },
    { 0 },
};

/* Cell operators on numbers. As in ni, a constant is first rounded to fifteen digits. */
#include "algo/random.h"
#include "lang/ni/cells/cells.h"

#include <math.h>

enum { MOST_ATTENUATION = 1000 };

/* The running statistics leave alone a cell that has no digit. */
typedef struct scalar running_step(struct cell_memory *memory, struct scalar n);

static ALWAYS_INLINE bool run_down(struct cell_job *shared, running_step *next)
{
    const struct cell_job job = *shared; /* copies that job.out cannot alias */
    struct cell_memory memory = *job.memory;
    bool ok = true;

    for (size_t i = 0; i < job.count; i++) {
        if (UNLIKELY(job.numbers[i].digitless))
            job.out[i] = job.in[i];
        else
            ok &= scalar_store(&job.out[i], next(&memory, job.numbers[i]), job.arena);
    }
    *job.memory = memory;
    return ok || error_memory(job.error);
}

static inline struct scalar next_sum(struct cell_memory *memory, struct scalar n)
{
    return memory->number = scalar_add(memory->number, n);
}

static inline struct scalar next_difference(struct cell_memory *memory, struct scalar n)
{
    struct scalar before = memory->number;

    memory->number = n;
    return scalar_subtract(n, before);
}

static inline struct scalar next_average(struct cell_memory *memory, struct scalar n)
{
    return scalar_combine(next_sum(memory, n), '/', scalar_int((int64_t)++memory->count));
}

static bool sum_cells(struct cell_job *job)
{
    return run_down(job, next_sum);
}

static bool difference_cells(struct cell_job *job)
{
    return run_down(job, next_difference);
}

static bool average_cells(struct cell_job *job)
{
    return run_down(job, next_average);
}

/* memory->kept is a ring of the numbers in the window, which grows until it is full. */
static bool window_cells(struct cell_job *job)
{
    struct cell_memory *memory = job->memory;
    uint64_t window = job->params->count;

    for (size_t i = 0; i < job->count; i++) {
        struct scalar n = job->numbers[i];

        job->out[i] = job->in[i];
        if (n.digitless)
            continue;
        if (memory->count < window)
            buf_add(&memory->kept, &(struct scalar){ 0 }, sizeof n);
        if (memory->kept.failed)
            return error_memory(job->error);

        struct scalar *oldest = (struct scalar *)memory->kept.bytes + memory->count++ % window;
        struct scalar count = scalar_int((int64_t)min_size(memory->count, window));

        memory->number = scalar_subtract(scalar_add(memory->number, n), *oldest);
        *oldest = n;
        if (!scalar_store(&job->out[i], scalar_combine(memory->number, '/', count), job->arena))
            return error_memory(job->error);
    }
    return true;
}

static bool window_parse(struct parser *parser, struct cell_params *params)
{
    return parse_positive_count(parser, &params->count);
}

static bool origin_cells(struct cell_job *job)
{
    bool ok = true;

    if (!job->memory->count++)
        job->memory->number = job->numbers[0];
    for (size_t i = 0; i < job->count; i++)
        ok &= scalar_store(&job->out[i], scalar_subtract(job->numbers[i], job->memory->number),
                           job->arena);
    return ok || error_memory(job->error);
}

static bool quantize_cells(struct cell_job *job)
{
    double per_unit = round_to_printed(1 / job->params->amount);
    struct scalar quantum = scalar_read(value_real(job->params->amount));
    bool ok = true;

    for (size_t i = 0; i < job->count; i++) {
        struct scalar steps = scalar_whole(floor(scalar_real(job->numbers[i]) * per_unit + 0.5));

        ok &= scalar_store(&job->out[i], scalar_combine(steps, '*', quantum), job->arena);
    }
    return ok || error_memory(job->error);
}

static bool quantum_parse(struct parser *parser, struct cell_params *params)
{
    struct span at = parser_here(parser);

    return parse_cell_amount(parser, params) &&
           (params->amount != 0 || error_spell(parser->error, at, "the step cannot be 0"));
}

static bool log_cells(struct cell_job *job)
{
    double scale = round_to_printed(1 / log(job->params->amount));

    for (size_t i = 0; i < job->count; i++)
        job->out[i] = value_real(log(scalar_real(job->numbers[i])) * scale + 0.0);
    return true;
}

static bool signed_log_cells(struct cell_job *job)
{
    double scale = round_to_printed(1 / log(job->params->amount));

    for (size_t i = 0; i < job->count; i++) {
        double x = scalar_real(job->numbers[i]);

        job->out[i] = value_real(log(1 + fabs(x)) * (x < 0 ? -scale : scale) + 0.0);
    }
    return true;
}

static bool power_cells(struct cell_job *job)
{
    double scale = round_to_printed(log(job->params->amount));

    for (size_t i = 0; i < job->count; i++)
        job->out[i] = value_real(exp(scalar_real(job->numbers[i]) * scale));
    return true;
}

static bool base_parse(struct parser *parser, struct cell_params *params)
{
    struct span at = parser_here(parser);

    if (!parse_cell_amount(parser, params))
        return false;
    return (params->amount > 0 && (params->amount != 1 || params->kind->apply == power_cells)) ||
           error_spell(parser->error, at, "%g cannot be the base", params->amount);
}

/* The column's next draw from between 0 and 1. */
static double draw(struct cell_job *job)
{
    return ((double)(random_at(job->params->seed, job->memory->count++) >> 12) + 0.5) * 0x1p-52;
}

static bool jitter_cells(struct cell_job *job)
{
    const struct cell_params *params = job->params;

    for (size_t i = 0; i < job->count; i++)
        job->out[i] = value_real(scalar_real(job->numbers[i]) + params->bias +
                                 (draw(job) - 0.5) * params->amount);
    return true;
}

/* ni spells the width 0.9 as a comma. */
static bool jitter_parse(struct parser *parser, struct cell_params *params)
{
    bool has_width = parser_at_real(parser);
    struct parser ahead;

    if (!parse_cell_amount(parser, params))
        return false;
    ahead = *parser;
    if (!parser_take(&ahead, ",") || (parser_rest(&ahead).len && !parser_at_real(&ahead)))
        return true;
    parser_skip(parser, 1);
    params->amount = has_width ? params->amount : 0.9;
    return !parser_rest(parser).len || parse_real(parser, &params->bias);
}

static bool gaussian_cells(struct cell_job *job)
{
    for (size_t i = 0; i < job->count; i++) {
        double radius = sqrt(-2 * log(draw(job))) * job->params->amount;

        job->out[i] = value_real(scalar_real(job->numbers[i]) + radius * cos(2 * M_PI * draw(job)));
    }
    return true;
}

static bool attenuate_cells(struct cell_job *job)
{
    for (size_t i = 0; i < job->count; i++) {
        double loss = 1;

        for (uint64_t n = 0; n < job->params->count; n++)
            loss *= draw(job);
        job->out[i] = value_real(scalar_real(job->numbers[i]) * (1 - loss));
    }
    return true;
}

static bool attenuate_parse(struct parser *parser, struct cell_params *params)
{
    struct span at = parser_here(parser);

    params->count = 4;
    return parse_cell_count(parser, params) &&
           (params->count <= MOST_ATTENUATION ||
            error_spell(parser->error, at, "past the limit of %d draws", MOST_ATTENUATION));
}

static bool scatter_bind(struct binder *binder, const struct cell_params *params)
{
    static const struct cell_kind jitter = { jitter_cells, .numeric = true, .ordered = true };
    struct cell_params then = *params;

    then.kind = &jitter;
    then.amount *= 0.9;
    return bind_each_column(binder, params) && bind_each_column(binder, &then);
}

const struct op ops_cell_numbers[] = {
    {
        .name = ",s",
        .synopsis = ",sCOLUMNS",
        .help = "The running sum. Like ,d ,a and ,aw, it skips cells that have no digit.",
        .examples = { { "n3 ,s", "1\n3\n6\n" } },
        CELL_OPERATOR(sum_cells, .numeric = true, .ordered = true),
    },
    {
        .name = ",d",
        .synopsis = ",dCOLUMNS",
        .help = "The difference from the previous row.",
        .examples = { { "i1 i4 i9 ,d", "1\n3\n5\n" } },
        CELL_OPERATOR(difference_cells, .numeric = true, .ordered = true),
    },
    {
        .name = ",a",
        .synopsis = ",aCOLUMNS",
        .help = "The running average.",
        .examples = { { "n3 ,a", "1\n1.5\n2\n" } },
        CELL_OPERATOR(average_cells, .numeric = true, .ordered = true),
    },
    {
        .name = ",aw",
        .synopsis = ",awCOLUMNS N",
        .help = "The average of the last N numbers.",
        .examples = { { "n3 ,aw2", "1\n1.5\n2.5\n" } },
        CELL_OPERATOR(window_cells, .numeric = true, .ordered = true, .parse = window_parse),
    },
    {
        .name = ",0",
        .synopsis = ",0COLUMNS",
        .help = "Subtract the column's first number.",
        .examples = { { "i5 i7 ,0", "0\n2\n" } },
        CELL_OPERATOR(origin_cells, .numeric = true, .ordered = true),
    },
    {
        .name = ",q",
        .synopsis = ",qCOLUMNS STEP",
        .help = "Round to the nearest multiple of STEP (default 1). Halves round up.",
        .examples = { { "i1.5 i-1.6 ,q", "2\n-2\n" }, { "i0.3 ,q.25", "0.25\n" } },
        CELL_OPERATOR(quantize_cells, .numeric = true, .amount = 1, .parse = quantum_parse),
    },
    {
        .name = ",Q",
        .synopsis = ",QCOLUMNS STEP",
        .help = "Round like ,q, then add jitter for plotting. The noise spans nine tenths of STEP.",
        .examples = { { "i7 ,Q5 ,q5", "5\n" } },
        CELL_OPERATOR(quantize_cells, .numeric = true, .amount = 1, .parse = quantum_parse,
                      .bind = scatter_bind),
    },
    {
        .name = ",l",
        .synopsis = ",lCOLUMNS BASE",
        .help = "The logarithm, natural unless a BASE is given.",
        .examples = { { "i1000 i0 ,l10", "3\n-Inf\n" } },
        CELL_OPERATOR(log_cells, .numeric = true, .amount = M_E, .parse = base_parse),
    },
    {
        .name = ",L",
        .synopsis = ",LCOLUMNS BASE",
        .help = "A signed logarithm: log(1 + |x|), with the sign of x.",
        .examples = { { "i-99 ,L10", "-2\n" } },
        CELL_OPERATOR(signed_log_cells, .numeric = true, .amount = M_E, .parse = base_parse),
    },
    {
        .name = ",e",
        .synopsis = ",eCOLUMNS BASE",
        .help = "e, or BASE, to the power of the cell.",
        .examples = { { "n2 ,e2", "2\n4\n" } },
        CELL_OPERATOR(power_cells, .numeric = true, .amount = M_E, .parse = base_parse),
    },
    {
        .name = ",j",
        .synopsis = ",jCOLUMNS WIDTH,BIAS",
        .help = "Add uniform noise. It spans WIDTH (default 1), centered on BIAS (default 0). Like "
                ",J and ,A, it adds the same noise in every run.",
        .examples = { { "n3 ,j.5 ,q", "1\n2\n3\n" } },
        CELL_OPERATOR(jitter_cells, .numeric = true, .ordered = true, .amount = 1,
                      .parse = jitter_parse),
    },
    {
        .name = ",J",
        .synopsis = ",JCOLUMNS DEVIATION",
        .help = "Add normal noise. Its standard deviation is DEVIATION (default 1).",
        .examples = { { "n3 ,J.01 ,q", "1\n2\n3\n" } },
        CELL_OPERATOR(gaussian_cells, .numeric = true, .ordered = true, .amount = 1,
                      .parse = parse_cell_amount),
    },
    {
        .name = ",A",
        .synopsis = ",ACOLUMNS N",
        .help = "Shrink each number by a random fraction. The fraction is the product of N "
                "(default 4) uniform random numbers.",
        .examples = { { "i100 ,A50 ,q", "100\n" } },
        CELL_OPERATOR(attenuate_cells, .numeric = true, .ordered = true, .parse = attenuate_parse),
    },
    { 0 },
};

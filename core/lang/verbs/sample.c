/*
 * A uniform sample is the rows that drew the lowest numbers, put back in order. A row's number
 * depends only on the seed and on its place in the input.
 */
#include "algo/random.h"
#include "base/os/system.h"
#include "engine/replay.h"
#include "lang/ops.h"
#include "plan/bind.h"
#include "plan/subset.h"

#include <endian.h>
#include <inttypes.h>

struct sample_params {
    uint64_t rows, seed;
};

struct sampler {
    struct sorter *drawn, *chosen;
    uint64_t seen;
};

/* As a key. */
struct ticket {
    uint64_t number; /* big-endian */
    uint64_t place;
};

static enum flow push_sample(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct sample_params *params = step->params;
    struct sampler *sampler = step->state;
    struct ticket *tickets = ARENA_ARRAY(batch->arena, struct ticket, batch->count);
    struct value *keys = ARENA_ARRAY(batch->arena, struct value, batch->count);
    struct keyed_rows rows = { keys, .first_position = sampler->seen, batch->count };

    if (!tickets || !keys)
        return flow_if_memory(worker, false);
    for (size_t i = 0; i < batch->count; i++, sampler->seen++) {
        tickets[i] =
            (struct ticket){ htobe64(random_at(params->seed, sampler->seen)), sampler->seen };
        keys[i] = value_cell((struct str){ (char *)&tickets[i], sizeof *tickets });
    }
    /* Batches come one at a time, so all workers can be one to the sorter. */
    return flow_of(
        sorter_add_batch(sampler->drawn, 0, rows, batch, &step->node->schema, &worker->error));
}

static bool choose(void *arg, const struct keyed_rows *rows, struct arena *arena, struct error *err)
{
    uint64_t *places = ARENA_ARRAY(arena, uint64_t, rows->count);

    if (!places)
        return error_memory(err);
    for (size_t i = 0; i < rows->count; i++)
        places[i] = load_u64(rows->keys[i].bytes + offsetof(struct ticket, place));
    return sorter_add(arg, 0, &(struct keyed_rows){ NULL, rows->rows, places, 0, rows->count },
                      err);
}

static bool finish_sample(struct step *step, struct error *err)
{
    struct sampler *sampler = step->state;

    return sorter_visit(sampler->drawn, choose, sampler->chosen, err) &&
           step_drive_sorter(step, sampler->chosen, NULL, err);
}

static bool open_sample(struct step *step, struct error *err)
{
    const struct sample_params *params = step->params;
    struct sampler *sampler = step->state;

    if (!params->rows)
        step_refuse(step);
    sampler->drawn =
        sorter_open(step->context, (struct sorter_options){ .limit = params->rows }, err);
    return sampler->drawn &&
           (sampler->chosen = sorter_open(step->context, (struct sorter_options){ 0 }, err));
}

static void close_sample(struct step *step)
{
    struct sampler *sampler = step->state;

    sorter_close(sampler->drawn);
    sorter_close(sampler->chosen);
}

static void describe_sample(const struct node *node, struct buf *out)
{
    buf_printf(out, "%" PRIu64, ((const struct sample_params *)node->params)->rows);
}

static const struct node_type sample_node = {
    .name = "sample",
    .state_size = sizeof(struct sampler),
    .ordered = true,
    .is_sink = true,
    .is_blocking = true,
    .open = open_sample,
    .push = push_sample,
    .finish = finish_sample,
    .close = close_sample,
    .describe = describe_sample,
};

static bool parse_sample(UNUSED struct parser *parser, struct stage *stage)
{
    if (!stage_option(stage, "--seed")->given)
        stage->effects |= EFFECT_RANDOM;
    return true;
}

static bool bind_sample(struct binder *binder, const struct stage *stage)
{
    const struct argument *given = stage_option(stage, "--seed");
    struct sample_params *params = BINDER_NEW(binder, struct sample_params);
    uint64_t seed = given->count;

    if (!params)
        return false;
    if (!given->given && !random_fill(&seed, sizeof seed, binder->error))
        return false;
    /* Mixed, as nearby seeds should have nothing in common. */
    *params = (struct sample_params){ stage->arguments[0].count, random_at(seed, 0) };
    return bind_subset(binder, &sample_node, params);
}

const struct op ops_sample[] = {
    {
        .name = "sample",
        .synopsis = "sample N",
        .help = "Keep N rows chosen uniformly at random, in input order. Each run chooses "
                "different rows, unless you give a seed.",
        .examples = { { "n1000 | sample 5 | count", "5\n" }, { "n3 | sample 5", "1\n2\n3\n" } },
        .verb = true,
        .arguments = { { "N", ARGUMENT_COUNT } },
        .options = { { "--seed", ARGUMENT_COUNT, "choose the same rows every time" } },
        .parse = parse_sample,
        .bind = bind_sample,
    },
    { 0 },
};

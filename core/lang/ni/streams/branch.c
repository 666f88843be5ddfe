/* Sub-spells that are given the rows, and run on threads of their own: = and S. */
#include "base/os/parallel.h"
#include "engine/cursor.h"
#include "engine/drive.h"
#include "exec/lower.h"
#include "lang/ni/streams/instance.h"
#include "lang/ops.h"

#include <stdlib.h>

struct tee {
    struct inlet inlet;
    const struct recipe *recipe;
    struct channel channel;
    struct background_task branch;
    atomic_bool failed; /* the rows were cut short, so the branch must not take them for whole */
};

static enum flow tee_next(struct inlet *inlet, struct batch *into, struct error *err)
{
    struct tee *tee = (struct tee *)inlet;
    enum flow flow = channel_receive(&tee->channel, into, err);

    return flow == FLOW_DONE && tee->failed ? flow_of(error_interrupted(err)) : flow;
}

static bool run_branch(void *arg, struct error *err)
{
    struct tee *tee = arg;
    struct instance instance;
    struct binder *binder = instance_start(&instance, tee->recipe, err);
    bool ok = bind_fed(binder, tee->recipe, &tee->inlet) && binder_visit(binder, false, NULL, NULL);

    channel_abandon(&tee->channel);
    instance_release(&instance);
    return ok;
}

static bool tee_open(struct step *step, struct error *err)
{
    struct tee *tee = step->state;

    *tee = (struct tee){ { tee_next }, step->params };
    channel_init(&tee->channel);
    /* A branch that may have effects gets all the rows that it wants, even if later stages stop. */
    step->drains_now = tee->recipe->stage->effects & (EFFECT_WRITES | EFFECT_COMMAND);
    return background_task_start(&tee->branch, run_branch, tee, err);
}

static enum flow tee_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct tee *tee = step->state;

    if (channel_send(&tee->channel, worker, batch))
        return FLOW_MORE;
    step->drains_now = false;
    return flow_of(background_task_wait(&tee->branch, &worker->error));
}

static bool tee_finish(struct step *step, struct error *err)
{
    struct tee *tee = step->state;

    channel_end(&tee->channel);
    return background_task_wait(&tee->branch, err);
}

static void tee_close(struct step *step)
{
    struct tee *tee = step->state;

    tee->failed = true;
    channel_end(&tee->channel);
    background_task_wait(&tee->branch, NULL);
    channel_destroy(&tee->channel);
}

static void branch_describe(const struct node *node, struct buf *out)
{
    buf_add_str(out, ((const struct recipe *)node->params)->stage->text);
}

static const struct node_type tee_node = {
    .name = "copy to",
    .state_size = sizeof(struct tee),
    .ordered = true,
    .open = tee_open,
    .push = tee_push,
    .finish = tee_finish,
    .close = tee_close,
    .describe = branch_describe,
};

static bool tee_bind(struct binder *binder, UNUSED const struct stage *stage)
{
    const struct recipe *recipe = recipe_new(binder);

    return recipe && recipe_check(recipe, binder->error) && bind_step(binder, &tee_node, recipe);
}

/* Copies of a sub-spell, each of which takes the next batch when it is ready for one. */
struct crew {
    struct inlet inlet;
    const struct recipe *recipe;
    struct cursor *input;
    pthread_mutex_t taking, giving;
    struct channel output;
    atomic_size_t working;
    atomic_bool dismissed;
};

static enum flow crew_take(struct inlet *inlet, struct batch *into, struct error *err)
{
    struct crew *crew = (struct crew *)inlet;

    pthread_mutex_lock(&crew->taking);

    enum flow flow =
        crew->dismissed ? flow_of(error_interrupted(err)) : cursor_next(crew->input, into, err);

    pthread_mutex_unlock(&crew->taking);
    return flow;
}

static enum flow crew_give(void *arg, struct worker *worker, struct batch *batch)
{
    struct crew *crew = arg;

    pthread_mutex_lock(&crew->giving);

    bool taken = channel_send(&crew->output, worker, batch);

    pthread_mutex_unlock(&crew->giving);
    return taken ? FLOW_MORE : FLOW_DONE;
}

/* Only the first copy to fail reports its error, and none reports having been cancelled. */
static bool run_member(void *arg, struct error *err)
{
    struct crew *crew = arg;
    struct instance instance;
    struct binder *binder = instance_start(&instance, crew->recipe, err);
    bool ok = bind_fed(binder, crew->recipe, &crew->inlet) && bind_outlet(binder) &&
              binder_visit(binder, true, crew_give, crew);

    if (!ok) {
        ok = atomic_exchange(&crew->dismissed, true);
        channel_abandon(&crew->output);
    }
    if (!--crew->working)
        channel_end(&crew->output);
    instance_release(&instance);
    return ok;
}

struct gathering {
    struct source source;
    struct channel *channel;
};

static enum flow gather(struct source *source, struct worker *worker, struct batch *batch)
{
    return channel_receive(((struct gathering *)source)->channel, batch, &worker->error);
}

static bool crew_finish(struct step *step, struct error *err)
{
    const struct recipe *recipe = step->params;
    size_t size = recipe->stage->arguments[0].count;
    struct crew crew = { { crew_take },
                         recipe,
                         cursor_open(step->context, step->node->input, err),
                         PTHREAD_MUTEX_INITIALIZER,
                         PTHREAD_MUTEX_INITIALIZER,
                         .working = size };
    struct gathering gathering = { { .claim = gather }, &crew.output };
    struct background_task *members = calloc(size, sizeof *members);
    bool ok = crew.input && (members || error_memory(err));

    channel_init(&crew.output);
    for (size_t i = 0; ok && i < size; i++)
        ok = background_task_start(&members[i], run_member, &crew, err);
    ok = ok && step_drive(step, &gathering.source, err);
    if (!ok || !(recipe->stage->effects & EFFECT_WRITES))
        crew.dismissed = true;
    channel_abandon(&crew.output);
    for (size_t i = 0; members && i < size; i++)
        ok = background_task_wait(&members[i], ok ? err : NULL) && ok;
    ok = ok && cursor_finish(crew.input, err);
    cursor_close(crew.input);
    channel_destroy(&crew.output);
    free(members);
    return ok;
}

static const struct node_type crew_node = {
    .name = "share among", .pulls = true, .finish = crew_finish, .describe = branch_describe
};

static bool scale_parse(struct parser *parser, struct stage *stage)
{
    return parse_copies(parser, &stage->arguments[0].count) && sub_spell_parse(parser, stage);
}

/* weir's own stages already use every thread, so they need no copies. */
static bool scale_bind(struct binder *binder, const struct stage *stage)
{
    if (!binder->head || stage->arguments[0].count == 1 ||
        !(stage->effects & (EFFECT_CODE | EFFECT_COMMAND)))
        return bind_spell(binder, stage->spell);

    const struct recipe *recipe = bind_as_rows(binder) ? recipe_new(binder) : NULL;

    return recipe && recipe_check(recipe, binder->error) &&
           bind_node(binder, (struct node){ &crew_node, recipe, .schema = SCHEMA_LINES });
}

const struct op ops_branch[] = {
    {
        .name = "=",
        .synopsis = "=[SPELL]",
        .help = "Send a copy of the rows to a spell. Its output is discarded, and neither stream "
                "can end the other early.",
        .examples = { { "n3 =\\>copy.txt r1 +copy.txt", "1\n1\n2\n3\n" } },
        .input = OP_AS_IS,
        .parse = sub_spell_parse,
        .bind = tee_bind,
    },
    {
        .name = "S",
        .synopsis = "SN[SPELL]",
        .help = "Distribute the rows among N copies of a spell. If it runs code or a command, the "
                "output order is unspecified. Any other spell is already parallel, and runs once.",
        .examples = { { "n3 S2[e'tr 123 abc'] g", "a\nb\nc\n" } },
        .input = OP_AS_IS,
        .parse = scale_parse,
        .bind = scale_bind,
    },
    { 0 },
};

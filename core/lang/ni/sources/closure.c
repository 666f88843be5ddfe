#include "lang/ni/sources/closure.h"

#include "algo/spill/spool.h"
#include "engine/drive.h"
#include "exec/lower.h"
#include "lang/ops.h"

/* What all the uses of a closure in one statement share. The first to run makes the rows. */
struct closure_rows {
    const struct closure *closure;
    const struct node *plan;
    struct closure_rows *earlier;

    pthread_mutex_t lock;
    bool made, ok;
    struct error error;
    struct spool *spool;
    size_t batches;
};

static enum flow keep_batch(void *spool, struct worker *worker, struct batch *batch)
{
    return flow_of(spool_add(spool, batch, worker_positions(worker, 1), &worker->error));
}

static bool make_rows(struct step *step, struct error *err)
{
    struct closure_rows *rows = (struct closure_rows *)step->params;

    pthread_mutex_lock(&rows->lock);
    if (!rows->made) {
        rows->spool = spool_open(step->context, &rows->plan->schema, &rows->error);
        rows->ok = rows->spool && plan_visit(step->context, rows->plan, false, keep_batch,
                                             rows->spool, &rows->error);
        rows->batches = rows->ok ? spool_seal(rows->spool) : 0;
        rows->made = true;
    }
    pthread_mutex_unlock(&rows->lock);
    if (!rows->ok)
        *err = rows->error;
    return rows->ok;
}

struct recall {
    struct source source;
    const struct closure_rows *rows;
};

static enum flow recall_read(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct closure_rows *rows = ((struct recall *)source)->rows;
    bool ok = spool_read(rows->spool, worker->chunk, batch, &worker->error);

    batch->origin.ends_file =
        rows->plan->schema.shape == SHAPE_BYTES && worker->chunk + 1 == rows->batches;
    return flow_of(ok);
}

static bool recall_finish(struct step *step, struct error *err)
{
    const struct closure_rows *rows = step->params;
    struct recall recall = { { .read = recall_read, .chunks = rows->batches }, rows };

    return step_drive(step, &recall.source, err);
}

static void closure_describe(const struct node *node, struct buf *out)
{
    buf_add_str(out, ((const struct closure_rows *)node->params)->closure->definition.name);
}

static const struct node_type recall_node = {
    .name = "closure",
    .open = make_rows,
    .finish = recall_finish,
    .describe = closure_describe,
};

static const struct node_type make_node = {
    .name = "make closure",
    .open = make_rows,
    .describe = closure_describe,
};

static void release_rows(void *arg)
{
    spool_close(((struct closure_rows *)arg)->spool);
}

static struct closure_rows *rows_of(struct binder *binder, const struct closure *closure)
{
    struct closure_rows *rows = binder->binding->closures;
    struct binder branch = binder_branch(binder);

    while (rows && rows->closure != closure)
        rows = rows->earlier;
    if (rows)
        return rows;
    if (!bind_spell(&branch, closure->spell) ||
        (binder_schema(&branch)->several_files && !bind_as_rows(&branch)))
        return NULL;
    if (!branch.head)
        branch.head = bind_side(binder, &(struct spell){ 0 });
    if (!branch.head)
        return NULL;
    rows = BINDER_NEW(binder, struct closure_rows);
    if (!rows)
        return NULL;
    *rows = (struct closure_rows){ closure, NULL, binder->binding->closures,
                                   PTHREAD_MUTEX_INITIALIZER };
    if (!binder_lower(&branch, &rows->plan))
        return NULL;
    binder->binding->closures = rows;
    return binder_defer(binder, release_rows, rows) ? rows : NULL;
}

const struct closure *closure_find(const struct binder *binder, struct str name)
{
    return (const struct closure *)definition_find(binder->stage->definitions, DEFINED_CLOSURE,
                                                   name);
}

bool bind_closure(struct binder *binder, const struct closure *closure)
{
    const struct closure_rows *rows = rows_of(binder, closure);

    return rows && bind_source(binder, (struct node){ &recall_node, rows, .side = rows->plan,
                                                      .schema = rows->plan->schema });
}

static bool name_parse(struct parser *parser, struct stage *stage)
{
    struct word *name = &stage->arguments[0].word;

    return parse_text(parser, name) && (name->text.len || parser_expected(parser, "a name"));
}

enum { IN_MEMORY, ON_DISK };

static bool define_parse(struct parser *parser, struct stage *stage)
{
    struct closure *closure = PARSER_NEW(parser, struct closure);

    stage->params = closure;
    if (!stage->params || !name_parse(parser, stage))
        return false;
    stage->spell = parse_sub_spell(parser, stage);
    if (!stage->spell)
        return false;
    *closure = (struct closure){
        { DEFINED_CLOSURE, stage->arguments[0].word.text, .earlier = parser->definitions },
        stage->spell,
        stage->op->variant == ON_DISK,
    };
    parser->definitions = &closure->definition;
    return true;
}

/* A closure that nothing uses is run only for the files that it writes. */
static bool define_bind(struct binder *binder, const struct stage *stage)
{
    const struct closure_rows *rows = rows_of(binder, stage->params);

    return rows && (!(rows->plan->effects & EFFECT_WRITES) || bind_step(binder, &make_node, rows));
}

static bool use_bind(struct binder *binder, const struct stage *stage)
{
    const struct word *name = &stage->arguments[0].word;
    const struct closure *closure = closure_find(binder, name->text);
    const struct host *host = binder->binding->host;
    struct suggestion nearest = suggestion_for(name->text);

    if (closure)
        return bind_closure(binder, closure);
    if (host->has_name && host->has_name(host->self, name->text)) {
        bind_without_stdin(binder);
        return host->bind_name(binder, name);
    }
    for (const struct definition *one = stage->definitions; one; one = one->earlier)
        if (one->kind == DEFINED_CLOSURE)
            suggestion_consider(&nearest, one->name);
    (void)error_spell(binder->error, name->at, "%s is not a closure or a name", name->text.bytes);
    error_set_hint(binder->error, "define it earlier in the spell: ::%s[…]", name->text.bytes);
    return suggestion_offer(&nearest, binder->error);
}

const struct op ops_closure[] = {
    {
        .name = "::",
        .synopsis = "::NAME[SPELL]",
        .help = "Define a closure: name the rows of a spell for the rest of this spell. They are "
                "computed once, and code sees them as a string.",
        .examples = { { "::odd[i1 i3] n4 riA[//:odd]", "1\n3\n" } },
        .input = OP_AS_IS,
        .variant = IN_MEMORY,
        .parse = define_parse,
        .bind = define_bind,
    },
    {
        .name = ":@",
        .synopsis = ":@NAME[SPELL]",
        .help = "Define a closure that is stored as a file. Code sees its file:// address. "
                "Otherwise it is the same as ::NAME.",
        .examples = { { ":@few[n2] //@few", "1\n2\n" } },
        .input = OP_AS_IS,
        .variant = ON_DISK,
        .parse = define_parse,
        .bind = define_bind,
    },
    {
        .name = "//:",
        .synopsis = "//:NAME",
        .help = "The rows of a closure, or of a name in the session.",
        .examples = { { "::few[n2] //:few //:few", "1\n2\n1\n2\n" } },
        .input = OP_AS_IS,
        .parse = name_parse,
        .bind = use_bind,
    },
    {
        .name = "//@",
        .synopsis = "//@NAME",
        .help = "The same as //:NAME.",
        .examples = { { ":@few[n2] //@few r1", "1\n" } },
        .input = OP_AS_IS,
        .parse = name_parse,
        .bind = use_bind,
    },
    { 0 },
};

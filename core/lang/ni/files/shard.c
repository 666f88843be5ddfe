/*
 * W\>, S\> and \*: a sub-spell for each value of column A. The rows are first kept by key, so any
 * number of keys can come in any order, and each file is written once, whole or not at all.
 */
#include "batch/coerce.h"
#include "engine/drive.h"
#include "exec/key_spool.h"
#include "exec/lower.h"
#include "lang/ni/files/write.h"
#include "lang/ni/streams/instance.h"
#include "lang/ops.h"
#include "plan/input/guard.h"

enum { TO_FILES, TO_ROWS };

struct shards {
    struct inlet inlet;
    const struct step *step;
    struct key_spool rows;
};

static bool drop_first_column(struct batch *batch, bool is_table)
{
    if (is_table) {
        batch_replace_columns(batch, batch->columns + 1, batch->width - 1);
        return true;
    }

    const struct value *first = batch_column(batch, 0), *rows = batch_rows(batch);
    struct value *rests = ARENA_ARRAY(batch->arena, struct value, batch->count);

    if (!first || !rows || !rests)
        return false;
    for (size_t i = 0; i < batch->count; i++)
        rests[i] =
            value_cell(str_after(value_str(rows[i]), min_size(first[i].len + 1, rows[i].len)));
    batch_replace_rows(batch, rests);
    return true;
}

static bool shards_open(struct step *step, struct error *err)
{
    const struct recipe *recipe = step->params;
    struct shards *shards = step->state;

    shards->step = step;
    return key_spool_open(&shards->rows, step->context, &recipe->input, err);
}

static bool shards_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    bool is_table = ((const struct recipe *)step->params)->input.names;

    if (!is_table)
        batch_replace_text(batch, batch_text(batch));
    if (is_table ? !batch_fix_width(batch, step->node->input->schema.width) : !batch->text.bytes)
        return error_memory(&worker->error);

    const struct value *first = batch_column(batch, 0);

    return (first && key_groups_find(step_local(step, worker->id), batch, &first, 1) &&
            drop_first_column(batch, is_table)) ||
           error_memory(&worker->error);
}

static bool check_keys(const struct key_groups *groups, const struct batch *batch,
                       struct error *err)
{
    for (size_t key = 0; key < groups->keys.count; key++) {
        struct str name = key_text(key_table_key(&groups->keys, key));

        if (name.len && !memchr(name.bytes, 0, name.len))
            continue;
        (void)error_failed(err, "column A is not the name of a file");
        return error_blame_row(err, batch, groups->rows[key_groups_start(groups, key)]);
    }
    return true;
}

static enum flow shards_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct recipe *recipe = step->params;
    const struct key_groups *groups = step_local(step, worker->id);
    struct shards *shards = step->state;

    if (recipe->stage->op->variant == TO_FILES && !check_keys(groups, batch, &worker->error))
        return FLOW_FAILED;
    return flow_of(key_spool_add(&shards->rows, groups, batch, &worker->error));
}

static enum flow shard_next(struct inlet *inlet, struct batch *into, struct error *err)
{
    return key_spool_next(&((struct shards *)inlet)->rows, into, err);
}

static const char *name_of(const struct shards *shards, size_t key, struct arena *arena)
{
    return arena_str(arena, key_text(key_table_key(&shards->rows.keys, key))).bytes;
}

/* All the names are checked with the first, so that a refusal leaves every file as it was. */
static bool check_names(const struct shards *shards, struct binder *binder)
{
    enum shape shape = shards->step->node->input->schema.shape;
    bool structured = shape == SHAPE_TABLE || shape == SHAPE_RECORDS, ok = true;
    struct arena arena = { 0 };

    for (size_t key = 0; ok && key < shards->rows.keys.count; key++) {
        const char *name = name_of(shards, key, &arena);
        const char *path = name ? path_expand_home(&arena, name) : NULL;

        ok = (path || error_memory(binder->error)) &&
             context_check(binder->context, binder->error) &&
             (!structured || check_extension(binder, path)) &&
             guard_permits(binder->binding->guard, path, binder->error);
        arena_reset(&arena);
    }
    arena_release(&arena);
    return ok;
}

static bool bind_file(const struct shards *shards, struct binder *binder, const char *path)
{
    return (shards->rows.current || check_names(shards, binder)) && bind_as_text(binder) &&
           bind_write(binder, path);
}

static bool run_shard(struct step *step, struct error *err)
{
    const struct recipe *recipe = step->params;
    struct shards *shards = step->state;
    struct instance instance;
    struct binder *binder = instance_start(&instance, recipe, err);
    const char *path = name_of(shards, shards->rows.current, binder->arena);
    bool ok = (path || error_memory(err)) && bind_fed(binder, recipe, &shards->inlet) &&
              (recipe->stage->op->variant == TO_ROWS ? bind_outlet(binder)
                                                     : bind_file(shards, binder, path)) &&
              binder_splice(binder, step);

    instance_release(&instance);
    return ok;
}

static bool shards_finish(struct step *step, struct error *err)
{
    struct shards *shards = step->state;

    shards->inlet.next = shard_next;
    if (!key_spool_seal(&shards->rows, err))
        return false;
    for (uint32_t key = 0; key < shards->rows.keys.count; key++) {
        key_spool_seek(&shards->rows, key);
        if (!run_shard(step, err))
            return false;
    }
    return true;
}

static void shards_close(struct step *step)
{
    struct shards *shards = step->state;

    for (unsigned worker = 0; worker < step->context->threads; worker++)
        key_table_release(&((struct key_groups *)step_local(step, worker))->keys);
    key_spool_close(&shards->rows);
}

static const struct node_type shards_node = {
    .name = "a spell for each key",
    .state_size = sizeof(struct shards),
    .local_size = sizeof(struct key_groups),
    .ordered = true,
    .is_sink = true,
    .open = shards_open,
    .prepare = shards_prepare,
    .push = shards_push,
    .finish = shards_finish,
    .close = shards_close,
};

/* The sub-spell may be left out, so it has to start in the same word, or else with a bracket. */
static bool shards_parse(struct parser *parser, struct stage *stage)
{
    struct parser ahead = *parser;

    ahead.token_marks = NULL;
    if (!parser_rest(parser).len && !parser_advance(&ahead))
        return false;

    char next = parser_rest(&ahead).bytes[0];

    return (parser_rest(parser).len ? next == ']' : next != '[') || sub_spell_parse(parser, stage);
}

static bool shards_bind(struct binder *binder, const struct stage *stage)
{
    const struct schema *schema = binder_schema(binder);

    if (stage->op->variant == TO_FILES && schema->shape == SHAPE_RECORDS && !schema->names)
        return error_spell(binder->error, NO_SPAN, "records have no first column to name a file") ||
               error_hint(
                   binder->error,
                   "select the name and the other keys first, or write save 'out/{key}.jsonl'");
    if (!bind_as_rows(binder))
        return false;

    struct recipe *recipe = recipe_new(binder);

    if (!recipe)
        return false;
    if (recipe->input.names && recipe->input.width > 1)
        recipe->input = (struct schema){ recipe->input.shape, recipe->input.names + 1,
                                         recipe->input.width - 1 };
    else
        recipe->input = SCHEMA_LINES;
    return recipe_check(recipe, binder->error) &&
           bind_node(binder, (struct node){ &shards_node, recipe, .schema = SCHEMA_LINES });
}

const struct op ops_shard[] = {
    {
        .name = "W>",
        .synopsis = "W\\> or W\\>[SPELL]",
        .help =
            "Write each row to the file named in column A, and output the file names. The rest of "
            "the row is written, through a spell if one is given. For a table, each file has the "
            "header, and is TSV unless the spell prints another format, as in W\\>[to csv].",
        .examples = { { "i[a.txt 1] i[b.txt 2] i[a.txt 3] W\\> r1 \\<", "1\n3\n" } },
        .input = OP_AS_IS,
        .effects = EFFECT_WRITES,
        .variant = TO_FILES,
        .parse = shards_parse,
        .bind = shards_bind,
    },
    {
        .name = "S>",
        .synopsis = "S\\> or S\\>[SPELL]",
        .help = "The same as W\\>.",
        .examples = { { "i[a.txt 1] i[a.txt 3] S\\>[O] \\<", "3\n1\n" } },
        .input = OP_AS_IS,
        .effects = EFFECT_WRITES,
        .variant = TO_FILES,
        .parse = shards_parse,
        .bind = shards_bind,
    },
    {
        .name = "*",
        .synopsis = "\\*[SPELL]",
        .help = "Run a spell for each value of column A. It receives the other columns of the rows "
                "with that value. Values are processed in order of first appearance.",
        .examples = { { "i[a 1] i[b 2] i[a 3] \\*[,s r+1]", "4\n2\n" } },
        .variant = TO_ROWS,
        .parse = shards_parse,
        .bind = shards_bind,
    },
    { 0 },
};

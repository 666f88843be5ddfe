/*
 * W\>, S\> and \*: a sub-spell for each value of column A. The rows are first kept by key, so any
 * number of keys can come in any order, and each file is written once, whole or not at all.
 */
#include "algo/hash/key_table.h"
#include "algo/spill/spool.h"
#include "batch/coerce.h"
#include "engine/drive.h"
#include "exec/lower.h"
#include "lang/ni/files/write.h"
#include "lang/ni/streams/instance.h"
#include "lang/ops.h"
#include "plan/input/guard.h"

enum { TO_FILES, TO_ROWS };

struct shards {
    struct inlet inlet;
    const struct step *step;
    struct key_table keys;
    struct spool *spool; /* a position is a key's id, and then the number of a batch */
    uint32_t batches;

    size_t pieces, next;
    uint32_t current; /* key */
};

/* One batch, grouped by key. */
struct hash_aggregate {
    struct key_table keys;
    const uint32_t *rows, *ends; /* key k has rows[ends[k - 1] … ends[k]) */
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

static bool group_rows(struct hash_aggregate *aggregation, struct batch *batch)
{
    size_t count = batch->count;
    const struct value *first = batch_column(batch, 0);
    const struct key *keys = first ? keys_of(batch->arena, &first, 1, count, KEYS_BY_BYTES) : NULL;
    uint32_t *ids = ARENA_ARRAY(batch->arena, uint32_t, 2 * count), *rows = ids + count;

    key_table_release(&aggregation->keys);
    if (!keys || !ids || !key_table_add(&aggregation->keys, keys, count, ids))
        return false;

    uint32_t *ends = ARENA_ZEROS(batch->arena, uint32_t, aggregation->keys.count + 1);

    if (!ends)
        return false;
    for (size_t row = 0; row < count; row++)
        ends[ids[row] + 1]++;
    for (size_t key = 1; key < aggregation->keys.count; key++)
        ends[key] += ends[key - 1];
    for (uint32_t row = 0; row < count; row++)
        rows[ends[ids[row]]++] = row;
    aggregation->rows = rows;
    aggregation->ends = ends;
    return true;
}

static bool shards_open(struct step *step, struct error *err)
{
    const struct recipe *recipe = step->params;
    struct shards *shards = step->state;

    shards->step = step;
    return (shards->spool = spool_open(step->context, &recipe->input, err));
}

static bool shards_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    bool is_table = ((const struct recipe *)step->params)->input.names;

    if (!is_table)
        batch_replace_text(batch, batch_text(batch));
    return ((is_table ? batch_fix_width(batch, step->node->input->schema.width)
                      : batch->text.bytes != NULL) &&
            group_rows(step_local(step, worker->id), batch) &&
            drop_first_column(batch, is_table)) ||
           error_memory(&worker->error);
}

static enum flow shards_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct recipe *recipe = step->params;
    const struct hash_aggregate *aggregation = step_local(step, worker->id);
    const struct key *keys = key_table_keys(&aggregation->keys);
    struct shards *shards = step->state;
    uint32_t *ids = ARENA_ARRAY(batch->arena, uint32_t, aggregation->keys.count), first = 0;

    if (!ids || !key_table_add(&shards->keys, keys, aggregation->keys.count, ids))
        return flow_if_memory(worker, false);
    for (size_t key = 0; key < aggregation->keys.count; first = aggregation->ends[key++]) {
        struct str name = key_text(&keys[key]);
        struct batch piece = *batch;

        if (recipe->stage->op->variant == TO_FILES &&
            (!name.len || memchr(name.bytes, 0, name.len))) {
            (void)error_failed(&worker->error, "column A is not the name of a file");
            return flow_of(error_blame_row(&worker->error, batch, aggregation->rows[first]));
        }
        if (!batch_pick(&piece, aggregation->rows + first, aggregation->ends[key] - first))
            return flow_if_memory(worker, false);
        if (!spool_add(shards->spool, &piece, (uint64_t)ids[key] << 32 | shards->batches,
                       &worker->error))
            return FLOW_FAILED;
    }
    shards->batches++;
    return FLOW_MORE;
}

static bool has_piece(const struct shards *shards)
{
    return shards->next < shards->pieces &&
           spool_position(shards->spool, shards->next) >> 32 == shards->current;
}

/* Keys that are well mixed leave small pieces of batches, so pieces of lines are joined again. */
static enum flow shard_next(struct inlet *inlet, struct batch *into, struct error *err)
{
    struct shards *shards = (struct shards *)inlet;
    size_t enough = shards->step->context->chunk_bytes;
    struct buf text = { 0 };
    bool ok = true;

    if (!has_piece(shards))
        return FLOW_DONE;
    if (!spool_read(shards->spool, shards->next++, into, err))
        return FLOW_FAILED;
    if (into->columns || into->text.len > enough / 4)
        return FLOW_MORE;
    buf_add_str(&text, into->text);
    while (has_piece(shards) && text.len < enough) {
        ok = spool_read(shards->spool, shards->next++, into, err);
        if (!ok)
            break;
        buf_add_str(&text, into->text);
    }

    struct str joined = arena_str(into->arena, buf_str(&text));

    ok = ok && ((joined.bytes && !text.failed) || error_memory(err));
    if (ok)
        batch_set_text(into, joined);
    buf_release(&text);
    return flow_of(ok);
}

/* All the names are checked with the first, so that a refusal leaves every file as it was. */
static bool check_names(const struct shards *shards, struct binder *binder)
{
    const struct key *keys = key_table_keys(&shards->keys);
    enum shape shape = shards->step->node->input->schema.shape;
    bool structured = shape == SHAPE_TABLE || shape == SHAPE_RECORDS, ok = true;
    struct arena arena = { 0 };

    for (size_t key = 0; ok && key < shards->keys.count; key++) {
        const char *name = arena_str(&arena, key_text(&keys[key])).bytes;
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
    return (shards->current || check_names(shards, binder)) && bind_as_text(binder) &&
           bind_write(binder, path);
}

static bool run_shard(struct step *step, struct error *err)
{
    const struct recipe *recipe = step->params;
    struct shards *shards = step->state;
    struct instance instance;
    struct binder *binder = instance_start(&instance, recipe, err);
    const char *path =
        arena_str(binder->arena, key_text(&key_table_keys(&shards->keys)[shards->current])).bytes;
    bool ok = (path || error_memory(err)) && bind_fed(binder, recipe, &shards->inlet) &&
              (recipe->stage->op->variant == TO_ROWS ? bind_outlet(binder)
                                                     : bind_file(shards, binder, path)) &&
              binder_splice(binder, step);

    instance_release(&instance);
    while (has_piece(shards)) /* that the sub-spell did not want */
        shards->next++;
    return ok;
}

static bool shards_finish(struct step *step, struct error *err)
{
    struct shards *shards = step->state;

    shards->inlet.next = shard_next;
    shards->pieces = spool_seal(shards->spool);
    for (; shards->current < shards->keys.count; shards->current++)
        if (!run_shard(step, err))
            return false;
    return true;
}

static void shards_close(struct step *step)
{
    struct shards *shards = step->state;

    for (unsigned worker = 0; worker < step->context->threads; worker++)
        key_table_release(&((struct hash_aggregate *)step_local(step, worker))->keys);
    key_table_release(&shards->keys);
    spool_close(shards->spool);
}

static const struct node_type shards_node = {
    .name = "a spell for each key",
    .state_size = sizeof(struct shards),
    .local_size = sizeof(struct hash_aggregate),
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
               error_hint(binder->error, "select the name and the other keys first, or use save");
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
        .help = "Write each row to the file that column A names. The rest of the row is written, "
                "through a spell if there is one, and the names are given. Each file of a table "
                "has its header, and is TSV unless the spell prints another format, as W\\>[to "
                "csv] does.",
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
        .help = "Run a spell for each value of column A. It is given the rest of those rows, and "
                "the values come in the order that they appear.",
        .examples = { { "i[a 1] i[b 2] i[a 3] \\*[,s r+1]", "4\n2\n" } },
        .variant = TO_ROWS,
        .parse = shards_parse,
        .bind = shards_bind,
    },
    { 0 },
};

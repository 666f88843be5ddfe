/*
 * A rule would come too late, as binding reads the head of each file to learn its columns. So the
 * conditions are parsed ahead, and their parts that read only the folders' keys are evaluated over
 * a table with a row for each file. The conditions still filter the rows, and report their own
 * errors.
 */
#include "lang/verbs/files/prune_files.h"

#include "lang/verbs/exprs.h"

struct pruning {
    struct binder trial; /* its errors are of no account */
    const struct partitions *partitions;
    struct batch files;
    bool *wanted;
};

static bool parse_over(struct binder trial, struct schema schema, const struct stage *where,
                       struct expr_list *list)
{
    static const struct node_type files_table = { .name = "a row for each file" };

    return bind_node(&trial, (struct node){ &files_table, .schema = schema }) &&
           bind_exprs(&trial, &where->arguments[0].word, EXPR_SINGLE, list);
}

/* Records may have any key, so parsing over them tells which other columns the condition names. */
static bool name_columns(struct pruning *pruning, const struct stage *where, struct schema *schema)
{
    const struct schema *keys = &pruning->partitions->keys;
    struct expr_list list = { 0 };

    if (!parse_over(pruning->trial, SCHEMA_RECORDS, where, &list))
        return false;

    const struct expr_scope *scope = list.scope;
    struct str *names = BINDER_ARRAY(&pruning->trial, struct str, keys->width + scope->key_count);

    if (!names)
        return false;
    schema->names = memcpy(names, keys->names, keys->width * sizeof *names);
    schema->width = keys->width;
    for (const struct expr_key *key = scope->keys; key < scope->keys + scope->key_count; key++) {
        bool known = key->forbidden || !expr_is_key(key->expr, &names[schema->width]);

        for (size_t i = 0; !known && i < schema->width; i++)
            known = str_equal(names[i], names[schema->width]);
        schema->width += !known;
    }
    return true;
}

static bool reads_only_keys(const struct pruning *pruning, const struct expr *condition, bool *read,
                            size_t width)
{
    size_t keys = pruning->partitions->keys.width;

    return expr_mark_columns(condition, read) && !memchr(read + keys, true, width - keys);
}

/* A file that has no folder for a key may have a column of that name. */
static bool lacks_key(const struct pruning *pruning, size_t file, const bool *read)
{
    for (size_t key = 0; key < pruning->partitions->keys.width; key++)
        if (read[key] && partition_of(pruning->partitions, file)[key].kind == VALUE_MISSING)
            return true;
    return false;
}

static void apply(struct pruning *pruning, const struct expr_scope *scope,
                  const struct expr *condition)
{
    const struct expr *parts[2];
    size_t count;

    if (expr_is_conjunction(condition, parts)) {
        apply(pruning, scope, parts[0]);
        apply(pruning, scope, parts[1]);
        return;
    }

    bool *read = BINDER_ARRAY(&pruning->trial, bool, scope->schema.width);

    if (!read || !reads_only_keys(pruning, condition, read, scope->schema.width))
        return;

    struct eval eval = { scope, &pruning->files, pruning->trial.error };
    const uint32_t *kept = expr_filter(&eval, condition, &count);

    for (size_t file = 0, next = 0; kept && file < pruning->files.count; file++)
        if (next < count && kept[next] == file)
            next++;
        else if (!lacks_key(pruning, file, read))
            pruning->wanted[file] = false;
}

static bool list_files(struct binder *binder, struct pruning *pruning, size_t count,
                       enum shape shape)
{
    size_t width = pruning->partitions->keys.width;
    struct column *columns = BINDER_ARRAY(binder, struct column, width);
    struct value *cells = BINDER_ARRAY(binder, struct value, width * count);

    if (!columns || !cells)
        return false;
    for (size_t key = 0; key < width; key++) {
        columns[key].values = cells + key * count;
        for (size_t file = 0; file < count; file++)
            cells[key * count + file] = partition_of(pruning->partitions, file)[key];
    }
    for (size_t i = 0; shape == SHAPE_RECORDS && i < width * count; i++)
        cells[i] = value_export(cells[i]);
    batch_set_columns(&pruning->files, columns, width, count);
    return true;
}

bool prune_files(struct binder *binder, const struct partitions *partitions, size_t count,
                 enum shape shape, bool *wanted)
{
    struct error ignored = { 0 };
    struct pruning pruning = {
        binder_branch(binder), partitions, { binder->arena, binder->context->simd }, wanted
    };

    pruning.trial.error = &ignored;
    if (!list_files(binder, &pruning, count, shape))
        return false;
    for (const struct stage *next = binder->stage->next; next && !strcmp(next->op->name, "where");
         next = next->next) {
        struct schema schema = { shape };
        struct expr_list list = { 0 };

        if (name_columns(&pruning, next, &schema) && parse_over(pruning.trial, schema, next, &list))
            apply(&pruning, list.scope, list.items->expr);
    }
    return true;
}

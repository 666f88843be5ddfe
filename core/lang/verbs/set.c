/* set: columns added or replaced, from left to right. */
#include "batch/name_index.h"
#include "io/open.h"
#include "lang/ops.h"
#include "lang/verbs/select.h"
#include "lang/verbs/window.h"

static bool find_exactly(const struct schema *schema, struct str name, size_t *place)
{
    for (*place = 0; *place < schema->width; ++*place)
        if (str_equal(schema->names[*place], name))
            return true;
    return false;
}

/* Give each item the column that its name would read, or else a new one. */
static bool place_items(struct binder *binder, struct projection *set, struct schema *schema)
{
    const struct expr_list *list = set->list;
    size_t *places = BINDER_ARRAY(binder, size_t, list->count);
    struct str *names = BINDER_ARRAY(binder, struct str, schema->width + list->count);
    struct schema_index columns;
    struct name_index added; /* each to one more than its place */

    if (!names || !places)
        return false;
    if (!schema_index_make(&columns, binder->arena, schema) ||
        !name_index_start(&added, binder->arena, list->count, false))
        return error_memory(binder->error);
    set->places = places;
    schema->names = memcpy(names, schema->names, schema->width * sizeof *names);
    for (size_t i = 0; i < list->count; i++) {
        struct str name = list->items[i].name;

        if (schema_index_find(&columns, name, &places[i]))
            continue;

        size_t *number = name_index_put(&added, name);

        if (!*number) {
            names[schema->width++] = name;
            *number = schema->width;
        }
        places[i] = *number - 1;
    }
    return true;
}

/* Whether an item of named records, such as user.name, lies inside one of their columns. */
static bool reaches_inside(const struct expr_list *list)
{
    const struct schema *schema = &list->scope->schema;

    for (size_t i = 0, place; schema->shape == SHAPE_RECORDS && schema->names && i < list->count;
         i++) {
        struct str name = list->items[i].name;
        const char *dot = memchr(name.bytes, '.', name.len);

        if (dot && !find_exactly(schema, name, &place) &&
            find_exactly(schema, str_between(name.bytes, dot), &place))
            return true;
    }
    return false;
}

/* Bind as many items as can be evaluated together, and move the word past them. */
static bool bind_assignment(struct binder *binder, struct word *word, const struct argument *by,
                            bool *windowed)
{
    struct expr_list *list = BINDER_NEW(binder, struct expr_list);
    struct expr_list *keys = BINDER_NEW(binder, struct expr_list);
    struct projection set = { PROJECT_SET, list };

    if (!list || !keys)
        return false;
    if (!bind_exprs(binder, word, EXPR_NAMES | EXPR_SEQUENCE | EXPR_AGGREGATES | EXPR_WINDOWS,
                    list))
        return false;
    if (reaches_inside(list))
        return bind_as_records(binder);

    struct schema schema = list->scope->schema;

    keys->scope = list->scope;
    if (list->call_count && ((by->given && !bind_exprs(binder, &by->word, EXPR_KEYS, keys)) ||
                             !bind_windows(binder, list, keys)))
        return false;
    *windowed |= list->call_count > 0;
    word->text = list->rest ? str_after(word->text, list->rest) : (struct str){ 0 };
    word->offsets += list->rest;
    return (!schema.names || place_items(binder, &set, &schema)) &&
           bind_projection(binder, set, schema);
}

static bool set_bind(struct binder *binder, const struct stage *stage)
{
    const struct argument *by = stage_option(stage, "--by");
    struct word word = stage->arguments[0].word;
    bool windowed = false;

    if (!bind_lines_named(binder, &word))
        return false;
    while (word.text.bytes)
        if (!bind_assignment(binder, &word, by, &windowed))
            return false;
    if (windowed || !by->given)
        return true;
    error_set(binder->error, ERROR_SPELL, by->word.at, 0, "--by would change nothing here");
    return error_hint(binder->error, "it is for aggregates, row_number, lag, lead and running");
}

const struct op ops_set[] = {
    {
        .name = "set",
        .synopsis = "set EXPRS",
        .help =
            "Add or replace columns. Each sees those before it. Here row_number, lag, "
            "lead and running follow the order of the input, and a plain aggregate spans all rows.",
        .examples = { { "i[tea 3] | set B = B * 2, more = B + 1", "A\tB\tmore\ntea\t6\t7\n" },
                      { "i[p 1] i[q 5] i[p 3] | set share = B / sum(B) --by A",
                        "A\tB\tshare\np\t1\t0.25\nq\t5\t1\np\t3\t0.75\n" } },
        .verb = true,
        .arguments = { { "EXPRS", ARGUMENT_EXPRS } },
        .options = { { "--by", ARGUMENT_EXPRS, "look only at the rows that have the same KEYS" } },
        .bind = set_bind,
    },
    { 0 },
};

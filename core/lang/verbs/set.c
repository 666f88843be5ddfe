/* set, which adds or replaces columns from left to right, and fill, which is a set of its own. */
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

bool place_items(struct binder *binder, struct projection *set, struct schema *schema)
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

/* Put the items of a list in their places, after any windows that they call. */
static bool bind_items(struct binder *binder, const struct expr_list *list,
                       const struct argument *by)
{
    struct expr_list *keys = BINDER_NEW(binder, struct expr_list);
    struct projection set = { PROJECT_SET, list };
    struct schema schema = list->scope->schema;

    if (!keys)
        return false;
    keys->scope = list->scope;
    if (list->call_count && ((by->given && !bind_exprs(binder, &by->word, EXPR_KEYS, keys)) ||
                             !bind_windows(binder, list, keys)))
        return false;
    return (!schema.names || place_items(binder, &set, &schema)) &&
           bind_projection(binder, set, schema);
}

/* Bind as many items as can be evaluated together, and move the word past them. */
static bool bind_assignment(struct binder *binder, struct word *word, const struct argument *by,
                            bool *windowed)
{
    struct expr_list *list = BINDER_NEW(binder, struct expr_list);

    if (!list)
        return false;
    if (!bind_exprs(binder, word, EXPR_NAMES | EXPR_SEQUENCE | EXPR_AGGREGATES | EXPR_WINDOWS,
                    list))
        return false;
    if (reaches_inside(list))
        return bind_as_records(binder);
    *windowed |= list->call_count > 0;
    word->text = list->rest ? str_after(word->text, list->rest) : (struct str){ 0 };
    word->offsets += list->rest;
    return bind_items(binder, list, by);
}

static bool bind_assignments(struct binder *binder, struct word word, const struct argument *by)
{
    bool windowed = false;

    if (!bind_lines_named(binder, &word))
        return false;
    while (word.text.bytes)
        if (!bind_assignment(binder, &word, by, &windowed))
            return false;
    if (windowed || !by->given)
        return true;
    error_set(binder->error, ERROR_SPELL, by->word.at, 0, "--by would change nothing here");
    return error_hint(binder->error,
                      "it is for aggregates, and for windows such as lag, rank and running");
}

static bool set_bind(struct binder *binder, const struct stage *stage)
{
    return bind_assignments(binder, stage->arguments[0].word, stage_option(stage, "--by"));
}

/* A word loses the quotes around all of it. But "unknown" is text, unlike "id * 10" or "0". */
static bool is_quoted_text(const struct binder *binder, const struct word *word)
{
    const struct stage *stage = binder->stage;
    size_t start = word->at.start - stage->at.start, column;

    if (start >= stage->text.len || stage->text.bytes[start] != '"' ||
        word->at.end - word->at.start != word->text.len + 2)
        return false;
    if (binder_schema(binder)->names && find_exactly(binder_schema(binder), word->text, &column))
        return false;
    return !strpbrk(word->text.bytes, "(*+\"") && !strstr(word->text.bytes, " - ") &&
           !strstr(word->text.bytes, " / ") && !number_read(word->text).kind;
}

/* Write each([COLS], coalesce(it, EXPR)), in which each part keeps its place in the spell. */
static bool spell_coalesce(struct binder *binder, const struct word *columns,
                           const struct word *with, struct word *spelled)
{
    struct str quote = is_quoted_text(binder, with) ? STR("\"") : STR("");
    const struct word parts[] = {
        { STR("each(["), .at.end = columns->at.start },
        *columns,
        { STR("], coalesce(it, "), columns->at },
        { quote, .at.end = with->at.start },
        *with,
        { quote, with->at },
        { STR("))"), with->at },
    };
    size_t len = 0;

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        len += parts[i].text.len;

    char *text = BINDER_ARRAY(binder, char, len + 1);
    uint32_t *offsets = BINDER_ARRAY(binder, uint32_t, len + 1);

    if (!text || !offsets)
        return false;
    *spelled = (struct word){ { text, len }, columns->at, offsets };
    for (const struct word *part = parts; part < parts + COUNT_OF(parts); part++)
        for (size_t i = 0; i < part->text.len; i++) {
            *text++ = part->text.bytes[i];
            *offsets++ = part->offsets ? part->offsets[i] : part->at.end;
        }
    *offsets = with->at.end;
    return true;
}

static bool fill_bind(struct binder *binder, const struct stage *stage)
{
    const struct argument *by = stage_option(stage, "--by"), *with = stage_option(stage, "--with");
    const struct word *columns = &stage->arguments[0].word;
    struct expr_list *list = BINDER_NEW(binder, struct expr_list);
    bool up = stage_option(stage, "--up")->given;
    struct word spelled;

    if (with->given && up)
        return error_spell(binder->error, with->word.at, "give either --up or --with");
    if (with->given)
        return spell_coalesce(binder, columns, &with->word, &spelled) &&
               bind_assignments(binder, spelled, by);
    if (!list || !bind_lines_named(binder, columns) || !bind_targets(binder, columns, 0, list))
        return false;
    if (!expr_list_lift(list, up ? &window_fill_up : &window_fill_down))
        return error_memory(binder->error);
    return bind_items(binder, list, by);
}

const struct op ops_set[] = {
    {
        .name = "set",
        .synopsis = "set EXPRS",
        .help = "Add or replace columns. Each expression can use the columns set before it. "
                "row_number, lag, lead, running and moving follow input order; ranks and plain "
                "aggregates cover all rows.",
        .examples = { { "i[tea 3] | set B = B * 2, more = B + 1", "A\tB\tmore\ntea\t6\t7\n" },
                      { "i[p 1] i[q 5] i[p 3] | set share = B / sum(B) --by A",
                        "A\tB\tshare\np\t1\t0.25\nq\t5\t1\np\t3\t0.75\n" } },
        .verb = true,
        .arguments = { { "EXPRS", ARGUMENT_EXPRS } },
        .options = { { "--by", ARGUMENT_EXPRS,
                       "treat each group of rows with the same keys separately" } },
        .bind = set_bind,
    },
    {
        .name = "fill",
        .synopsis = "fill COLS",
        .help = "Replace nil with the nearest value above it: a fill down, or forward fill.",
        .examples = { { "rows '[{\"a\":1},{\"a\":null}]' | fill a", "{\"a\":1}\n{\"a\":1}\n" },
                      { "i[p 2] i[q] i[r 4] | fill B --with mean(it)",
                        "A\tB\np\t2\nq\t3\nr\t4\n" } },
        .verb = true,
        .arguments = { { "COLS", ARGUMENT_EXPRS } },
        .options = { { "--up", ARGUMENT_NONE, "use the nearest value below instead" },
                     { "--with", ARGUMENT_EXPRS,
                       "use the value of this expression, in which `it` is the column" },
                     { "--by", ARGUMENT_EXPRS,
                       "treat each group of rows with the same keys separately" } },
        .bind = fill_bind,
    },
    { 0 },
};

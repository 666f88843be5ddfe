/* A sub-spell for each row, with its cells for variables: f[…], fx and SX. */
#include "engine/cursor.h"
#include "engine/drive.h"
#include "exec/lower.h"
#include "lang/ni/streams/instance.h"
#include "lang/ni/streams/let.h"
#include "lang/ops.h"

#include <stdlib.h>

/* A body that is parsed again for each row, with that row's cells for its variables. */
struct function {
    struct parser body; /* standing at its start */
    struct str *names;
    size_t count;
    uint64_t at_once;
    bool takes_rows; /* as SX does: its variable is the whole row, and its body three sub-spells */
};

enum { BODY_PARTS = 3 };

/* Give the parts in the order that they run. */
static bool parse_body(struct parser *parser, struct stage *stage, const struct function *function,
                       const struct spell **parts)
{
    if (!function->takes_rows) {
        parts[0] = parse_to_bracket(parser, stage);
        return parts[0];
    }
    parts[0] = parse_sub_spell(parser, stage);
    if (!parts[0])
        return false;
    parts[2] = parse_sub_spell(parser, stage);
    if (!parts[2])
        return false;
    parts[1] = parse_sub_spell(parser, stage);
    return parts[1];
}

struct call {
    struct instance instance;
    struct cursor *cursor;
};

struct calling {
    struct source source;
    const struct recipe *recipe;
    const struct function *function;
    struct cursor *input;
    struct arena arena;
    struct batch rows; /* in that arena */
    struct cells cells;
    size_t next_row;
    bool exhausted;
    struct call *calls; /* a ring, oldest first */
    size_t started, ended;
};

static bool define_arguments(struct calling *calling, struct parser *parser, size_t row)
{
    const struct function *function = calling->function;
    const uint32_t *starts = calling->cells.starts;
    struct number_text room;

    for (size_t i = 0; i < function->count; i++) {
        size_t at = function->takes_rows ? row : starts[row] + i;
        bool present = function->takes_rows || at < starts[row + 1];
        struct str value = arena_str(
            parser->arena, present ? value_text(calling->cells.values[at], &room) : STR(""));

        if (!value.bytes)
            return error_memory(parser->error);
        if (memchr(value.bytes, 0, value.len))
            return error_failed(parser->error, "the value of %s holds a NUL byte",
                                function->names[i].bytes);
        if (!parser_define(parser, DEFINED_VARIABLE, function->names[i], value))
            return false;
        ((struct definition *)parser->definitions)->holds_data = true;
    }
    return true;
}

static bool bind_call(struct calling *calling, struct binder *binder, size_t row)
{
    struct parser parser = calling->function->body;
    struct paths promised = parser.promised;
    const struct spell *parts[BODY_PARTS] = { 0 };
    bool ok = true;

    parser.arena = binder->arena;
    parser.error = binder->error;
    parser.token_marks = NULL;
    parser.promised = (struct paths){ 0 };
    for (size_t i = 0; ok && i < promised.count; i++)
        ok = parser_promise(&parser, str_of(promised.items[i]));
    ok = ok && define_arguments(calling, &parser, row) &&
         parse_body(&parser, &(struct stage){ calling->recipe->stage->op }, calling->function,
                    parts);
    for (size_t i = 0; ok && i < BODY_PARTS && parts[i]; i++)
        ok = bind_spell(binder, parts[i]);
    if (!ok && binder->error->kind == ERROR_SPELL) /* the spell was sound, and the data is not */
        binder->error->kind = ERROR_FAILED;
    return ok && bind_outlet(binder);
}

static bool refill(struct calling *calling, struct error *err)
{
    arena_reset(&calling->arena);
    batch_clear(&calling->rows);
    calling->next_row = 0;

    enum flow flow = cursor_next(calling->input, &calling->rows, err);

    calling->exhausted = flow != FLOW_MORE;
    if (calling->exhausted)
        return flow == FLOW_DONE;
    if (!calling->function->takes_rows)
        return batch_cells(&calling->rows, &calling->cells) || error_memory(err);
    calling->cells.values = batch_rows(&calling->rows);
    return calling->cells.values || error_memory(err);
}

static bool has_room(const struct calling *calling)
{
    return !calling->exhausted && calling->started - calling->ended < calling->function->at_once;
}

/* Wait for more rows only where there is nothing else to do. */
static bool start_calls(struct calling *calling, struct error *err)
{
    while (has_room(calling)) {
        if (calling->next_row == calling->rows.count) {
            if (calling->started > calling->ended && !cursor_is_ready(calling->input, 0))
                return true;
            if (!refill(calling, err))
                return false;
            continue;
        }

        struct call *call = &calling->calls[calling->started++ % calling->function->at_once];
        struct binder *binder = instance_start(&call->instance, calling->recipe, err);

        if (!bind_call(calling, binder, calling->next_row++))
            return false;
        call->cursor = binder_cursor(binder);
        if (!call->cursor)
            return false;
    }
    return true;
}

static struct call *oldest(const struct calling *calling)
{
    return &calling->calls[calling->ended % calling->function->at_once];
}

static void end_oldest(struct calling *calling)
{
    struct call *call = oldest(calling);

    cursor_close(call->cursor);
    call->cursor = NULL;
    instance_release(&call->instance);
    calling->ended++;
}

static enum flow calling_claim(struct source *source, struct worker *worker, struct batch *batch)
{
    struct calling *calling = (struct calling *)source;

    if (!start_calls(calling, &worker->error))
        return FLOW_FAILED;
    if (calling->started == calling->ended)
        return FLOW_DONE;
    if (has_room(calling) && !cursor_is_ready(oldest(calling)->cursor, clock_now() + CURSOR_GLANCE))
        return FLOW_MORE; /* an empty chunk, and then another look for rows */

    enum flow flow = cursor_next(oldest(calling)->cursor, batch, &worker->error);

    if (flow == FLOW_DONE)
        end_oldest(calling);
    return flow == FLOW_DONE ? FLOW_MORE : flow;
}

/* Once no more rows are wanted, the calls that are left still write their files. */
static bool complete_calls(struct calling *calling, struct error *err)
{
    while (start_calls(calling, err)) {
        if (calling->started == calling->ended)
            return true;
        if (!oldest(calling)->cursor || !cursor_finish(oldest(calling)->cursor, err))
            return false;
        end_oldest(calling);
    }
    return false;
}

static bool calling_finish(struct step *step, struct error *err)
{
    const struct recipe *recipe = step->params;
    const struct function *function = recipe->stage->params;
    struct calling calling = {
        { .claim = calling_claim, .external = true },
        recipe,
        function,
        cursor_open(step->context, step->node->input, err),
        .rows = { &calling.arena, step->context->simd },
        .calls = calloc(function->at_once, sizeof(struct call)),
    };
    bool ok = calling.input && (calling.calls || error_memory(err)) &&
              step_drive(step, &calling.source, err) &&
              (!(recipe->stage->effects & EFFECT_WRITES) || complete_calls(&calling, err)) &&
              cursor_finish(calling.input, err);

    while (calling.ended < calling.started)
        end_oldest(&calling);
    cursor_close(calling.input);
    arena_release(&calling.arena);
    free(calling.calls);
    return ok;
}

static const struct node_type calling_node = { .name = "a spell for each row",
                                               .pulls = true,
                                               .finish = calling_finish };

static bool function_bind(struct binder *binder, UNUSED const struct stage *stage)
{
    if (!binder->head)
        return true;

    const struct recipe *recipe = recipe_new(binder);

    return recipe &&
           bind_node(binder, (struct node){ &calling_node, recipe, .schema = SCHEMA_LINES });
}

static bool add_name(struct parser *parser, struct function *function, struct str name)
{
    function->names = arena_grow(parser->arena, function->names, function->count, sizeof name);
    if (function->names)
        function->names[function->count++] = name;
    return function->names || error_memory(parser->error);
}

static bool parse_parameters(struct parser *parser, struct function *function)
{
    for (struct str name; parse_listed_name(parser, ":", &name);) {
        if (!name.bytes)
            return true;
        if (!add_name(parser, function, name))
            return false;
    }
    return false;
}

enum { ONE_BY_ONE, SEVERAL, LIKE_XARGS };

static bool function_parse(struct parser *parser, struct stage *stage)
{
    struct function *function = PARSER_NEW(parser, struct function);
    const struct definition *outer = parser->definitions;
    const struct spell *parts[BODY_PARTS];
    int variant = stage->op->variant;

    if (!(stage->params = function))
        return false;
    function->at_once = 1;
    function->takes_rows = variant == LIKE_XARGS;
    if (variant != ONE_BY_ONE && !parse_copies(parser, &function->at_once))
        return false;
    if (variant == SEVERAL && !parser_take(parser, "["))
        return parser_expected(parser, "[");
    if (!(function->takes_rows ? add_name(parser, function, STR("{}"))
                               : parse_parameters(parser, function)))
        return false;
    function->body = *parser;
    for (size_t i = 0; i < function->count; i++)
        if (!parser_define(parser, DEFINED_VARIABLE, function->names[i], (struct str){ 0 }))
            return false;

    bool ok = parse_body(parser, stage, function, parts);

    parser->definitions = outer;
    return ok;
}

const struct op ops_each[] = {
    {
        .name = "f[",
        .synopsis = "f[NAME … : SPELL]",
        .help =
            "Run a spell for each row, substituting the row's cells for the names. A cell can fill "
            "in text, a path or a pattern. In an expression it is a number or a string, and refers "
            "to a column only in `backticks` or as the whole argument. In a shell command or a "
            "job's command it is one word. In other code it must be a number, a word, or text that "
            "is safe inside its quotes. It runs as code only if it is the entire code.",
        .examples = { { "i[a b] f[%x %y : i%y i%x]", "b\na\n" } },
        .variant = ONE_BY_ONE,
        .parse = function_parse,
        .bind = function_bind,
    },
    {
        .name = "fx",
        .synopsis = "fxN[NAME … : SPELL]",
        .help = "The same as f[…], with N spells running at once. Their rows stay in order.",
        .examples = { { "n3 fx2[%x : in%x]", "n1\nn2\nn3\n" } },
        .variant = SEVERAL,
        .parse = function_parse,
        .bind = function_bind,
    },
    {
        .name = "SX",
        .synopsis = "SXN INPUT OUTPUT [SPELL]",
        .help = "Run a spell for each row, N at once. It is INPUT SPELL OUTPUT, with the row in "
                "place of {}.",
        .examples = { { "ia ib SX2 i{} : [fAA]", "a\ta\nb\tb\n" } },
        .variant = LIKE_XARGS,
        .parse = function_parse,
        .bind = function_bind,
    },
    { 0 },
};

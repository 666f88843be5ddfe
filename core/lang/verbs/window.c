/* Binding the window calls of a verb. */
#include "lang/verbs/window.h"

#include "algo/held_value.h"
#include "exec/window/delay.h"
#include "exec/window/moving.h"
#include "exec/window/pass.h"

const struct signature window_fill_down = { "fill down" }, window_fill_up = { "fill up" };
const struct signature window_previous = { "previous" };

static const struct {
    const char *name;
    size_t state_size;
} functions[] = {
    [WINDOW_NUMBER] = { "row_number", sizeof(int64_t) },
    [WINDOW_LAG] = { "lag", sizeof(struct delay) },
    [WINDOW_PREVIOUS] = { "previous", sizeof(struct held) },
    [WINDOW_FILL_DOWN] = { "fill down", sizeof(struct held) },
    [WINDOW_FILL_UP] = { "fill up", sizeof(struct held) },
    [WINDOW_LEAD] = { "lead", sizeof(struct delay) },
    [WINDOW_RANK] = { "rank" },
    [WINDOW_DENSE_RANK] = { "dense_rank" },
    [WINDOW_NTILE] = { "ntile", sizeof(uint64_t) },
};

/* NUMBER_NONE for all but a literal number. */
static struct number literal_number(const struct expr *expr)
{
    struct value literal = value_nil();
    struct number n;

    expr_is_constant(expr, &literal);
    value_number(literal, &n);
    return n;
}

static bool read_distance(struct window *window, struct error *err)
{
    const struct expr_call *call = window->call;
    bool tiles = window->kind == WINDOW_NTILE;
    struct number n = call->arg_count > 1 ? literal_number(call->args[1])
                                          : (struct number){ NUMBER_INT, .integer = 1 };

    window->distance = (uint64_t)n.integer;
    return (n.kind == NUMBER_INT && n.integer >= tiles) ||
           error_spell(err, call->at, "%s takes a number of %s, as in %s(x, 2)",
                       call->signature->name, tiles ? "tiles" : "rows", call->signature->name);
}

static bool read_frame(struct window *window, struct error *err)
{
    const struct expr_call *call = window->call;
    struct str typed = expr_text(call->width);
    struct number n = literal_number(call->width);

    window->span = n;
    if (call->time)
        return (n.kind != NUMBER_NONE && !number_is_time(n) && number_real(n) > 0) ||
               error_spell(err, expr_span(call->width),
                           "moving takes a duration above 0, as in moving(mean(x), 7d, t)");
    window->distance = (uint64_t)n.integer;
    if (n.kind != NUMBER_INT || n.integer < 1)
        return error_spell(err, expr_span(call->width),
                           "moving takes a number of rows, as in moving(mean(x), 7)");
    if (!is_digit(typed.bytes[0]) || !is_letter(typed.bytes[typed.len - 1]))
        return true;
    error_set(err, ERROR_SPELL, expr_span(call->width), 0, "a duration needs a column of times");
    return error_hint(err, "write moving(AGG, %.*s, t)", STR_ARG(typed));
}

static bool plan_aggregate(struct windows *windows, struct window *window, struct error *err)
{
    const struct expr_call *call = window->call;

    if (call->width) {
        window->kind = WINDOW_MOVING;
        windows->stride += moving_state_size(window->aggregate);
    } else {
        window->kind = call->running ? WINDOW_RUNNING : WINDOW_WHOLE;
        windows->stride += (window->aggregate->state_size + 7) / 8 * 8;
    }
    return aggregate_check(call, err) && (!call->width || read_frame(window, err));
}

static bool plan_order(struct binder *binder, const struct expr_scope *scope, struct window *window)
{
    struct sort_params *order = BINDER_NEW(binder, struct sort_params);
    struct sort_key *key = BINDER_NEW(binder, struct sort_key);
    atomic_bool *numeric = BINDER_NEW(binder, atomic_bool);

    if (!order || !key || !numeric)
        return false;
    *key = (struct sort_key){ window->call->args[0],
                              .numeric = scope->schema.shape == SHAPE_TABLE ? NULL : numeric };
    *order = (struct sort_params){ key, 1, scope };
    window->order = order;
    return true;
}

static bool plan_window(struct binder *binder, struct windows *windows, struct window *window,
                        const struct expr_call *call)
{
    *window = (struct window){ .call = call,
                               .aggregate = aggregate_of(call->signature),
                               .offset = windows->stride };
    if (window->aggregate)
        return plan_aggregate(windows, window, binder->error);
    while (strcmp(call->signature->name, functions[window->kind].name) != 0)
        window->kind++;
    windows->stride += functions[window->kind].state_size;
    return read_distance(window, binder->error) &&
           (window->kind < WINDOW_RANK || plan_order(binder, windows->list->scope, window));
}

bool bind_windows(struct binder *binder, const struct expr_list *list, const struct expr_list *keys)
{
    size_t width = own_columns(&list->scope->schema) + list->call_count;
    struct windows *windows = BINDER_NEW(binder, struct windows);
    struct window *items = BINDER_ARRAY(binder, struct window, list->call_count);
    struct str *names = BINDER_ARRAY(binder, struct str, width);

    if (!windows || !items || !names)
        return false;
    *windows = (struct windows){ list,
                                 keys,
                                 items,
                                 list->call_count,
                                 .outputs = { SHAPE_TABLE, names, list->call_count },
                                 .held_outputs = { SHAPE_TABLE, names } };
    for (size_t i = 0; i < list->call_count; i++) {
        if (!plan_window(binder, windows, &items[i], &list->calls[i]))
            return false;
        windows->holds |= window_looks_ahead(&items[i]);
        windows->goes_backwards |= window_goes_backwards(&items[i], windows);
        if (window_is_spooled(&items[i]))
            items[i].column = windows->held_outputs.width++;
    }
    for (size_t i = 0; i < width; i++)
        if (!(names[i] = column_letters(binder->arena, i)).bytes)
            return error_memory(binder->error);
    return bind_rel(binder, (struct rel){ REL_WINDOW, .schema = { SHAPE_TABLE, names, width },
                                          .windows = *windows });
}

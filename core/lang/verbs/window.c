/* Binding the window calls of a set. */
#include "lang/verbs/window.h"

#include "exec/window/delay.h"
#include "exec/window/pass.h"

static bool read_distance(const struct expr_call *call, uint64_t *distance, struct error *err)
{
    struct number n = { NUMBER_INT, .integer = 1 };
    struct value literal = value_nil();

    if (call->arg_count > 1) {
        expr_is_constant(call->args[1], &literal);
        value_number(literal, &n);
    }
    *distance = (uint64_t)n.integer;
    return (n.kind == NUMBER_INT && n.integer >= 0) ||
           error_spell(err, call->at, "%s takes a number of rows, as in %s(x, 2)",
                       call->signature->name, call->signature->name);
}

static bool plan_window(struct windows *windows, struct window *window,
                        const struct expr_call *call, struct error *err)
{
    *window = (struct window){ .call = call,
                               .aggregate = aggregate_of(call->signature),
                               .offset = windows->stride };
    if (window->aggregate) {
        window->kind = call->running ? WINDOW_RUNNING : WINDOW_WHOLE;
        windows->stride += (window->aggregate->state_size + 7) / 8 * 8;
        return aggregate_check(call, err);
    }
    window->kind = !call->arg_count                        ? WINDOW_NUMBER
                   : !strcmp(call->signature->name, "lag") ? WINDOW_LAG
                                                           : WINDOW_LEAD;
    windows->stride += window->kind == WINDOW_NUMBER ? sizeof(int64_t) : sizeof(struct delay);
    windows->leads |= window->kind == WINDOW_LEAD;
    return read_distance(call, &window->distance, err);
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
        if (!plan_window(windows, &items[i], &list->calls[i], binder->error))
            return false;
        windows->holds |= items[i].kind == WINDOW_LEAD || items[i].kind == WINDOW_WHOLE;
        if (items[i].kind != WINDOW_WHOLE)
            items[i].column = windows->held_outputs.width++;
    }
    for (size_t i = 0; i < width; i++)
        if (!(names[i] = column_letters(binder->arena, i)).bytes)
            return error_memory(binder->error);
    return bind_rel(binder, (struct rel){ REL_WINDOW, .schema = { SHAPE_TABLE, names, width },
                                          .windows = *windows });
}

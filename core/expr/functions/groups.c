#include "expr/functions/groups.h"

#include "expr/functions/pattern.h"

struct group {
    struct expr call; /* whose arguments are the subject and the pattern */
    size_t number;
};

struct grouping {
    struct matching matching;
    const struct expr_item *items;
    size_t count;
    struct value *cells; /* a column after a column */
};

static inline bool group_row(struct row *row, UNUSED struct value *result)
{
    struct grouping *grouping = row->state;
    enum regex_result found = match_first(row);

    for (size_t i = 0; found == REGEX_HIT && i < grouping->count; i++) {
        size_t group = ((const struct group *)grouping->items[i].expr)->number;
        struct str part = regex_group(grouping->matching.matcher, group);
        struct value *cell = &grouping->cells[i * row->eval->batch->count + row->index];

        if (part.len) {
            *cell = value_part(row_arg(row, 0), part);
            cell->kind = VALUE_CELL;
        }
    }
    return found != REGEX_FAILED;
}

static const struct value *match_groups(struct eval *eval, const struct expr_item *items,
                                        size_t count)
{
    const struct value *nils =
        values_repeat(eval->batch->arena, value_nil(), count * eval->batch->count);
    struct grouping grouping = { .items = items, .count = count, .cells = (struct value *)nils };
    bool ok =
        eval_checked(eval, nils) && each_row(eval, items->expr, ROW_TEXTS, group_row, &grouping);

    matching_release(&grouping.matching);
    return ok ? grouping.cells : NULL;
}

static const struct value *group_values(struct eval *eval, const struct expr *expr)
{
    return match_groups(eval, &(struct expr_item){ expr }, 1);
}

static const struct function group_function = { .values = group_values };

bool expr_list_is_groups(const struct expr_list *list)
{
    return list->count && list->items->expr->function == &group_function;
}

bool expr_group_values(struct eval *eval, const struct expr_list *list,
                       const struct value **columns)
{
    const struct value *cells = match_groups(eval, list->items, list->count);

    for (size_t i = 0; cells && i < list->count; i++)
        columns[i] = cells + i * eval->batch->count;
    return cells;
}

static bool add_group(struct expr_list *list, const struct expr *call, size_t number,
                      struct str name)
{
    struct arena *arena = list->scope->arena;
    struct group *group = ARENA_NEW(arena, struct group);
    struct str text = arena_printf(arena, "group %zu of %.*s in %.*s", number,
                                   STR_ARG(call->args[1]->text), STR_ARG(expr_text(call->args[0])));

    name = arena_str(arena, name);
    list->items = arena_grow(arena, list->items, list->count, sizeof *list->items);
    if (!group || !text.bytes || !name.bytes || !list->items)
        return false;
    *group = (struct group){ *call, number };
    group->call.text = text;
    list->items[list->count++] = (struct expr_item){ &group->call, name, call->at, .named = true };
    return true;
}

static bool add_groups(struct expr_list *list, const struct expr *call, struct error *err)
{
    const struct regex *regex = ((const struct pattern *)call->prepared)->regex;

    for (size_t number = 1, first; number <= regex_groups(regex); number++) {
        struct str name = regex_group_name(regex, number);

        if (!regex_find_group(regex, name, &first))
            continue;
        if (first != number)
            return error_spell(err, call->at, "two groups are named %.*s", STR_ARG(name));
        if (!add_group(list, call, number, name))
            return error_memory(err);
    }
    if (list->count)
        return true;
    (void)error_spell(err, call->at, "the pattern has no named group");
    return error_hint(err, "name each part that is to be a column, as in (?<ms>\\d+)");
}

bool expr_list_groups(struct expr_list *list, struct str pattern, struct span at, struct error *err)
{
    struct expr *literal = ARENA_NEW(list->scope->arena, struct expr);
    const struct expr **args = ARENA_ARRAY(list->scope->arena, const struct expr *, 2);
    struct expr call = { &group_function, args, 2, .at = at };

    if (!literal || !args)
        return error_memory(err);
    *literal = (struct expr){ &constant_function, .text = pattern, .at = at,
                              .constant = value_of_text(VALUE_STRING, pattern) };
    args[0] = list->items->expr;
    args[1] = literal;
    list->items = NULL;
    list->count = 0;
    return prepare_pattern(list->scope, &call, err) && add_groups(list, &call, err);
}

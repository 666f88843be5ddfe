#include "plan/op.h"

#include <stdlib.h>

const struct argument *stage_option(const struct stage *stage, const char *name)
{
    static const struct argument absent;

    for (size_t i = 0; i < VERB_OPTIONS_MAX && stage->op->options[i].name; i++)
        if (!strcmp(stage->op->options[i].name, name))
            return &stage->options[i];
    return &absent;
}

const struct op *op_next(const struct op_table *table, struct op_iterator *iterator)
{
    for (; table->families[iterator->family].title; iterator->family++, iterator->op = 0) {
        const struct op *op = &table->families[iterator->family].ops[iterator->op++];

        if (op->name)
            return op;
    }
    return NULL;
}

const struct op *op_find_verb(const struct op_table *table, struct str word)
{
    struct op_iterator iterator = { 0 };
    const struct op *op;

    while ((op = op_next(table, &iterator)))
        if (op->verb && (str_is(word, op->name) || str_in_list(word, op->aliases)))
            break;
    return op;
}

const struct op *op_find_terse(const struct op_table *table, struct str text)
{
    struct op_iterator iterator = { 0 };
    const struct op *longest = NULL;

    for (const struct op *op; (op = op_next(table, &iterator));)
        if (!op->verb && str_starts_with(text, str_of(op->name)) &&
            (!longest || strlen(op->name) > strlen(longest->name)))
            longest = op;
    return longest;
}

const struct definition *definition_find(const struct definition *newest, enum definition_kind kind,
                                         struct str name)
{
    while (newest && (newest->kind != kind || !str_equal(newest->name, name)))
        newest = newest->earlier;
    return newest;
}

const char *stage_setting(const struct stage *stage, const char *name, const char *variable)
{
    const struct definition *set =
        definition_find(stage->definitions, DEFINED_SETTING, str_of(name));

    return set ? set->value.bytes : getenv(variable);
}

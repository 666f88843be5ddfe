#include "batch/declared.h"

bool declared_types_equal(const struct declared_type *a, const struct declared_type *b)
{
    if (!a || !b || a == b)
        return a == b;
    if (a->kind != b->kind || a->bits != b->bits || a->precision != b->precision ||
        a->scale != b->scale || a->is_unsigned != b->is_unsigned ||
        a->is_instant != b->is_instant || a->is_duration != b->is_duration ||
        a->length != b->length || a->child_count != b->child_count)
        return false;
    for (size_t i = 0; i < a->child_count; i++)
        if (!str_equal(a->children[i].name, b->children[i].name) ||
            !declared_types_equal(&a->children[i], &b->children[i]))
            return false;
    return true;
}

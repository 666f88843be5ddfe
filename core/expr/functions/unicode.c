/* normalize, and the check that text is UTF-8 before it meets a literal beyond ASCII. */
#include "base/unicode.h"
#include "expr/row.h"

static inline bool normalize_row(struct row *row, struct value *result)
{
    struct str text = text_normalize(row->eval->batch->arena, row_str(row, 0));

    *result = value_part(row_arg(row, 0), text);
    return text.bytes || error_memory(row->eval->error);
}

static const struct value *normalize_values(struct eval *eval, const struct expr *expr)
{
    return each_row(eval, expr, ROW_TEXTS, normalize_row, NULL);
}

const struct function unicode_functions[] = {
    { { "normalize",
        "normalize(s)",
        "s without surrounding spaces or NULs, and in Unicode NFC form, so that keys that look the "
        "same also match.",
        { { "i[x] | select normalize(\" tea \")", "tea\n" } },
        1,
        1 },
      .values = normalize_values },
    { .signature.name = NULL },
};

static const struct value *checked_values(struct eval *eval, const struct expr *expr)
{
    const struct value *values = expr_values(eval, expr->args[0]);

    for (size_t i = 0; values && i < eval->batch->count; i++) {
        if (value_has_text(values[i]) &&
            !require_utf8(value_str(values[i]), expr->text, "compared with text beyond ASCII",
                          eval->error)) {
            (void)error_blame_row(eval->error, eval->batch, i);
            return NULL;
        }
    }
    return values;
}

static const struct function utf8_check = { { "UTF-8 check" }, .values = checked_values };

static bool is_beyond_ascii(const struct expr *expr)
{
    for (size_t i = 0; expr->function == &list_function && i < expr->arg_count; i++)
        if (is_beyond_ascii(expr->args[i]))
            return true;
    if (expr->function != &constant_function || !value_has_text(expr->constant))
        return false;

    struct str text = value_str(expr->constant);

    for (size_t i = 0; i < text.len; i++)
        if (text.bytes[i] & 0x80)
            return str_is_utf8(text);
    return false;
}

bool expr_check_encoding(struct arena *arena, struct expr *call)
{
    bool needed = false;

    for (size_t i = 0; call->function->truths && i < call->arg_count; i++)
        needed |= is_beyond_ascii(call->args[i]);
    if (!needed)
        return true;

    const struct expr **args = ARENA_ARRAY(arena, const struct expr *, call->arg_count);
    struct expr *checks = ARENA_ARRAY(arena, struct expr, call->arg_count);

    if (!args || !checks)
        return false;
    for (size_t i = 0; i < call->arg_count; i++) {
        const struct expr *arg = call->args[i];
        bool literal = arg->function == &constant_function || is_beyond_ascii(arg);

        checks[i] = *arg;
        checks[i].function = &utf8_check;
        checks[i].args = call->args + i;
        checks[i].arg_count = 1;
        args[i] = literal ? arg : &checks[i];
    }
    call->args = args;
    return true;
}

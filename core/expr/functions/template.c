/* format: a template is cut into pieces once, and no text of the user's reaches printf. */
#include "expr/functions/characters.h"
#include "expr/row.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum {
    WIDTH_MAX = 999,
    DIGITS_MAX = 2048, /* of a number with the greatest precision, and its groups */
};

/* Literal text, and then perhaps a value. */
struct piece {
    struct str text;
    char conversion; /* one of dxXofeEgGs, n for a number as it prints, or NUL for none */
    bool left, plus, zeros, groups;
    int width, precision; /* the precision is -1 if none is given */
};

struct template
{
    struct piece *pieces;
    size_t count;
};

static int take_width(const char **next)
{
    int width = 0;

    for (; is_digit(**next) && width <= WIDTH_MAX; ++*next)
        width = width * 10 + **next - '0';
    return width;
}

/* From past the % or the {: to past the end. Gives NULL where it is not a placeholder. */
static const char *take_placeholder(const char *next, bool braces, struct piece *piece)
{
    for (; *next && strchr("-<>+0,'", *next); next++) {
        piece->left |= *next == '-' || *next == '<';
        piece->plus |= *next == '+';
        piece->zeros |= *next == '0';
        piece->groups |= *next == ',' || *next == '\'';
    }
    piece->width = take_width(&next);
    if (*next == ',') {
        piece->groups = true;
        next++;
    }
    if (*next == '.') {
        next++;
        piece->precision = take_width(&next);
    }
    if (*next && strchr("dxXofeEgGs", *next))
        piece->conversion = *next++;
    else if (braces)
        piece->conversion = !piece->groups ? 's' : piece->precision < 0 ? 'n' : 'g';
    if (!piece->conversion || piece->width > WIDTH_MAX || piece->precision > WIDTH_MAX)
        return NULL;
    return !braces ? next : *next == '}' ? next + 1 : NULL;
}

static const char *take_piece(const char *start, bool braces, struct piece *piece)
{
    const char *mark = start + strcspn(start, braces ? "{}" : "%");

    *piece = (struct piece){ .text = str_between(start, mark), .precision = -1 };
    if (!*mark)
        return mark;
    if (mark[1] == mark[0]) {
        piece->text.len++;
        return mark + 2;
    }
    if (braces && (*mark == '}' || (mark[1] != ':' && mark[1] != '}')))
        return NULL;
    return take_placeholder(mark + 1 + (braces && mark[1] == ':'), braces, piece);
}

static bool prepare_format(struct expr_scope *scope, struct expr *expr, struct error *err)
{
    struct template *template = ARENA_NEW(scope->arena, struct template);
    struct span at = expr->args[0]->at;
    size_t values = 0;
    struct str text;

    if (!expr_is_string(expr->args[0], &text)) {
        error_set(err, ERROR_SPELL, at, 0, "format takes a template in quotes first");
        return error_hint(err, "write format(\"%%.2f\", x) or format(\"{} kg\", x)");
    }
    if (!template || !(template->pieces = ARENA_ARRAY(scope->arena, struct piece, text.len)))
        return error_memory(err);

    bool braces = strstr(text.bytes, "{}") || strstr(text.bytes, "{:");

    for (const char *next = text.bytes; *next;) {
        struct piece *piece = &template->pieces[template->count++];

        if (!(next = take_piece(next, braces, piece))) {
            error_set(err, ERROR_SPELL, at, 0, "this template has an unknown placeholder");
            return error_hint(err, braces
                                       ? "write {}, {:.2f} or {:>8}, and {{ for a brace"
                                       : "write %%s, %%5d or %%.2f, and %%%% for a percent sign");
        }
        values += piece->conversion != '\0';
    }
    expr->prepared = template;
    return values == expr->arg_count - 1 ||
           error_spell(err, expr->at, "the template has places for %zu, but is given %zu", values,
                       expr->arg_count - 1);
}

/* Fixed decimals without printf, where one rounding of the product cannot change the digits. */
static char *print_fixed(char *to, double n, int precision)
{
    static const uint32_t units[] = { 1, 10, 100, 1000, 10000, 100000, 1000000 };

    if (precision >= (int)COUNT_OF(units))
        return NULL;

    double scaled = n * units[precision];

    if (!(scaled < 1e15) || scaled - floor(scaled) == 0.5)
        return NULL;

    uint64_t digits = (uint64_t)llround(scaled);

    to = print_unsigned(to, digits / units[precision]);
    if (!precision)
        return to;

    char *end = print_unsigned(to, units[precision] + digits % units[precision]);

    *to = '.';
    return end;
}

static char *print_magnitude(char *to, const struct piece *piece, struct number n, uint16_t flags)
{
    char conversion = piece->conversion, format[] = { '%', '.', '*', conversion, '\0' };
    int precision = piece->precision >= 0 ? piece->precision : 6;
    uint64_t whole = n.integer < 0 ? -(uint64_t)n.integer : (uint64_t)n.integer;
    double real = fabs(number_real(n));
    char *end;

    if (conversion == 'd' || (conversion == 'n' && n.kind == NUMBER_INT))
        return print_unsigned(to, whole);
    if (conversion == 'n' && n.kind == NUMBER_DECIMAL)
        return print_number(to, (struct number){ n.kind, n.scale, .integer = (int64_t)whole });
    if (conversion == 'n')
        return flags & VALUE_ROUND_TRIP ? print_round_trip(to, real) : print_real(to, real);
    if (strchr("xXo", conversion))
        return to + sprintf(to,
                            conversion == 'x'   ? "%" PRIx64
                            : conversion == 'X' ? "%" PRIX64
                                                : "%" PRIo64,
                            whole);
    if (conversion == 'f' && (end = print_fixed(to, real, precision)))
        return end;
    return to + snprintf(to, DIGITS_MAX, format, precision, real);
}

/* An integer past 64 bits keeps the digits that it was spelled with. NULL if memory runs out. */
static char *print_huge(char *to, struct arena *arena, struct value value)
{
    struct str digits = value_whole_digits(arena, value);

    return digits.bytes ? mempcpy(to, digits.bytes, digits.len) : NULL;
}

/* Put commas among the digits that text starts with, and give its new end. */
static char *group_digits(char *text, char *end)
{
    char *after = text;

    while (after < end && is_digit(*after))
        after++;
    for (; after - text > 3; end++) {
        after -= 3;
        memmove(after + 1, after, (size_t)(end - after));
        *after = ',';
    }
    return end;
}

static char *print_filled(char *to, const struct piece *piece, char sign, struct str text)
{
    size_t shown = piece->width ? count_characters(text) + (sign != '\0') : 0;
    size_t fill = (size_t)piece->width - min_size((size_t)piece->width, shown);

    if (fill && !piece->left && !piece->zeros)
        to = (char *)memset(to, ' ', fill) + fill;
    if (sign)
        *to++ = sign;
    if (fill && !piece->left && piece->zeros)
        to = (char *)memset(to, '0', fill) + fill;
    to = copy_padded(to, text.bytes, text.len);
    return fill && piece->left ? (char *)memset(to, ' ', fill) + fill : to;
}

/* Sets *to to NULL for NA. */
static bool print_argument(struct row *row, size_t arg, const struct piece *piece, char **to)
{
    char digits[DIGITS_MAX + PADDING];
    struct number n;

    if (piece->conversion == 's') {
        struct number_text room;
        struct str text = value_text(row_arg(row, arg), &room);

        *to = print_filled(*to, piece, '\0', first_characters(text, (uint64_t)piece->precision));
        return true;
    }
    if (strchr("dxXo", piece->conversion) ? !row_integer(row, arg, &n) : !row_number(row, arg, &n))
        return false;
    if (!n.kind) {
        *to = NULL;
        return true;
    }

    char *end = piece->conversion == 'n' && n.kind == NUMBER_HUGE && isfinite(n.real)
                    ? print_huge(digits, row->eval->batch->arena, row_arg(row, arg))
                    : print_magnitude(digits, piece, n, row_arg(row, arg).flags);
    char sign = number_real(n) < 0 ? '-' : piece->plus ? '+' : '\0';

    if (!end)
        return error_memory(row->eval->error);
    *to = print_filled(*to, piece, sign,
                       str_between(digits, piece->groups ? group_digits(digits, end) : end));
    return true;
}

static inline bool format_row(struct row *row, struct value *result)
{
    const struct template *template = row->expr->prepared;
    size_t size = 0, arg = 1;

    for (size_t i = 0; i < row->expr->arg_count; i++)
        size += row_arg(row, i).len + DIGITS_MAX;
    if (!row_reserve(row, size))
        return false;

    char *to = row->next;

    for (size_t i = 0; to && i < template->count; i++) {
        const struct piece *piece = &template->pieces[i];

        to = copy_padded(to, piece->text.bytes, piece->text.len);
        if (piece->conversion && !print_argument(row, arg++, piece, &to))
            return false;
    }
    if (to)
        *result = row_written(row, to);
    return true;
}

ROW_FUNCTION(format, 0)

const struct function template_functions[] = {
    { { "format",
        "format(template, x, …)",
        "Format values with a template. Placeholders are written as for printf, or in braces. A "
        "comma adds thousands separators.",
        { { "i[tea 7 1234.5] | select format(\"%-4s|%03d|%,.2f\", A, B, C)",
            "tea |007|1,234.50\n" },
          { "i[tea 2.5] | select format(\"{} at {:.2f}\", A, B)", "tea at 2.50\n" } },
        1,
        ARGUMENTS_ANY },
      .values = format_values,
      .prepare = prepare_format },
    { .signature.name = NULL },
};

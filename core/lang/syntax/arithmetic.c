/* Where ni has Perl work out a number, as in n=10*10, weir does the arithmetic itself. */
#include "base/limits.h"
#include "lang/syntax/internal.h"

#include <math.h>

/*
 * These are ordered by how tightly they bind, and a sign comes before any that is a prefix of it.
 */
enum { SHIFTS, SUMS, PRODUCTS, POWERS };

static const struct sign {
    const char *spelling;
    int level;
} signs[] = { { "**", POWERS }, { "*", PRODUCTS }, { "/", PRODUCTS }, { "%", PRODUCTS },
              { "+", SUMS },    { "-", SUMS },     { "<<", SHIFTS } };

static double apply(const struct sign *sign, double a, double b)
{
    switch (sign->spelling[0]) {
    case '*':
        return sign->level == POWERS ? pow(a, b) : a * b;
    case '/':
        return a / b;
    case '%':
        return a - b * floor(a / b);
    case '+':
        return a + b;
    case '-':
        return a - b;
    default:
        return a * exp2(b);
    }
}

static void skip_spaces(struct parser *parser)
{
    parser_skip(parser, strspn(parser_rest(parser).bytes, " "));
}

static const struct sign *next_sign(struct parser *parser)
{
    skip_spaces(parser);
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (str_starts_with(parser_rest(parser), str_of(signs[i].spelling)))
            return &signs[i];
    return NULL;
}

static bool parse_level(struct parser *parser, int level, unsigned depth, double *result);

static bool parse_operand(struct parser *parser, unsigned depth, double *result)
{
    skip_spaces(parser);
    if (depth > LIMIT_NESTING)
        return error_spell(parser->error, parser_here(parser), "past the limit of %d levels",
                           LIMIT_NESTING);
    if (parser_take(parser, "("))
        return parse_level(parser, SHIFTS, depth + 1, result) &&
               (parser_take(parser, ")") || parser_expected(parser, ")"));
    return parser_rest(parser).bytes[0] == '=' ? parser_expected(parser, "a number")
                                               : parse_real(parser, result);
}

static bool parse_level(struct parser *parser, int level, unsigned depth, double *result)
{
    if (!parse_operand(parser, depth, result))
        return false;
    for (const struct sign *sign; (sign = next_sign(parser)) && sign->level >= level;) {
        double right = 0;

        parser_skip(parser, strlen(sign->spelling));
        if (!parse_level(parser, sign->level + (sign->level != POWERS), depth + 1, &right))
            return false;
        *result = apply(sign, *result, right);
    }
    return true;
}

bool parse_arithmetic(struct parser *parser, double *result)
{
    return parse_level(parser, SHIFTS, 0, result);
}

/*
 * Where an unquoted expression ends in a cell. Operands and operators must alternate, so it ends
 * before an operand that follows another: that is the next argument, or the next stage.
 */
#include "lang/syntax/internal.h"

/* Whether what follows a blank, after an operand, carries the expression on. */
static bool continues(struct str rest)
{
    char c = rest.bytes[0], next = (char)(rest.len > 1 ? rest.bytes[1] : ' ');
    struct str word = identifier_at(rest, 0);

    if (word.len)
        return str_in_list(word, "and or in not");
    if (c == '/') /* not a path */
        return is_space(next) || is_digit(next) || next == '(' ||
               (next == '/' && !str_starts_with(rest, STR("//:")));
    if (strchr("+=%", c)) /* not one of ni's sub-spells */
        return next != '[' && next != '\\';
    if (c == '|')
        return next == '|';
    if (c == ':')
        return str_in_list(identifier_at(rest, 1), "asc desc");
    return c && strchr("-*<>!,", c);
}

static bool stops(struct str rest, bool after_blank)
{
    bool option = rest.len > 2 && str_starts_with(rest, STR("--")) && is_letter(rest.bytes[2]);

    if (str_starts_with(rest, STR("|| "))) /* a typo for `or`, which the expression reports */
        return false;
    return strchr("|]", rest.bytes[0]) ||
           (after_blank && (option || str_starts_with(rest, STR("#_"))));
}

/* Within brackets, #{ and #inst are EDN. */
static bool starts_comment(struct str rest, size_t depth)
{
    return rest.bytes[0] == '#' && (!depth || rest.len == 1 || is_space(rest.bytes[1]));
}

/* Whether a star ends a set of columns, as in `*` and `temp_*`, and so is no operator. */
static bool ends_set(struct str before, bool after_operand)
{
    return after_operand ? str_ends_with(before, STR("_")) : !str_ends_with(before, STR("*"));
}

size_t bare_expression_end(struct str source, size_t start)
{
    size_t at = start, end = start, depth = 0;
    bool closed, after_operand = false, wraps = false; /* a line that ends in , and or goes on */

    while (at < source.len) {
        struct str rest = str_after(source, at), word = identifier_at(source, at);
        char c = rest.bytes[0];

        if (!depth && (c == '\n' ? !wraps : stops(rest, at > end)))
            break;
        if (is_space(c) || (at > end && starts_comment(rest, depth))) {
            at = c == '#' ? line_end(source, at) : at + 1;
            continue;
        }
        if (!depth && at > end && after_operand && !continues(rest))
            break;
        wraps = c == ',' || (after_operand && str_in_list(word, "and or"));
        if (word.len) {
            after_operand = !str_in_list(word, "and or in not");
            at += word.len;
        } else if (strchr("\"'`", c)) {
            after_operand = true;
            at = quoted_end(source, at, &closed);
        } else {
            bool closes = strchr(")]}", c);

            after_operand =
                closes || (c == '*' && ends_set((struct str){ source.bytes, at }, after_operand));
            depth += strchr("([{", c) ? 1 : closes && depth ? -1 : 0;
            at += str_starts_with(rest, STR("||")) ? 2 : 1;
        }
        end = at;
    }
    return end;
}

/* Sets of columns: which items are one, and which columns each stands for. */
#include "base/limits.h"
#include "base/regex/regex.h"
#include "expr/parse.h"

static size_t find_range_dots(struct str text)
{
    for (size_t at = 0; at < text.len; at++) {
        at += find_outer(str_after(text, at), '.');
        if (str_starts_with(str_after(text, at), STR("..")))
            return at;
    }
    return text.len;
}

bool is_call_of(struct str text, const char *name, struct macro_list *arguments)
{
    struct lexer lexer = lexer_start(text);

    if (!lexer_take(&lexer, name) || !lexer_at(&lexer, "("))
        return false;

    struct str rest = str_between(lexer.token.bytes, text.bytes + text.len);

    *arguments = macro_list_at(rest);
    return arguments->len == rest.len;
}

/* Append a glob as a regular expression. False if the text is no glob. */
static bool glob_translate(struct str glob, struct buf *regex)
{
    bool quoted = false, wild = false;

    buf_add_text(regex, "(?s)\\A");
    for (size_t at = 0; at < glob.len; at++) {
        char c = glob.bytes[at];

        if (c == '`') {
            quoted = !quoted;
            buf_repeat(regex, c, quoted && at && glob.bytes[at - 1] == c);
        } else if (c == '*' && !quoted) {
            wild = true;
            buf_add_text(regex, ".*");
        } else if (quoted || is_word_byte(c) || strchr(".-@$#%", c)) {
            buf_printf(regex, "\\x%02x", (uint8_t)c);
        } else {
            return false;
        }
    }
    buf_add_text(regex, "\\z");
    return wild && !quoted;
}

static bool is_glob(struct str text)
{
    struct buf regex = { 0 };
    bool glob = memchr(text.bytes, '*', text.len) && glob_translate(text, &regex);

    buf_release(&regex);
    return glob;
}

/* With no star at either end, it could as well be a product. */
static bool is_open_glob(struct str text)
{
    return (str_starts_with(text, STR("*")) || str_ends_with(text, STR("*"))) && is_glob(text);
}

bool is_column_set(const struct expr_parser *parser, struct str text)
{
    struct macro_list arguments;

    return !names_column(parser, text) && (is_open_glob(text) || find_range_dots(text) < text.len ||
                                           is_call_of(text, "cols", &arguments));
}

bool may_be_glob(const struct expr_parser *parser, struct str text)
{
    if (!parser->list->scope->schema.names || !is_glob(text))
        return false;
    for (struct lexer lexer = lexer_start(text); lexer.kind != TOKEN_END; lexer_advance(&lexer))
        if (lexer.kind == TOKEN_NUMBER || names_any_column(parser, lexer.token))
            return false;
    return true;
}

/* What a set chooses from: the columns, or else the keys within the map that `parent` spells. */
struct candidates {
    struct schema schema;
    struct str parent;
};

static bool find_candidates(struct expr_parser *parser, struct str text, struct candidates *found)
{
    const struct expr_host *host = parser->list->host;
    struct expr_scope *scope = parser->list->scope;
    const struct expr *map = NULL;

    found->schema = scope->schema.names ? scope->schema : scope->found;
    if (!found->parent.len && found->schema.names)
        return true;
    if (!host)
        return error_spell(parser->error, source_span(parser, text), "there are no columns here");
    if (found->parent.len) {
        map = parse_expression(parser, found->parent);
        if (!map)
            return false;
    }
    if (!host->find_names(host->self, scope, map, &found->schema))
        return false;
    if (!map)
        scope->found = found->schema;
    return true;
}

static bool set_append(struct expr_parser *parser, struct column_set *set, struct member member)
{
    set->members = arena_grow(parser->arena, set->members, set->count, sizeof *set->members);
    if (!set->members)
        return error_memory(parser->error);
    set->members[set->count++] = member;
    return true;
}

static bool set_add(struct expr_parser *parser, struct column_set *set,
                    const struct candidates *from, size_t column)
{
    return set_append(parser, set,
                      (struct member){ from->parent, from->schema.names[column], column });
}

/* Takes over the regex, which is NULL after a failure. */
static bool add_matches(struct expr_parser *parser, struct column_set *set,
                        const struct candidates *from, struct regex *regex)
{
    struct regex_matcher *matcher = NULL;
    bool ok = regex;

    for (size_t column = 0; ok && column < from->schema.width; column++) {
        enum regex_result result =
            regex_match(regex, &matcher, from->schema.names[column], 0, parser->error);

        ok = result == REGEX_HIT ? set_add(parser, set, from, column) : result != REGEX_FAILED;
    }
    regex_matcher_free(matcher);
    regex_free(regex);
    return ok;
}

static bool add_glob(struct expr_parser *parser, struct column_set *set,
                     const struct candidates *from, struct str glob)
{
    struct buf regex = { 0 };

    glob_translate(glob, &regex);

    bool ok = regex.failed ? error_memory(parser->error)
                           : add_matches(parser, set, from,
                                         regex_compile(buf_str(&regex), REGEX_BYTES,
                                                       source_span(parser, glob), parser->error));

    buf_release(&regex);
    return ok;
}

/* What stands before the last point, if no star does: the `user` of user.* */
static struct str parent_of(struct str glob)
{
    size_t star = find_outer(glob, '*'), end = 0;

    for (size_t at = 0; at < star; at++) {
        at += find_outer(str_after(glob, at), '.');
        end = at < star ? at : end;
    }
    return (struct str){ glob.bytes, end };
}

static bool match_glob(struct expr_parser *parser, struct str glob, struct column_set *set)
{
    const struct schema *schema = &parser->list->scope->schema;
    struct candidates columns = { 0 }, keys = { .parent = parent_of(glob) };

    /* As in a path, a column whose own name has the point comes first. */
    if (!find_candidates(parser, glob, &columns) || !add_glob(parser, set, &columns, glob))
        return false;
    if (set->count || !keys.parent.len || schema->shape == SHAPE_LINES ||
        (schema->shape == SHAPE_TABLE && !names_column(parser, keys.parent) &&
         !memchr(keys.parent.bytes, '.', keys.parent.len)))
        return true;
    return find_candidates(parser, glob, &keys) &&
           add_glob(parser, set, &keys, str_after(glob, keys.parent.len + 1));
}

static bool match_regex(struct expr_parser *parser, struct str text,
                        const struct macro_list *arguments, struct column_set *set)
{
    const unsigned syntax = parser->syntax;
    struct candidates columns = { 0 };
    struct str pattern;

    parser->syntax = 0; /* so that the pattern may be a let */

    const struct expr *literal =
        arguments->count == 1 ? parse_expression(parser, arguments->items[0]) : NULL;

    parser->syntax = syntax;
    if (!literal || !expr_is_string(literal, &pattern)) {
        (void)error_spell(parser->error, source_span(parser, text),
                          "cols takes a pattern in quotes");
        return error_hint(parser->error, "write cols(\"^temp\")");
    }
    return find_candidates(parser, text, &columns) &&
           add_matches(parser, set, &columns,
                       regex_compile(pattern, REGEX_UTF8, literal->at, parser->error));
}

static bool find_end(struct expr_parser *parser, const struct candidates *columns, struct str text,
                     size_t *column)
{
    const struct expr *end = names_column(parser, text) ? reference_to(parser, text, text)
                                                        : parse_expression(parser, text);

    return end && schema_require(&columns->schema, expr_text(end), end->at, column, parser->error);
}

static bool match_range(struct expr_parser *parser, struct str text, struct column_set *set)
{
    size_t dots = find_range_dots(text), first, last;
    struct candidates columns = { 0 };

    if (!find_candidates(parser, text, &columns) ||
        !find_end(parser, &columns, str_trim((struct str){ text.bytes, dots }), &first) ||
        !find_end(parser, &columns, str_trim(str_after(text, dots + 2)), &last))
        return false;
    if (first > last) {
        (void)error_spell(parser->error, source_span(parser, text), "%.*s comes after %.*s",
                          STR_ARG(columns.schema.names[first]),
                          STR_ARG(columns.schema.names[last]));
        return error_hint(parser->error, "a range runs from left to right");
    }
    for (size_t column = first; column <= last; column++)
        if (!set_add(parser, set, &columns, column))
            return false;
    return true;
}

/* A list, or one column, which is all that each's set need be. */
static bool match_listed(struct expr_parser *parser, struct str text, struct column_set *set)
{
    struct candidates columns = { 0 };
    size_t column;

    if (text.len < 2 || text.bytes[0] != '[' || !str_ends_with(text, STR("]")))
        return find_candidates(parser, text, &columns) &&
               find_end(parser, &columns, text, &column) && set_add(parser, set, &columns, column);
    for (struct str rest = { text.bytes + 1, text.len - 2 }; rest.len;) {
        size_t end = find_outer(rest, ',');

        if (++parser->nesting > LIMIT_NESTING)
            return error_spell(parser->error, source_span(parser, text),
                               "a set may be at most %d deep", LIMIT_NESTING);
        if (!column_set_match(parser, str_trim((struct str){ rest.bytes, end }), set))
            return false;
        parser->nesting--;
        rest = str_after(rest, min_size(end + 1, rest.len));
    }
    return true;
}

static bool match(struct expr_parser *parser, struct str text, struct column_set *set)
{
    struct macro_list arguments;

    if (is_call_of(text, "cols", &arguments))
        return match_regex(parser, text, &arguments, set);
    if (names_column(parser, text))
        return match_listed(parser, text, set);
    if (find_range_dots(text) < text.len)
        return match_range(parser, text, set);
    return is_glob(text) ? match_glob(parser, text, set) : match_listed(parser, text, set);
}

static void leave_out_keys(const struct expr_parser *parser, struct column_set *set)
{
    size_t count = 0;

    for (size_t i = 0; i < set->count; i++)
        if (!name_index_get(&parser->outer_columns.exact, set->members[i].name))
            set->members[count++] = set->members[i];
    set->count = count;
}

bool column_set_match(struct expr_parser *parser, struct str text, struct column_set *set)
{
    const struct schema *outer = parser->list->outer;
    struct column_set found = { 0 };

    parser->list->outer = NULL; /* the columns are those of the rows, not of the groups */

    bool ok = match(parser, text, &found);

    parser->list->outer = outer;
    if (!ok)
        return false;
    if (outer && str_is(text, "*"))
        leave_out_keys(parser, &found);
    if (!found.count) {
        (void)error_spell(parser->error, source_span(parser, text), "no column matches %.*s",
                          STR_ARG(text));
        return error_hint(parser->error, "describe lists them; patterns are case-sensitive");
    }
    for (size_t i = 0; i < found.count; i++)
        if (!set_append(parser, set, found.members[i]))
            return false;
    return true;
}

/* What a name stands for: a field of lines, a column, a key, or something inside one. */
#include "base/limits.h"
#include "expr/parse.h"

/* Steps, and the name that they spell: user.tags[0]. */
struct trail {
    struct json_step *steps;
    size_t *starts; /* of each step, in name */
    size_t count;
    struct str name;
};

static bool trail_add(struct expr_parser *parser, struct trail *trail, struct json_step step)
{
    struct arena *arena = parser->arena;
    size_t start = trail->name.len;

    if (trail->count == LIMIT_NESTING)
        return error_spell(parser->error, source_span(parser, parser->lexer.token),
                           "a path may have at most %d steps", LIMIT_NESTING);
    trail->steps = arena_grow(arena, trail->steps, trail->count, sizeof *trail->steps);
    trail->starts = arena_grow(arena, trail->starts, trail->count, sizeof *trail->starts);
    if (step.key.bytes)
        trail->name = arena_printf(arena, "%.*s%s%.*s", STR_ARG(trail->name),
                                   trail->count ? "." : "", STR_ARG(step.key));
    else
        trail->name =
            arena_printf(arena, "%.*s[%lld]", STR_ARG(trail->name), (long long)step.index);
    if (!trail->steps || !trail->starts || !trail->name.bytes)
        return error_memory(parser->error);
    trail->steps[trail->count] = step;
    trail->starts[trail->count++] = start;
    return true;
}

static bool trail_add_key(struct expr_parser *parser, struct trail *trail, struct str key)
{
    return key.bytes ? trail_add(parser, trail, (struct json_step){ key, JSON_NO_INDEX })
                     : error_memory(parser->error);
}

/* Add the token as a key, and move past it. */
static bool trail_take_key(struct expr_parser *parser, struct trail *trail, struct lexer *lexer)
{
    struct str key = lexer->kind == TOKEN_NAME ? arena_str(parser->arena, lexer->token)
                                               : token_unquote(parser->arena, lexer->token);

    lexer_advance(lexer);
    return trail_add_key(parser, trail, key);
}

/* After an opening bracket: whether a string or a whole number is all that it holds. */
static bool holds_constant(struct lexer lexer)
{
    bool negative = lexer_take(&lexer, "-");
    bool constant = lexer.kind == TOKEN_NUMBER ? number_read(lexer.token).kind == NUMBER_INT
                                               : lexer.kind == TOKEN_STRING && !negative;

    lexer_advance(&lexer);
    return constant && lexer_at(&lexer, "]");
}

static bool trail_take_bracketed(struct expr_parser *parser, struct trail *trail,
                                 struct lexer *lexer)
{
    if (lexer->kind == TOKEN_STRING)
        return trail_take_key(parser, trail, lexer) && lexer_take(lexer, "]");

    int sign = lexer_take(lexer, "-") ? -1 : 1;
    struct json_step step = { .index = sign * number_read(lexer->token).integer };

    lexer_advance(lexer);
    return trail_add(parser, trail, step) && lexer_take(lexer, "]");
}

static bool trail_extend(struct expr_parser *parser, struct trail *trail)
{
    for (;;) {
        struct lexer ahead = parser->lexer;
        bool ok;

        if (lexer_take(&ahead, ".")) {
            if (ahead.kind != TOKEN_NAME && ahead.kind != TOKEN_QUOTED)
                return true;
            ok = trail_take_key(parser, trail, &ahead);
        } else if (lexer_take(&ahead, "[") && holds_constant(ahead)) {
            ok = trail_take_bracketed(parser, trail, &ahead);
        } else {
            return true;
        }
        if (!ok)
            return false;
        parser->lexer = ahead;
    }
}

static struct str trail_name(const struct trail *trail, size_t steps)
{
    return steps < trail->count ? (struct str){ trail->name.bytes, trail->starts[steps] }
                                : trail->name;
}

/* What the trail leads to inside a value, from one of its steps on. */
static struct expr *descend(struct expr_parser *parser, const struct expr *of,
                            const struct trail *trail, size_t from, size_t to, struct str text)
{
    struct expr *member = expr_apply(parser, &member_function, text, &of, 1);

    if (member)
        member->path = (struct json_path){ trail->steps + from, to - from };
    return member;
}

const struct expr *parse_members(struct expr_parser *parser, const struct expr *of,
                                 const char *start)
{
    struct trail trail = { .name = STR("") };

    if (!trail_extend(parser, &trail))
        return NULL;
    if (!trail.count)
        return of;
    return descend(parser, of, &trail, 0, trail.count, str_between(start, parser->lexer.reached));
}

static const struct schema *visible_schema(const struct expr_parser *parser)
{
    const struct expr_list *list = parser->list;

    return list->outer && !parser->within ? list->outer : &list->scope->schema;
}

static bool is_outer(const struct expr_parser *parser)
{
    return visible_schema(parser) != &parser->list->scope->schema;
}

static bool find_letters(const struct schema *schema, struct str name, size_t *column)
{
    size_t number = 0;

    for (size_t i = 0; i < name.len; i++) {
        if (!is_letter(name.bytes[i]) || i == 3)
            return false;
        number = number * 26 + (size_t)((name.bytes[i] | 0x20) - 'a' + 1);
    }
    *column = number - 1;
    return name.len == 1 || (name.len && name.bytes[0] < 'a' && number <= schema->width);
}

static bool find_column(const struct expr_parser *parser, const struct schema *schema,
                        struct str name, size_t *column)
{
    bool outer = schema != &parser->list->scope->schema;

    if (schema->names)
        return schema_index_find(outer ? &parser->outer_columns : &parser->columns, name, column);
    return schema->shape == SHAPE_LINES && find_letters(schema, name, column);
}

bool index_names(struct expr_parser *parser)
{
    const struct expr_list *list = parser->list;
    const struct schema *schema = &list->scope->schema;
    size_t most_items = min_size(parser->context.source.text.len / 2 + 1, LIMIT_COLUMNS);

    if (!schema_index_make(&parser->columns, parser->arena, schema) ||
        (list->outer && !schema_index_make(&parser->outer_columns, parser->arena, list->outer)))
        return error_memory(parser->error);
    if (!(parser->syntax & EXPR_SEQUENCE))
        return true;
    parser->replacers = ARENA_ZEROS(parser->arena, size_t, max_size(schema->width, 'Z' - 'A' + 1));
    return (parser->replacers &&
            name_index_start(&parser->new_names, parser->arena, most_items, false)) ||
           error_memory(parser->error);
}

void index_last_item(struct expr_parser *parser)
{
    const struct expr_list *list = parser->list;
    struct str name = list->items[list->count - 1].name;
    size_t column;

    if (!(parser->syntax & EXPR_SEQUENCE))
        return;
    if (find_column(parser, &list->scope->schema, name, &column))
        parser->replacers[column] = list->count;
    else
        *name_index_put(&parser->new_names, name) = list->count;
}

/* The last item so far that has this name, or that replaces the column of this name. */
static bool find_earlier(const struct expr_parser *parser, struct str name, size_t *item)
{
    size_t column;

    if (!(parser->syntax & EXPR_SEQUENCE))
        return false;

    size_t number = find_column(parser, &parser->list->scope->schema, name, &column)
                        ? parser->replacers[column]
                        : name_index_get(&parser->new_names, name);

    *item = number - 1;
    return number;
}

bool names_column(const struct expr_parser *parser, struct str text)
{
    const struct schema *schema = visible_schema(parser);
    size_t found;

    return find_earlier(parser, text, &found) ||
           (schema->names && find_column(parser, schema, text, &found));
}

bool names_any_column(const struct expr_parser *parser, struct str word)
{
    const struct schema *rows = &parser->list->scope->schema;
    size_t column;

    if (names_column(parser, word))
        return true;
    /* Lines have a field for any letter, so one in lower case counts only if it surely is there. */
    return find_column(parser, rows, word, &column) &&
           (rows->names || word.bytes[0] < 'a' || column < rows->width);
}

static struct expr *named_leaf(struct expr_parser *parser, const struct function *function,
                               size_t index, struct str name, struct str text)
{
    struct expr *leaf = name.bytes ? expr_new(parser, function, text) : NULL;

    if (!leaf) {
        error_memory(parser->error);
        return NULL;
    }
    leaf->index = index;
    leaf->name = name;
    return leaf;
}

static struct expr *earlier_leaf(struct expr_parser *parser, size_t item, struct str text)
{
    parser->waits |= parser->within != NULL;
    return named_leaf(parser, &earlier_function, item, parser->list->items[item].name, text);
}

static struct expr *column_leaf(struct expr_parser *parser, size_t column, struct str text)
{
    const struct schema *schema = visible_schema(parser);
    struct str name = schema->names ? schema->names[column] : column_letters(parser->arena, column);
    size_t item;

    parser->list->scope->reads_fields |= schema->shape == SHAPE_LINES;
    if (name.bytes && find_earlier(parser, name, &item))
        return earlier_leaf(parser, item, text);
    return named_leaf(parser, &column_function, column, name, text);
}

/* The first steps of a trail: in a record, or else inside the column that `from` of them name. */
static struct expr *follow(struct expr_parser *parser, const struct expr *column,
                           const struct trail *trail, size_t from, size_t to, struct str text)
{
    struct expr *expr = column ? descend(parser, column, trail, from, to, text)
                               : expr_new(parser, &key_function, text);

    if (!expr)
        return NULL;
    expr->name = trail_name(trail, to);
    if (!column)
        expr->path =
            (struct json_path){ trail->steps, to, to > 1 ? expr->name : (struct str){ 0 } };
    return expr;
}

static bool add_key(struct expr_parser *parser, struct expr_key key)
{
    struct expr_scope *scope = parser->list->scope;

    scope->keys = arena_grow(parser->arena, scope->keys, scope->key_count, sizeof *scope->keys);
    if (!key.expr || !scope->keys)
        return error_memory(parser->error);
    scope->keys[scope->key_count++] = key;
    return true;
}

/* Follow all of a trail, where some record must have the keys before its first index. */
static const struct expr *follow_keys(struct expr_parser *parser, const struct expr *column,
                                      const struct trail *trail, size_t from, struct str text)
{
    const struct expr *whole = follow(parser, column, trail, from, trail->count, text);
    size_t keys = from;

    while (keys < trail->count && trail->steps[keys].key.bytes)
        keys++;
    if (!whole || keys == from || is_outer(parser) ||
        (column && column->function == &earlier_function))
        return whole;

    const struct expr *start = follow(parser, column, trail, from, keys, text);

    return add_key(parser, (struct expr_key){ .expr = start, .user = whole }) ? whole : NULL;
}

bool forbid_key(struct expr_parser *parser, struct str name, const struct expr *blamed)
{
    const struct schema *schema = visible_schema(parser);
    struct trail trail = { .name = STR("") };

    if (schema->shape != SHAPE_RECORDS || schema->names)
        return true;
    if (!trail_add_key(parser, &trail, arena_str(parser->arena, name)))
        return false;

    const struct expr *key = follow(parser, NULL, &trail, 0, 1, blamed->text);

    return add_key(parser, (struct expr_key){ .expr = key, .user = blamed, .forbidden = true });
}

void scope_excuse_key(struct expr_scope *scope, const struct expr *reference)
{
    if (reference->function != &key_function && reference->function != &member_function)
        return;
    for (size_t i = scope->key_count; i--;) {
        if (scope->keys[i].user == reference) {
            scope->keys[i].optional = true;
            return;
        }
    }
}

static void reject_name(struct expr_parser *parser, struct str name, struct str text)
{
    const struct schema *schema = visible_schema(parser), *input = &parser->list->scope->schema;
    struct span at = source_span(parser, text);
    struct error *err = parser->error;
    size_t column;

    if (is_outer(parser) && (!input->names || schema_find(input, name, &column))) {
        error_set(err, ERROR_SPELL, at, 0, "%.*s is neither a key nor inside an aggregate",
                  STR_ARG(name));
        error_set_hint(err, "try first(%.*s) or sum(%.*s)", STR_ARG(text), STR_ARG(text));
    } else if (input->names) {
        schema_require(is_outer(parser) ? input : schema, name, at, &column, err);
    } else {
        error_set(err, ERROR_SPELL, at, 0, "these are lines, which have no column named %.*s",
                  STR_ARG(name));
        error_set_hint(err, "their fields are A, B, …; for named columns, use open or header");
    }
}

static const struct expr *resolve(struct expr_parser *parser, const struct trail *trail,
                                  struct str text)
{
    const struct schema *schema = visible_schema(parser);

    /* The longest start that names a column wins. */
    for (size_t steps = trail->count, found; steps; steps--) {
        struct str name = trail_name(trail, steps);
        const struct expr *column;

        if (find_earlier(parser, name, &found))
            column = earlier_leaf(parser, found, text);
        else if (find_column(parser, schema, name, &found))
            column = column_leaf(parser, found, text);
        else
            continue;
        return !column || steps == trail->count ? column
                                                : follow_keys(parser, column, trail, steps, text);
    }
    if (schema->shape == SHAPE_RECORDS && !schema->names && !is_outer(parser))
        return follow_keys(parser, NULL, trail, 0, text);
    reject_name(parser, trail->name, text);
    return NULL;
}

const struct expr *reference_to(struct expr_parser *parser, struct str name, struct str text)
{
    struct trail trail = { .name = STR("") };

    if (!trail_add_key(parser, &trail, arena_str(parser->arena, name)))
        return NULL;
    return resolve(parser, &trail, text);
}

const struct expr *reference_to_member(struct expr_parser *parser, const struct member *member,
                                       struct str text)
{
    const struct lexer lexer = parser->lexer;
    struct trail trail = { .name = STR("") };

    if (visible_schema(parser)->shape == SHAPE_LINES)
        return column_leaf(parser, member->column, text);
    parser->lexer = lexer_start(member->parent);
    if (member->parent.len &&
        !(trail_take_key(parser, &trail, &parser->lexer) && trail_extend(parser, &trail)))
        return NULL;
    parser->lexer = lexer;
    return trail_add_key(parser, &trail, member->name) ? resolve(parser, &trail, text) : NULL;
}

static const struct expr *parse_position(struct expr_parser *parser)
{
    const struct schema *schema = visible_schema(parser);
    struct str text = parser->lexer.token;
    struct span at = source_span(parser, text);
    double position = number_real(number_read(str_after(text, 1)));
    size_t width = schema->shape == SHAPE_LINES ? LIMIT_COLUMNS : schema->width;

    lexer_advance(&parser->lexer);
    if (position >= 1 && position <= (double)width)
        return column_leaf(parser, (size_t)position - 1, text);
    if (position < 1) {
        error_set(parser->error, ERROR_SPELL, at, 0, "columns count from $1");
        error_set_hint(parser->error, "the whole row is _");
    } else if (is_outer(parser)) {
        reject_name(parser, text, text);
    } else if (width) {
        error_set(parser->error, ERROR_SPELL, at, 0, "there is no column %.*s: the last is $%zu",
                  STR_ARG(text), width);
    } else {
        error_set(parser->error, ERROR_SPELL, at, 0, "records have keys, not positions");
        error_set_hint(parser->error, "name a key, or write _[0] for the first element of a list");
    }
    return NULL;
}

static bool trail_take_pointer(struct expr_parser *parser, struct trail *trail)
{
    struct json_path path;

    if (!json_path_of_pointer(&path, parser->arena, parser->lexer.token))
        return error_memory(parser->error);
    for (size_t i = 0; i < path.count; i++)
        if (!trail_add(parser, trail, path.steps[i]))
            return false;
    lexer_advance(&parser->lexer);
    return true;
}

const struct expr *parse_reference(struct expr_parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    struct trail trail = { .name = STR("") };
    const char *start = lexer->token.bytes;

    if (lexer->kind == TOKEN_POSITION)
        return parse_position(parser);
    if (lexer_at(lexer, "_") && !names_column(parser, lexer->token)) {
        struct expr *row = expr_new(parser, &row_function, lexer->token);

        if (row)
            row->schema = visible_schema(parser);
        parser->waits |= parser->list->count > 0;
        lexer_advance(lexer);
        return row;
    }
    if (lexer->kind == TOKEN_POINTER ? !trail_take_pointer(parser, &trail)
                                     : !trail_take_key(parser, &trail, lexer))
        return NULL;
    if (!trail_extend(parser, &trail))
        return NULL;
    return resolve(parser, &trail, str_between(start, lexer->reached));
}

const struct expr *expr_whole_row(struct expr_scope *scope)
{
    struct expr *row = ARENA_NEW(scope->arena, struct expr);

    if (row)
        *row =
            (struct expr){ .function = &row_function, .text = STR("_"), .schema = &scope->schema };
    return row;
}

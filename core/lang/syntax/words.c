/* Splitting the source into words, by the shell's rules of quoting. */
#include "lang/syntax/internal.h"

/* Past blanks, comments and escaped newlines; and past other newlines too, if asked. */
static size_t skip_blanks(const struct parser *parser, size_t at, bool newlines)
{
    struct str source = parser->source;

    while (at < source.len) {
        struct str rest = str_after(source, at);

        if (str_starts_with(rest, STR("\\\n")))
            at += 2;
        else if (parser->cell && rest.bytes[0] == '#' && !str_starts_with(rest, STR("#_")))
            at = line_end(source, at);
        else if (is_space(rest.bytes[0]) && (newlines || rest.bytes[0] != '\n'))
            at++;
        else
            break;
    }
    return at;
}

bool parser_find_word(struct parser *parser)
{
    struct str source = parser->source;
    bool expecting = parser->depth || str_is(parser->word.text, "|");
    size_t at = skip_blanks(parser, parser->next, false), further = skip_blanks(parser, at, true);

    if (further < source.len && (expecting || source.bytes[further] == '|'))
        at = further;
    parser->next = at;
    return at < source.len && source.bytes[at] != '\n';
}

bool parser_bar_at(const struct parser *parser, size_t at)
{
    struct str rest = str_after(parser->source, at);

    return str_starts_with(rest, STR("|")) &&
           (parser->cell || rest.len == 1 || is_space(rest.bytes[1]));
}

static bool opens_list(struct str word)
{
    const char *bracket = memrchr(word.bytes, '[', word.len);

    return bracket && bracket > word.bytes && strchr("iek", bracket[-1]) &&
           !memchr(bracket, ']', word.len - (size_t)(bracket - word.bytes));
}

/* Within a word | is text, as in r/a|b/ and F:|; but not before a verb, as in `take 5|count`. */
static bool bar_ends_word(const struct parser *parser, size_t word, size_t at)
{
    struct str source = parser->source;

    if (source.bytes[at] != '|' || !parser->cell || !parser->ops || parser->in_list ||
        source.bytes[at - 1] == ':' ||
        opens_list(str_between(source.bytes + word, source.bytes + at)))
        return false;

    size_t start = skip_blanks(parser, at + 1, false), end = start;

    while (end < source.len && !is_space(source.bytes[end]) && !strchr("|]", source.bytes[end]))
        end++;
    return op_find_verb(parser->ops, (struct str){ source.bytes + start, end - start });
}

struct span parser_span(const struct parser *parser, size_t start, size_t end)
{
    return parser->within.end ? parser->within : (struct span){ (uint32_t)start, (uint32_t)end };
}

/* Where `text` is NULL, this only measures the word. */
struct unquoting {
    char *text;
    uint32_t *offsets;
    size_t len;
    char open_quote;
};

static size_t unquote(const struct parser *parser, size_t at, size_t end, struct unquoting *word)
{
    struct str source = { parser->source.bytes, end };

    for (size_t start = at; at < source.len; at++) {
        char c = source.bytes[at], quote = word->open_quote;
        size_t from = at;

        if (!quote && (is_space(c) || (at > start && bar_ends_word(parser, start, at))))
            break;
        if (quote ? c == quote : c == '\'' || c == '"') {
            word->open_quote = (char)(quote ? 0 : c);
            continue;
        }
        if (c == '\\' && quote != '\'' && at + 1 < source.len &&
            (!quote || strchr("\"\\$`\n", source.bytes[at + 1]))) {
            c = source.bytes[++at];
            if (c == '\n')
                continue;
        }
        if (word->text) {
            word->text[word->len] = c;
            word->offsets[word->len] = (uint32_t)from;
        }
        word->len++;
    }
    return at;
}

static bool make_room(struct parser *parser, struct unquoting *word, size_t len)
{
    *word = (struct unquoting){ parser_alloc(parser, len + 1, 1),
                                parser_alloc(parser, len + 1, sizeof(uint32_t)) };
    return word->text && word->offsets;
}

static bool make_current(struct parser *parser, struct unquoting *word, size_t start, size_t end)
{
    uint32_t *blamed = word->offsets;

    word->offsets[word->len] = (uint32_t)end;
    if (parser->within.end) {
        blamed = parser_alloc(parser, word->len + 1, sizeof *blamed);
        if (!blamed)
            return false;
    }
    for (size_t i = 0; parser->within.end && i <= word->len; i++)
        blamed[i] = i ? parser->within.end : parser->within.start;
    parser->word =
        (struct word){ { word->text, word->len }, parser_span(parser, start, end), blamed };
    parser->places = word->offsets;
    parser->word_start = start;
    parser->used = 0;
    parser->next = end;
    return true;
}

bool parser_advance(struct parser *parser)
{
    struct unquoting word = { 0 };

    if (!parser_find_word(parser)) {
        parser->word =
            (struct word){ .at = parser_span(parser, parser->reached, parser->reached + 1) };
        parser->used = 0;
        return true;
    }

    size_t start = parser->next, end = unquote(parser, start, parser->source.len, &word);

    if (word.open_quote) {
        parser->unfinished = true;
        return error_spell(parser->error,
                           parser_span(parser, start, line_end(parser->source, start)),
                           "this %c is never closed", word.open_quote);
    }
    if (!make_room(parser, &word, word.len))
        return false;
    unquote(parser, start, parser->source.len, &word);
    return make_current(parser, &word, start, end);
}

struct str parser_next_word(const struct parser *parser)
{
    struct error ignored;
    struct parser ahead = *parser;

    ahead.error = &ignored;
    return parser_advance(&ahead) ? parser_rest(&ahead) : STR("");
}

bool parser_adopt(struct parser *parser, size_t start, size_t end)
{
    struct unquoting word;

    if (!make_room(parser, &word, end - start))
        return false;
    for (; word.len < end - start; word.len++) {
        word.text[word.len] = parser->source.bytes[start + word.len];
        word.offsets[word.len] = (uint32_t)(start + word.len);
    }
    return make_current(parser, &word, start, end);
}

struct str parser_rest(const struct parser *parser)
{
    return parser->word.text.bytes ? str_after(parser->word.text, parser->used) : STR("");
}

size_t parser_offset(const struct parser *parser)
{
    if (!parser->word.text.bytes)
        return parser->next;
    return parser->used ? parser->places[parser->used] : parser->word_start;
}

char parser_open_quote(const struct parser *parser)
{
    struct unquoting before = { 0 };

    if (parser->used && parser_rest(parser).len)
        unquote(parser, parser->word_start, parser_offset(parser), &before);
    return before.open_quote;
}

bool parser_at_bar(const struct parser *parser)
{
    if (!parser->used && str_is(parser_rest(parser), "|"))
        return true;
    return parser->cell && parser_rest(parser).len &&
           parser_bar_at(parser, parser_offset(parser)) && !parser_open_quote(parser);
}

void parser_skip(struct parser *parser, size_t count)
{
    parser->used += count;
    parser->reached = parser_rest(parser).len ? parser_offset(parser) : parser->next;
}

bool parser_take(struct parser *parser, const char *prefix)
{
    if (!str_starts_with(parser_rest(parser), str_of(prefix)))
        return false;
    parser_skip(parser, strlen(prefix));
    return true;
}

struct span parser_here(const struct parser *parser)
{
    if (!parser->used || !parser_rest(parser).len)
        return parser->word.at;
    return word_span(&parser->word, parser->used, parser->word.text.len);
}

bool parser_expected(struct parser *parser, const char *what)
{
    return error_spell(parser->error, parser_here(parser), "expected %s", what);
}

void *parser_alloc(struct parser *parser, size_t count, size_t size)
{
    void *memory = arena_zalloc(parser->arena, count, size);

    if (!memory)
        error_memory(parser->error);
    return memory;
}

bool parser_mark(struct parser *parser, struct mark mark)
{
    struct token_marks *token_marks = parser->token_marks;
    struct mark *marks;

    if (!token_marks)
        return true;
    marks = arena_grow(parser->arena, token_marks->marks, token_marks->count, sizeof *marks);
    if (!marks)
        return error_memory(parser->error);
    token_marks->marks = marks;
    marks[token_marks->count++] = mark;
    return true;
}

static void quote_unless_plain(struct buf *out, struct str word, const char *also_plain)
{
    bool plain = word.len;

    for (size_t i = 0; plain && i < word.len; i++)
        plain = is_word_byte(word.bytes[i]) || (word.bytes[i] && strchr(also_plain, word.bytes[i]));
    if (plain) {
        buf_add_str(out, word);
        return;
    }
    buf_add_byte(out, '\'');
    for (size_t i = 0; i < word.len; i++)
        buf_add_str(out, word.bytes[i] == '\'' ? STR("'\\''") : (struct str){ word.bytes + i, 1 });
    buf_add_byte(out, '\'');
}

void word_quote(struct buf *out, struct str word)
{
    quote_unless_plain(out, word, "-+=.,/:@%^");
}

void words_join(struct buf *out, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i)
            buf_add_byte(out, ' ');
        quote_unless_plain(out, str_of(words[i]), words[i][0] == '#' ? "" : "-+=.,/:@%^[]~|#");
    }
}

#include "format/json/scan.h"

#include "format/json/member_table.h"

#include "base/limits.h"

/*
 * Between two tokens the lexer has left nothing, or one string, number or word. So the grammar is a
 * matter of which token comes next, and of whether the gap before it is empty.
 */
struct walk {
    const char *text;
    const uint32_t *tokens; /* the last is a newline, which no list or map can pass */
    uint32_t *mates;
    size_t next;   /* token */
    uint32_t from; /* the start of the gap before it */
};

static inline char next_token(const struct walk *walk)
{
    return walk->text[walk->tokens[walk->next]];
}

static inline bool gap_is_empty(const struct walk *walk)
{
    return walk->tokens[walk->next] == walk->from;
}

static inline void advance(struct walk *walk)
{
    walk->from = walk->tokens[walk->next++] + 1;
}

/* Pass the list or map that the next token opens. Gives what is wrong with it, or NULL. */
static ALWAYS_INLINE const char *walk_container(struct walk *walk)
{
    uint32_t open[LIMIT_NESTING];
    size_t depth = 0;
    char token;

opener:
    token = next_token(walk);
    if (UNLIKELY(token != '{' && token != '['))
        return "expected a value";
    if (UNLIKELY(depth == LIMIT_NESTING))
        return "brackets nest past the limit of 512";
    open[depth++] = (uint32_t)walk->next;
    advance(walk);
    if (UNLIKELY(walk->text[walk->from] == token + 2)) /* ASCII has each closer two further on */
        goto closer;
    if (token == '[')
        goto element;
member:
    if (UNLIKELY(walk->text[walk->from] != '"'))
        return "expected a key in double quotes";
    if (UNLIKELY(next_token(walk) != ':'))
        return "expected : after a key";
    walk->mates[walk->next] = (uint32_t)walk->next + 1;
    advance(walk);
    if (gap_is_empty(walk))
        goto opener;
after_member:
    token = next_token(walk);
    if (token == ',') {
        advance(walk);
        goto member;
    }
    if (UNLIKELY(token != '}'))
        return "expected , or }";
    goto closer;
element:
    if (gap_is_empty(walk))
        goto opener;
after_element:
    token = next_token(walk);
    if (token == ',') {
        advance(walk);
        goto element;
    }
    if (UNLIKELY(token != ']'))
        return "expected , or ]";
closer:
    depth--;
    walk->mates[open[depth]] = (uint32_t)walk->next;
    walk->mates[walk->next] = open[depth];
    advance(walk);
    if (!depth)
        return NULL;
    token = walk->text[walk->tokens[open[depth - 1]]];
    if (UNLIKELY(!gap_is_empty(walk)))
        return token == '{' ? "expected , or }" : "expected , or ]";
    if (token == '{')
        goto after_member;
    goto after_element;
}

enum between { AT_RECORD, AT_END, AT_PROBLEM };

/* Pass what stands between records: newlines, and the punctuation of an array at the top. */
static inline enum between walk_between(struct json_scan *scan, struct walk *walk, size_t last)
{
    for (; gap_is_empty(walk); advance(walk)) {
        char token = next_token(walk);

        if (walk->next == last)
            return AT_END;
        if (scan->in_array && token == ',') {
            advance(walk);
            return AT_RECORD;
        }
        if (scan->in_array && token != ']')
            return AT_PROBLEM;
        if (scan->in_array) {
            scan->in_array = false;
        } else if (token == '[' && scan->unwrap) {
            scan->in_array = true;
            if (walk->text[walk->from + 1] != ']') {
                advance(walk);
                return AT_RECORD;
            }
        } else if (token != '\n') {
            return AT_RECORD;
        }
    }
    return scan->in_array ? AT_PROBLEM : AT_RECORD;
}

static bool cut_rows(const struct column_reader *reader, uint32_t field, const uint32_t *selection,
                     size_t count, struct value *out, UNUSED struct arena *arena)
{
    const struct json_index *index = (const struct json_index *)reader;

    for (size_t i = 0; i < count; i++)
        out[i] = field && field != WHOLE_ROW ? value_missing()
                                             : index->rows[selection ? selection[i] : i];
    return true;
}

/* Walk the tokens, the last of which stands in for all from the lexer's problem on. */
static void walk_records(struct json_scan *scan, struct walk walk, size_t last, struct value *rows,
                         uint32_t *closers)
{
    struct json_index *index = scan->index;
    size_t sound = index->lexed.problem ? index->lexed.problem_at : SIZE_MAX;
    size_t count = 0, spelled = 0, ended = 0, start;
    const char *problem = NULL;

    for (;;) {
        enum between place = walk_between(scan, &walk, last);
        bool atom = !gap_is_empty(&walk);

        start = walk.from;
        if (place != AT_RECORD) {
            problem = place == AT_PROBLEM ? JSON_OPEN_ARRAY : NULL;
            break;
        }
        if (atom)
            walk.from = walk.tokens[walk.next];
        else if ((problem = walk_container(&walk)))
            break;
        if (scan->lines && walk.text[walk.from] != '\n')
            problem = "expected the end of the line";
        if (problem || walk.from + atom > sound)
            break;
        closers[count] = atom ? 0 : (uint32_t)walk.next - 1;
        rows[count++] = value_cell((struct str){ walk.text + start, walk.from - start });
        spelled += walk.from - start + 1;
        ended += walk.text[walk.from] == '\n';
    }
    index->count = count;
    scan->bad_start = start;
    scan->bad_at = max_size(start + 1, walk.from) - 1;
    scan->problem = problem;
    if (index->lexed.problem && walk.next == last) {
        scan->problem = index->lexed.problem;
        scan->bad_at = sound;
    }
    scan->verbatim = !scan->problem && spelled == index->text.len && ended == count &&
                     (scan->lines || !scan->kept);
}

static bool index_text(struct json_scan *scan, struct str text)
{
    struct json_index *index = scan->index;
    struct json_lexed *lexed = &index->lexed;
    size_t words = bitmap_words(text.len);

    index->text = text;
    if (!json_lex(lexed, scan->arena, scan->simd, text))
        return false;
    if (lexed->spaced)
        return true;
    if (lexed->problem) {
        words = lexed->problem_at / 64 + 1;
        lexed->tokens[words - 1] &= (1ULL << lexed->problem_at % 64) - 1;
    }

    uint32_t *tokens = ARENA_ARRAY(scan->arena, uint32_t, words * 64 + 65);

    if (!tokens)
        return false;

    size_t count = scan->simd->offsets(lexed->tokens, words, tokens);

    if (lexed->problem)
        tokens[count++] = (uint32_t)text.len - 1;
    arena_trim(scan->arena, tokens + count);

    uint32_t *mates = ARENA_ARRAY(scan->arena, uint32_t, count);
    uint32_t *closers = ARENA_ARRAY(scan->arena, uint32_t, count);
    struct value *rows = ARENA_ARRAY(scan->arena, struct value, count);

    if (!mates || !closers || !rows)
        return false;
    index->tokens = tokens;
    index->mates = mates;
    index->rows = rows;
    index->closers = closers;
    walk_records(scan, (struct walk){ text.bytes, tokens, mates }, count - 1, rows, closers);
    arena_trim(scan->arena, rows + index->count);
    index->members = NULL;
    if (count / WIDE_MAP_TOKENS <= index->count)
        return true;
    index->members = member_table_new(scan->arena, count);
    return index->members;
}

bool json_scan(struct json_scan *scan, struct str text)
{
    bool in_array = scan->in_array;

    scan->kept = NULL;
    scan->word = scan->passed = 0;
    if (!(scan->index = ARENA_NEW(scan->arena, struct json_index)))
        return false;
    scan->index->reader.read = cut_rows;

    /* Most records are lines with no space, and are indexed where they lie. */
    if (str_ends_with(text, STR("\n")) && !in_array && !(scan->unwrap && text.bytes[0] == '[')) {
        struct arena_mark mark = arena_mark(scan->arena);

        if (!index_text(scan, text))
            return false;
        if (!scan->index->lexed.spaced && !scan->problem)
            return true;
        arena_rewind(scan->arena, mark);
        scan->in_array = in_array;
    }
    text = json_squeeze(scan->arena, scan->simd, text, scan->lines, &scan->kept);
    return text.bytes && index_text(scan, text);
}

size_t json_source_offset(struct json_scan *scan, size_t offset)
{
    if (!scan->kept)
        return offset;
    for (;; scan->word++) {
        uint64_t bits = scan->kept[scan->word];
        size_t count = (size_t)__builtin_popcountll(bits);

        if (scan->passed + count > offset) {
            for (size_t i = scan->passed; i < offset; i++)
                bits &= bits - 1;
            return scan->word * 64 + bits_first(bits);
        }
        scan->passed += count;
    }
}

void json_set_rows(struct batch *batch, const struct json_scan *scan)
{
    batch_set_rows(batch, scan->index->rows, scan->index->count);
    batch->fields = (struct column){ .reader = &scan->index->reader };
    if (scan->verbatim)
        batch->text = scan->index->text;
}

const struct json_index *json_index_of(const struct batch *batch)
{
    const struct column_reader *reader = batch->columns ? NULL : batch->fields.reader;

    return reader && reader->read == cut_rows ? (const struct json_index *)reader : NULL;
}

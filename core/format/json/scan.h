/*
 * The JSON scanner. It validates all of some text and converts none of it: bitmaps settle strings,
 * numbers and words, and a walk over the punctuation alone settles the grammar. What is left is an
 * index, from which fields are cut when a stage asks. Bytes beyond ASCII pass undecoded.
 */
#pragma once

#include "base/simd/lanes.h"
#include "batch/batch.h"
#include "format/bits.h"

/* Lexing */

/* As json_pass_escapes; and give the bytes from each opening quote up to but without its mate. */
static inline uint64_t json_strings(struct json_quoting *state, uint64_t *quotes,
                                    uint64_t *backslashes)
{
    json_pass_escapes(state, quotes, backslashes);

    uint64_t inside = bits_prefix_xor(*quotes) ^ state->inside;

    state->inside = -(inside >> 63);
    return inside;
}

static inline lanes json_needs_escape(lanes bytes)
{
    return lanes_within(bytes, 0, ' ' - 1) | lanes_equal(bytes, '"') | lanes_equal(bytes, '\\');
}

static inline lanes is_quote_or_backslash(lanes bytes)
{
    return lanes_equal(bytes, '"') | lanes_equal(bytes, '\\');
}

/* Past the string whose opening quote is at p. Sets *escaped if it holds a backslash. */
static inline const char *json_skip_string(const char *p, const char *end, bool *escaped)
{
    for (p++; p < end; p += 2) {
        p += span_until(str_between(p, end), is_quote_or_backslash);
        if (LIKELY(p < end && *p == '"'))
            return p + 1;
        *escaped = true;
    }
    return end;
}

struct json_lexed {
    uint64_t *tokens;  /* a bitmap of {}[]:, and newlines, outside strings */
    uint64_t *escapes; /* a bitmap of their backslashes; NULL if there are none */
    bool spaced;       /* lexing stopped, as there is space between tokens */
    bool dotted_keys;  /* see struct json_strip */
    bool escaped_keys;
    const char *problem; /* with the first string, number or word that is wrong; or NULL */
    size_t problem_at;
};

/* Text must end in a newline. */
bool json_lex(struct json_lexed *lexed, struct arena *arena, const struct simd *simd,
              struct str text);

/*
 * Copy text without the space between tokens, and with a newline at its end. *kept is a bitmap of
 * the bytes that stayed. NULL bytes where memory runs out.
 */
struct str json_squeeze(struct arena *arena, const struct simd *simd, struct str text,
                        bool keep_lines, const uint64_t **kept);

/* In padded text. */
static inline bool json_is_escape(const char *backslash)
{
    static const bool single[256] = {
        ['"'] = 1, ['\\'] = 1, ['/'] = 1, ['b'] = 1, ['f'] = 1, ['n'] = 1, ['r'] = 1, ['t'] = 1
    };
    lanes bytes = lanes_load(backslash + 2);
    lanes hex = lanes_within(bytes, '0', '9') | lanes_within(bytes | 0x20, 'a', 'f');

    return single[(unsigned char)backslash[1]] | ((backslash[1] == 'u') & (lanes_first(~hex) >= 4));
}

/* Scanning */

/* As a column reader it has one field, the row: JSON text holds no tab. */
struct json_index {
    struct column_reader reader;
    struct str text;
    struct json_lexed lexed;
    const uint32_t *tokens; /* offsets */
    const uint32_t *mates;  /* of each bracket; of a colon, the next token */
    const struct value *rows;
    const uint32_t *closers; /* each row's last token if it is a list or a map, else 0 */
    size_t count;
    struct member_table *members; /* NULL unless the rows are wide */
};

#define JSON_OPEN_ARRAY "the array is not closed: expected , or ]"

struct json_scan {
    struct arena *arena;
    const struct simd *simd;
    bool lines;    /* a record is a line; else records are any row of values */
    bool unwrap;   /* an array at the top gives its elements */
    bool in_array; /* the text starts after such an element; then, whether it ends so */

    struct json_index *index; /* of the records before the first that is bad */
    bool verbatim;            /* the index's text is its rows, one to a line */
    const char *problem;      /* or NULL */
    size_t bad_start, bad_at; /* offsets in the index's text: of that record, and of its problem */

    const uint64_t *kept; /* as json_squeeze gave it, or NULL */
    size_t word, passed;  /* how far json_source_offset has come */
};

/* False only where memory runs out. */
bool json_scan(struct json_scan *scan, struct str text);

/* Where an offset in the index's text was in the text as given. Ask in rising order. */
size_t json_source_offset(struct json_scan *scan, size_t offset);

/* Give a batch the rows of a scan, with their index. */
void json_set_rows(struct batch *batch, const struct json_scan *scan);

/* The index of a batch's rows, which are batch->fields.selection of it; or NULL. */
const struct json_index *json_index_of(const struct batch *batch);

/* Slices of valid JSON */

/* What a value's text says of its kind. */
static inline enum value_kind json_kind(char first)
{
    static const uint8_t kinds[256] = {
        ['"'] = VALUE_STRING, ['{'] = VALUE_MAP,  ['['] = VALUE_LIST,
        ['t'] = VALUE_BOOL,   ['f'] = VALUE_BOOL, ['n'] = VALUE_NIL,
    };
    uint8_t kind = kinds[(unsigned char)first];

    return kind ? kind : VALUE_NUMERAL;
}

/* The value of some text, but that a string's escapes are still to be decoded. */
static inline struct value json_slice(struct str text)
{
    enum value_kind kind = json_kind(text.bytes[0]);
    size_t quotes = kind == VALUE_STRING;

    return value_of_text(
        kind, (struct str){ text.bytes + quotes, kind == VALUE_NIL ? 0 : text.len - 2 * quotes });
}

bool json_unescape(struct arena *arena, struct value *string);

/* The value of some of an index's text. */
static inline bool json_indexed_value(const struct json_index *index, struct str spelled,
                                      struct arena *arena, struct value *value)
{
    size_t from = (size_t)(spelled.bytes - index->text.bytes);

    *value = json_slice(spelled);
    return !index->lexed.escapes || value->kind != VALUE_STRING ||
           !bitmap_has_any(index->lexed.escapes, from, from + spelled.len) ||
           json_unescape(arena, value);
}

/* The members of a record as they are spelled, which its index gives far quicker than a walk. */
struct json_members {
    const struct json_index *index;
    size_t token, closer; /* the token is before the next key */
};

/* False where the row must be walked: it has no index or is no map, or a spelling may mislead. */
static inline bool json_members_of(struct json_members *members, const struct json_index *index,
                                   const struct batch *batch, size_t row)
{
    size_t picked = batch->fields.selection ? batch->fields.selection[row] : row;

    if (!index || index->lexed.escaped_keys || index->rows[picked].bytes[0] != '{' ||
        index->rows[picked].flags & VALUE_EDN_TWIN)
        return false;

    size_t closer = index->closers[picked], opener = index->mates[closer];

    *members = (struct json_members){ index, opener + 1 == closer ? closer : opener, closer };
    return true;
}

static inline bool json_next_member(struct json_members *members, struct str *key,
                                    struct str *value)
{
    const uint32_t *tokens = members->index->tokens;
    const char *text = members->index->text.bytes;
    size_t colon = members->token + 1, after = colon + 1;

    if (members->token == members->closer)
        return false;
    if (tokens[after] == tokens[colon] + 1)
        after = members->index->mates[after] + 1;
    *key = str_between(text + tokens[colon - 1] + 2, text + tokens[colon] - 1);
    *value = str_between(text + tokens[colon] + 1, text + tokens[after]);
    members->token = after;
    return true;
}

#include "format/json_scan.h"

#include <ctype.h>

#define TOKENS "{}[]:,\n"
#define BLANKS " \t\r"

/* The first byte past each run of `runs` that holds one of `seeds`: the carry of a sum finds it. */
static inline uint64_t past_runs(uint64_t runs, uint64_t seeds, uint64_t *carry)
{
    uint64_t sum = runs + (seeds & runs) + *carry;

    *carry = (runs & ~sum) >> 63 | (runs & seeds) >> 63;
    return sum & ~runs;
}

size_t json_number_length(struct str text)
{
    const char *p = text.bytes, *end = p + text.len, *digits;

    p += p < end && *p == '-';
    for (digits = p; p < end && is_digit(*p);)
        p++;
    if (p == digits || (*digits == '0' && p > digits + 1))
        return 0;
    if (end - p > 1 && *p == '.' && is_digit(p[1]))
        for (p++; p < end && is_digit(*p);)
            p++;
    if (end - p > 1 && (*p | 0x20) == 'e') {
        digits = p + 1 + (p[1] == '+' || p[1] == '-');
        while (digits < end && is_digit(*digits))
            p = ++digits;
    }
    return (size_t)(p - text.bytes);
}

struct lexer {
    struct json_lexed *out;
    struct str text;
    struct byte_set token_set, blank_set, control_set, digit_set;
    struct json_quoting quoting;
    struct {
        uint64_t atom, bare, minus, dot, digit, zero, fraction, dotted, dotted_end;
    } carry;
    uint64_t dotted_keys;
    size_t checked; /* the end of the last word that was looked at byte by byte */
    uint64_t *escapes;
};

struct classes {
    uint64_t quotes[STRIP_WORDS], backslashes[STRIP_WORDS], blanks[STRIP_WORDS];
    uint64_t controls[STRIP_WORDS], digits[STRIP_WORDS], zeros[STRIP_WORDS];
    uint64_t minuses[STRIP_WORDS], dots[STRIP_WORDS], colons[STRIP_WORDS];
    uint64_t suspects[STRIP_WORDS]; /* in or just past bare words that are not plain decimals */
};

static void complain(struct lexer *lexer, size_t at, const char *problem)
{
    if (!lexer->out->problem || at < lexer->out->problem_at) {
        lexer->out->problem = problem;
        lexer->out->problem_at = at;
    }
}

static void classify(const struct lexer *lexer, const struct simd *simd, size_t word,
                     struct classes *c)
{
    struct str strip = strip_at(lexer->text, word);

    simd->match(strip, '"', '"', c->quotes);
    simd->match(strip, '\\', '\\', c->backslashes);
    simd->match(strip, '0', '0', c->zeros);
    simd->match(strip, '-', '-', c->minuses);
    simd->match(strip, '.', '.', c->dots);
    simd->match(strip, ':', ':', c->colons);
    simd->match_set(strip, &lexer->token_set, lexer->out->tokens + word);
    simd->match_set(strip, &lexer->blank_set, c->blanks);
    simd->match_set(strip, &lexer->control_set, c->controls);
    simd->match_set(strip, &lexer->digit_set, c->digits);
}

/* Plain decimals, such as -12.5, are proved by their neighbours alone. All else is suspect. */
static inline uint64_t suspect_words(struct lexer *lexer, const struct classes *c, size_t i,
                                     uint64_t bare)
{
    uint64_t digits = c->digits[i] & bare, minus = c->minuses[i] & bare, dot = c->dots[i] & bare;
    uint64_t starts = bare & ~bits_after(bare, &lexer->carry.bare);
    uint64_t signed_ = bits_after(minus, &lexer->carry.minus);
    uint64_t fraction = bits_after(dot, &lexer->carry.dot);
    uint64_t others = bare & ~(digits | minus | dot);

    return (others & ~(others << 1)) | (minus & ~starts) | ((signed_ | fraction) & ~digits) |
           (dot & ~bits_after(digits, &lexer->carry.digit)) |
           (dot & past_runs(digits, fraction, &lexer->carry.fraction)) |
           (digits & bits_after(c->zeros[i] & (starts | signed_), &lexer->carry.zero));
}

static void complain_of_bytes(struct lexer *lexer, size_t word, uint64_t controls, uint64_t joined)
{
    if (joined)
        complain(lexer, word * 64 + bits_first(joined), "two values touch");
    if (controls) {
        size_t at = word * 64 + bits_first(controls);
        bool ended = lexer->text.bytes[at] == '\n' || lexer->text.bytes[at] == '\r';

        complain(lexer, at, ended ? "a string is not closed" : "a string holds a control code");
    }
}

/* Turn classes into tokens, escapes and suspects. Gives whether there are escapes. */
static bool lex_strip(struct lexer *shared, size_t first, size_t words, struct classes *c)
{
    struct lexer local = *shared, *lexer = &local; /* so that the carries stay in registers */
    uint64_t *tokens = lexer->out->tokens + first, *escapes = lexer->escapes + first;
    uint64_t blanks = 0, any_escapes = 0;
    size_t last = (lexer->text.len - 1) / 64 - first;

    for (size_t i = 0; i < words; i++) {
        uint64_t quotes = c->quotes[i], backslashes = c->backslashes[i];
        uint64_t inside = json_strings(&lexer->quoting, &quotes, &backslashes);
        uint64_t present = i == last ? ~0ULL >> (-lexer->text.len & 63) : ~0ULL;
        uint64_t bare = ~(inside | quotes | tokens[i]) & present;
        uint64_t closing = quotes & ~inside;
        uint64_t joined = bits_after(closing | bare, &lexer->carry.atom) &
                          ((quotes & inside) | (bare & ~(bare << 1 | lexer->carry.bare)));
        uint64_t dotted = past_runs(inside, c->dots[i] | tokens[i], &lexer->carry.dotted);

        lexer->dotted_keys |= bits_after(dotted, &lexer->carry.dotted_end) & c->colons[i];
        blanks |= c->blanks[i] & ~inside;
        tokens[i] &= ~inside;
        any_escapes |= escapes[i] = backslashes & inside;
        c->suspects[i] = suspect_words(lexer, c, i, bare);
        if (UNLIKELY((c->controls[i] & inside) | joined))
            complain_of_bytes(shared, first + i, c->controls[i] & inside, joined);
    }
    *shared = local;
    shared->out->spaced = blanks;
    return any_escapes;
}

static bool ends_word(char c)
{
    static const bool ends[256] = {
        ['{'] = 1, ['}'] = 1, ['['] = 1, [']'] = 1, [':'] = 1, [','] = 1, ['"'] = 1, ['\n'] = 1
    };

    return ends[(unsigned char)c];
}

static void check_word(struct lexer *lexer, size_t at)
{
    const char *text = lexer->text.bytes;

    if (at < lexer->checked)
        return;
    while (at && !ends_word(text[at - 1]))
        at--;

    const char *word = text + at;
    size_t len = 4 * (size_t)(!memcmp(word, "true", 4) | !memcmp(word, "null", 4)) +
                 5 * (size_t)!memcmp(word, "false", 5);

    if (!len)
        len = json_number_length(str_after(lexer->text, at));
    if (!len || !ends_word(word[len]))
        complain(lexer, at,
                 is_digit(*word) || *word == '-' ? "a number is misspelled" : "expected a value");
    lexer->checked = len && ends_word(word[len]) ? at + len : SIZE_MAX;
}

bool json_is_escape(const char *backslash)
{
    const unsigned char *p = (const unsigned char *)backslash + 1;

    if (*p == 'u')
        return isxdigit(p[1]) && isxdigit(p[2]) && isxdigit(p[3]) && isxdigit(p[4]);
    return *p && strchr("\"\\/bfnrt", *p);
}

/* Whether the next token after some escape is a colon. */
static bool has_escaped_keys(const struct json_lexed *lexed, struct str text)
{
    uint64_t carry = 0;

    for (size_t i = 0; i < bitmap_words(text.len); i++)
        for (uint64_t ends = past_runs(~lexed->tokens[i], lexed->escapes[i], &carry); ends;
             ends &= ends - 1)
            if (text.bytes[i * 64 + bits_first(ends)] == ':')
                return true;
    return false;
}

bool json_lex(struct json_lexed *lexed, struct arena *arena, const struct simd *simd,
              struct str text)
{
    size_t words = bitmap_words(text.len);
    struct lexer lexer = {
        .out = lexed,
        .text = text,
        .token_set = byte_set_of(STR(TOKENS)),
        .blank_set = byte_set_of(STR(BLANKS)),
        .digit_set = byte_set_of(STR("0123456789")),
        .escapes = ARENA_ARRAY(arena, uint64_t, words),
    };
    struct classes classes;
    uint32_t places[STRIP_BYTES + 64];

    memset(lexer.control_set.rows, 3, sizeof lexer.control_set.rows);
    *lexed = (struct json_lexed){ .tokens = ARENA_ARRAY(arena, uint64_t, words) };
    if (!lexed->tokens || !lexer.escapes)
        return false;
    for (size_t first = 0; first < words; first += STRIP_WORDS) {
        size_t count = min_size(words - first, STRIP_WORDS);

        classify(&lexer, simd, first, &classes);

        bool escaped = lex_strip(&lexer, first, count, &classes);

        if (lexed->spaced)
            return true;
        for (size_t i = 0, n = simd->offsets(classes.suspects, count, places); i < n; i++)
            check_word(&lexer, first * 64 + places[i]);
        if (!escaped)
            continue;
        lexed->escapes = lexer.escapes;
        for (size_t i = 0, n = simd->offsets(lexer.escapes + first, count, places); i < n; i++)
            if (!json_is_escape(text.bytes + first * 64 + places[i]))
                complain(&lexer, first * 64 + places[i], "a string holds an unknown escape");
    }
    lexed->dotted_keys = lexer.dotted_keys;
    lexed->escaped_keys = lexed->escapes && has_escaped_keys(lexed, text);
    return true;
}

/* Where only space parts two values, its last byte stays, as a newline or as a byte that is wrong.
 */
struct str json_squeeze(struct arena *arena, const struct simd *simd, struct str text,
                        bool keep_lines, const uint64_t **kept)
{
    size_t words = bitmap_words(text.len);
    uint64_t *keep = ARENA_ARRAY(arena, uint64_t, words + 1);
    uint64_t *swap = ARENA_ARRAY(arena, uint64_t, words + 1);
    char *out = arena_alloc(arena, text.len + 1);
    struct byte_set blank_set = byte_set_of(keep_lines ? STR(BLANKS) : STR(BLANKS "\n"));
    struct byte_set token_set = byte_set_of(STR(TOKENS));
    struct json_quoting quoting = { 0 };
    uint64_t atom_carry = 0, space_carry = 0;
    struct classes c;

    if (!keep || !swap || !out)
        return (struct str){ 0 };
    for (size_t word = 0; word < words; word++) {
        size_t i = word % STRIP_WORDS;

        if (!i) {
            struct str strip = strip_at(text, word);

            simd->match(strip, '"', '"', c.quotes);
            simd->match(strip, '\\', '\\', c.backslashes);
            simd->match_set(strip, &blank_set, c.blanks);
            simd->match_set(strip, &token_set, c.colons);
        }

        uint64_t inside = json_strings(&quoting, &c.quotes[i], &c.backslashes[i]);
        uint64_t present = word + 1 == words ? ~0ULL >> (-text.len & 63) : ~0ULL;
        uint64_t blanks = c.blanks[i] & ~inside;
        uint64_t atoms = (inside | ~(blanks | c.colons[i])) & present;
        uint64_t parted = atoms & past_runs(blanks, bits_after(atoms, &atom_carry), &space_carry);

        swap[word] = parted >> 1;
        keep[word] = (~blanks & present) | swap[word];
        if (word) {
            swap[word - 1] |= parted << 63;
            keep[word - 1] |= parted << 63;
        }
    }

    size_t len = simd->squeeze(text, keep, swap, keep_lines ? '?' : '\n', out);

    if (!len || out[len - 1] != '\n')
        out[len++] = '\n';
    keep[words] = ~0ULL;
    *kept = keep;
    return (struct str){ out, len };
}

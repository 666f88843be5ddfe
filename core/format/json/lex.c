#include "format/json/json.h"
#include "format/json/scan.h"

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
    size_t checked; /* the end of the last word that was looked at byte by byte */
};

static void complain(struct lexer *lexer, size_t at, const char *problem)
{
    if (!lexer->out->problem || at < lexer->out->problem_at) {
        lexer->out->problem = problem;
        lexer->out->problem_at = at;
    }
}

static void complain_of_flaw(struct lexer *lexer, size_t at)
{
    unsigned char c = (unsigned char)lexer->text.bytes[at];

    if (c == '\n' || c == '\r')
        complain(lexer, at, "a string is not closed");
    else
        complain(lexer, at,
                 c < ' ' ? "a string holds a control code"
                         : "two values have no separator between them");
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
    uint64_t *escapes = ARENA_ARRAY(arena, uint64_t, words);
    struct lexer lexer = { lexed, text };
    struct json_strip strip = { 0 };
    uint32_t places[STRIP_BYTES + 64];

    *lexed = (struct json_lexed){ .tokens = ARENA_ARRAY(arena, uint64_t, words) };
    if (!lexed->tokens || !escapes)
        return false;
    for (size_t first = 0; first < words && !lexed->problem; first += STRIP_WORDS) {
        size_t count = min_size(words - first, STRIP_WORDS), base = first * 64;

        simd->lex_json(strip_at(text, first), &strip);
        if ((lexed->spaced = strip.has_blanks))
            return true;
        memcpy(lexed->tokens + first, strip.tokens, count * sizeof *strip.tokens);
        memcpy(escapes + first, strip.escapes, count * sizeof *strip.escapes);
        lexed->dotted_keys |= strip.has_dotted_keys;
        lexed->escapes = strip.has_escapes ? escapes : lexed->escapes;
        if (strip.has_flaws && simd->offsets(strip.flaws, count, places))
            complain_of_flaw(&lexer, base + places[0]);
        for (size_t i = 0,
                    n = strip.has_suspects ? simd->offsets(strip.suspects, count, places) : 0;
             i < n; i++)
            check_word(&lexer, base + places[i]);
        for (size_t i = 0, n = strip.has_escapes ? simd->offsets(strip.escapes, count, places) : 0;
             i < n; i++)
            if (!json_is_escape(text.bytes + base + places[i]))
                complain(&lexer, base + places[i], "a string holds an unknown escape");
    }
    text.len = lexed->problem ? lexed->problem_at : text.len;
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
    uint64_t quotes[STRIP_WORDS], backslashes[STRIP_WORDS], spaces[STRIP_WORDS],
        tokens[STRIP_WORDS];

    if (!keep || !swap || !out)
        return (struct str){ 0 };
    for (size_t word = 0; word < words; word++) {
        size_t i = word % STRIP_WORDS;

        if (!i) {
            struct str strip = strip_at(text, word);

            simd->match(strip, '"', '"', quotes);
            simd->match(strip, '\\', '\\', backslashes);
            simd->match_set(strip, &blank_set, spaces);
            simd->match_set(strip, &token_set, tokens);
        }

        uint64_t inside = json_strings(&quoting, &quotes[i], &backslashes[i]);
        uint64_t present = word + 1 == words ? ~0ULL >> (-text.len & 63) : ~0ULL;
        uint64_t blanks = spaces[i] & ~inside;
        uint64_t atoms = (inside | ~(blanks | tokens[i])) & present;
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

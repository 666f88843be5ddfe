/*
 * This part of kernels.h lexes JSON. One pass turns bytes into bitmaps of their classes, and a
 * second combines those, WORD_LANES words at a time.
 */

/* Mark the first byte past each run that holds a seed, unless the run fills a later word. */
TARGET static inline words bytes_past(words runs, words seeds, uint64_t *last)
{
    words sum = runs + (seeds & runs);

    return (sum + (words_before((runs & ~sum) | (runs & seeds), last) >> 63)) & ~runs;
}

struct json_classes {
    uint64_t present[STRIP_WORDS], opened[STRIP_WORDS]; /* whether a word starts in a string */
    uint64_t quotes[STRIP_WORDS], blanks[STRIP_WORDS], controls[STRIP_WORDS], colons[STRIP_WORDS];
    uint64_t digits[STRIP_WORDS], zeros[STRIP_WORDS], minuses[STRIP_WORDS], dots[STRIP_WORDS];
};

TARGET static inline void classify_json(struct str strip, struct json_strip *out,
                                        struct json_classes *c)
{
    /* Row l of this table has bit h set for the byte 16h + l. */
    static const struct byte_set token_set = { { [10] = 9, [11] = 160, [12] = 4, [13] = 160 } };
    static const struct byte_set blank_set = { { [0] = 4, [9] = 1, [13] = 1 } };
    static const struct byte_set digit_set = { { 8, 8, 8, 8, 8, 8, 8, 8, 8, 8 } };
    static const struct byte_set control_set = { { 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3,
                                                   3 } };
    set_tables tokens = tables_of(&token_set), blanks = tables_of(&blank_set);
    set_tables digits = tables_of(&digit_set), controls = tables_of(&control_set);
    struct json_quoting quoting = out->quoting;
    size_t i = 0;

    for (; i * 64 < strip.len; i++) {
        block bytes = load(strip.bytes + i * 64);
        uint64_t quotes = equal(bytes, '"'), backslashes = equal(bytes, '\\');

        json_pass_escapes(&quoting, &quotes, &backslashes);
        c->present[i] = ~0ULL;
        c->opened[i] = quoting.inside;
        quoting.inside ^= -(uint64_t)(__builtin_popcountll(quotes) & 1);
        c->quotes[i] = quotes;
        out->escapes[i] = backslashes;
        out->tokens[i] = member(bytes, &tokens);
        c->blanks[i] = member(bytes, &blanks);
        c->digits[i] = member(bytes, &digits);
        c->controls[i] = member(bytes, &controls);
        c->colons[i] = equal(bytes, ':');
        c->zeros[i] = equal(bytes, '0');
        c->minuses[i] = equal(bytes, '-');
        c->dots[i] = equal(bytes, '.');
    }
    out->quoting = quoting;
    c->present[i - 1] = bytes_left(strip.len, (i - 1) * 64);
    for (; i % WORD_LANES; i++)
        c->present[i] = c->opened[i] = c->quotes[i] = out->escapes[i] = out->tokens[i] =
            c->blanks[i] = c->digits[i] = c->controls[i] = c->colons[i] = c->zeros[i] =
                c->minuses[i] = c->dots[i] = 0;
}

TARGET static void lex_json(struct str strip, struct json_strip *out)
{
    struct json_classes c;
    uint64_t last[JSON_CARRIES][WORD_LANES];
    words blanks = { 0 }, escapes = { 0 }, flaws = { 0 }, suspects = { 0 }, dotted_keys = { 0 };

    classify_json(strip, out, &c);
    for (size_t n = 0; n < JSON_CARRIES; n++)
        WORDS_AT(last[n], 0) = (words){ 0 } + out->carries[n];
    for (size_t i = 0; i * 64 < strip.len; i += WORD_LANES) {
        words present = WORDS_AT(c.present, i), quotes = WORDS_AT(c.quotes, i) & present;
        words tokens = WORDS_AT(out->tokens, i);
        words inside = (words_prefix_xor(quotes) ^ WORDS_AT(c.opened, i)) & present;
        words outside = ~inside & present, bare = outside & ~(quotes | tokens);
        words starts = bare & ~bytes_after(bare, last[0]);
        words touching =
            bytes_after((quotes & outside) | bare, last[1]) & ((quotes & inside) | starts);
        words dotted = bytes_past(inside, WORDS_AT(c.dots, i) | tokens, last[2]);

        dotted_keys |= bytes_after(dotted, last[3]) & WORDS_AT(c.colons, i) & present;
        blanks |= WORDS_AT(c.blanks, i) & outside;
        escapes |= WORDS_AT(out->escapes, i) &= inside;
        flaws |= WORDS_AT(out->flaws, i) = touching | (WORDS_AT(c.controls, i) & inside);
        WORDS_AT(out->tokens, i) = tokens & outside;

        /*
         * A plain decimal, such as -12.5, is validated by checking each byte against its
         * neighbours.
         */
        words digits = WORDS_AT(c.digits, i) & bare, minus = WORDS_AT(c.minuses, i) & bare;
        words dot = WORDS_AT(c.dots, i) & bare, others = bare & ~(digits | minus | dot);
        words negated = bytes_after(minus, last[4]), fraction = bytes_after(dot, last[5]);

        suspects |= WORDS_AT(out->suspects, i) =
            (others & ~(others << 1)) | (minus & ~starts) | ((negated | fraction) & ~digits) |
            (dot & ~bytes_after(digits, last[6])) | (dot & bytes_past(digits, fraction, last[7])) |
            (digits & bytes_after(WORDS_AT(c.zeros, i) & (starts | negated), last[8])) |
            ((words)(digits == ~0ULL) & 1);
    }
    for (size_t n = 0; n < JSON_CARRIES; n++)
        out->carries[n] = last[n][WORD_LANES - 1];
    out->has_blanks = words_or(blanks);
    out->has_escapes = words_or(escapes);
    out->has_flaws = words_or(flaws);
    out->has_suspects = words_or(suspects);
    out->has_dotted_keys = words_or(dotted_keys);
}

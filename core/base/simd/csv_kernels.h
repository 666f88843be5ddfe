/* This part of kernels.h lexes delimited text. */

TARGET static ALWAYS_INLINE marks lex_csv_word(struct str text, size_t word, uint64_t present,
                                               char separator, struct csv_bitmaps *maps)
{
    block bytes = load(text.bytes + word * 64);
    uint64_t newlines = equal(bytes, '\n') & present;
    uint64_t ends = (equal(bytes, separator) & present) | newlines;

    maps->ends[word] = ends;
    maps->newlines[word] = newlines;
    maps->fields += (size_t)__builtin_popcountll(ends);
    maps->rows += (size_t)__builtin_popcountll(newlines);
    return either(same(bytes, '"'), same(bytes, '\r'));
}

TARGET static bool lex_csv(struct str text, char separator, struct csv_bitmaps *shared)
{
    struct csv_bitmaps maps = *shared;
    size_t last = (text.len - 1) / 64;
    uint64_t present = bytes_left(text.len, last * 64);
    marks rare = lex_csv_word(text, last, present, separator, &maps);
    bool in_last = bits_of(rare) & present;

    for (size_t word = 0; word < last; word++) {
        marks these = lex_csv_word(text, word, ~0ULL, separator, &maps);

        rare = word ? either(rare, these) : these;
    }
    *shared = maps;
    return in_last || (last && bits_of(rare));
}

/* Find the bytes inside quotes, supposing that every quote opens or closes a field. */
TARGET static inline bool find_inside(struct csv_quotes *strip, const uint64_t *leads, size_t count,
                                      uint64_t *inside)
{
    uint64_t open = strip->inside, last[WORD_LANES];
    words misplaced = { 0 };

    for (size_t i = 0; i < count; i++) {
        inside[i] = open;
        open ^= -(uint64_t)(__builtin_popcountll(strip->quotes[i]) & 1);
    }
    WORDS_AT(last, 0) = (words){ 0 } + ((uint64_t)!strip->mid_field << 63);
    for (size_t i = 0; i < count; i += WORD_LANES) {
        words quotes = WORDS_AT(strip->quotes, i);

        WORDS_AT(inside, i) ^= words_prefix_xor(quotes);
        misplaced |= quotes & WORDS_AT(inside, i) & ~bytes_after(WORDS_AT(leads, i) | quotes, last);
    }
    if (words_or(misplaced))
        return false;
    strip->inside = open;
    strip->mid_field = !(last[WORD_LANES - 1] >> 63);
    return true;
}

TARGET static bool hide_quoted(struct csv_quotes *strip, const uint64_t *leads, size_t first,
                               size_t count, struct csv_bitmaps *maps)
{
    uint64_t *ends = maps->ends + first, *newlines = maps->newlines + first;
    uint64_t *odd = maps->odd + first, inside[STRIP_WORDS], last[WORD_LANES];
    words any_odd = { 0 }, junk = { 0 };
    size_t hidden_ends = 0, hidden_rows = 0;

    if (!find_inside(strip, leads, count, inside))
        return false;
    WORDS_AT(last, 0) = (words){ 0 } + strip->closers;
    for (size_t i = 0; i < count; i += WORD_LANES) {
        words quotes = WORDS_AT(strip->quotes, i), quoted = WORDS_AT(inside, i);
        words all_ends = WORDS_AT(ends, i), after = bytes_after(quotes & ~quoted, last);

        any_odd |= WORDS_AT(odd, i) = after & ~(all_ends | WORDS_AT(strip->returns, i));
        junk |= WORDS_AT(odd, i) & ~quotes;
        WORDS_AT(ends, i) = all_ends & ~quoted;
        WORDS_AT(newlines, i) &= quoted;
        WORDS_AT(inside, i) = all_ends & quoted;
    }
    for (size_t i = 0; i < count; i++) {
        hidden_ends += (size_t)__builtin_popcountll(inside[i]);
        hidden_rows += (size_t)__builtin_popcountll(newlines[i]);
    }
    maps->fields -= hidden_ends;
    maps->rows -= hidden_rows;
    strip->closers = last[WORD_LANES - 1];
    strip->has_odd |= words_or(any_odd) != 0;
    strip->has_junk |= words_or(junk) != 0;
    return true;
}

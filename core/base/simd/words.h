/* This part of kernels.h works on arrays of words, WORD_LANES at a time. */

#ifndef WORD_LANES
#define WORD_LANES 2
#endif

typedef uint64_t words __attribute__((vector_size(8 * WORD_LANES), aligned(8), may_alias));
typedef int64_t signed_words __attribute__((vector_size(8 * WORD_LANES), aligned(8), may_alias));
typedef uint32_t half_words __attribute__((vector_size(8 * WORD_LANES)));
typedef uint16_t quarter_words __attribute__((vector_size(8 * WORD_LANES)));
typedef uint8_t byte_lanes __attribute__((vector_size(8 * WORD_LANES), aligned(1), may_alias));

#define WORDS_AT(array, i) (*(words *)((array) + (i)))
#define WHERE(test) ((words)(test)) /* all ones in the lanes where it holds */

TARGET static inline words words_choose(words where, words yes, words no)
{
    return (yes & where) | (no & ~where);
}

TARGET static inline uint64_t words_or(words these)
{
    uint64_t all = 0;

    for (size_t i = 0; i < WORD_LANES; i++)
        all |= these[i];
    return all;
}

TARGET static inline size_t sum_of_bytes(byte_lanes bytes)
{
    words pairs = (words)(((quarter_words)bytes & 0xff) + ((quarter_words)bytes >> 8));
    uint64_t quarters = 0;

    for (size_t i = 0; i < WORD_LANES; i++)
        quarters += pairs[i];
    return quarters * 0x0001000100010001 >> 48;
}

/* As bits_prefix_xor, within each lane. */
TARGET static inline words words_prefix_xor(words bits)
{
#pragma GCC unroll 6
    for (int shift = 1; shift < 64; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/* Give each lane the word before its own. `last` keeps these words for the next call. */
TARGET static inline words words_before(words these, uint64_t *last)
{
    words earlier = WORDS_AT(last, 0);

    WORDS_AT(last, 0) = these;
#if WORD_LANES == 8
    return __builtin_shufflevector(earlier, these, 7, 8, 9, 10, 11, 12, 13, 14);
#elif WORD_LANES == 4
    return __builtin_shufflevector(earlier, these, 3, 4, 5, 6);
#else
    return __builtin_shufflevector(earlier, these, 1, 2);
#endif
}

TARGET static inline words bytes_after(words bits, uint64_t *last)
{
    return bits << 1 | words_before(bits, last) >> 63;
}

TARGET static struct range range(const uint64_t *integers, size_t count)
{
    enum { ABREAST = 2 * WORD_LANES }; /* a loop of this fixed length becomes vector code */
    int64_t least[ABREAST], most[ABREAST];
    struct range found = { INT64_MAX, INT64_MIN };
    size_t done = 0;

    for (size_t i = 0; i < ABREAST; i++)
        least[i] = most[i] = (int64_t)integers[0];
    for (; done + ABREAST <= count; done += ABREAST) {
#pragma GCC unroll 2
        for (size_t i = 0; i < ABREAST; i++) {
            int64_t n = (int64_t)integers[done + i];

            least[i] = n < least[i] ? n : least[i];
            most[i] = n > most[i] ? n : most[i];
        }
    }
    for (; done < count; done++)
        range_add(&found, integers[done]);
    for (size_t i = 0; i < ABREAST; i++) {
        range_add(&found, (uint64_t)least[i]);
        range_add(&found, (uint64_t)most[i]);
    }
    return found;
}

TARGET static void close_gaps(uint64_t *array, size_t count, uint64_t mask)
{
    struct bit_run runs[32], run = { 0 };
    size_t run_count = 0;

    while (bit_run_next(&run, &mask))
        runs[run_count++] = run;
    for (size_t i = 0; i < count; i += WORD_LANES) {
        words spread = WORDS_AT(array, i), dense = { 0 };

        for (size_t r = 0; r < run_count; r++)
            dense |= (spread >> runs[r].spread & runs[r].mask) << runs[r].dense;
        WORDS_AT(array, i) = dense;
    }
}

struct digits {
    words value;
    words mark;  /* how far from the end the decimal mark is, from 1; 0 if there is none */
    words flaws; /* not 0 unless these are digits and at most one mark */
};

/* The number that eight digits spell, given as bytes from 0 to 9. */
TARGET static inline words value_of_digits(words bytes)
{
    bytes = (words)((quarter_words)bytes * (10 << 8 | 1) >> 8);
    bytes = (words)((half_words)bytes * (100 << 16 | 1) >> 16);
    return (words)((half_words)bytes * (half_words)((words){ 0 } + 10000)) + (bytes >> 32);
}

/* The top bit of each byte that is above 9. */
TARGET static inline words beyond_digits(words bytes)
{
    return ((bytes + EACH_BYTE(0x76)) | bytes) & EACH_BYTE(0x80);
}

/*
 * This is read_word_digits for bytes that are xored with '0' and moved to the top of their words.
 */
TARGET static ALWAYS_INLINE struct digits read_digits(words bytes, char mark)
{
    words low_bit = beyond_digits(bytes) >> 7;
    words marked = (low_bit << 8) - low_bit, before = (low_bit - 1) & WHERE(low_bit != 0);
    words rest = -low_bit & EACH_BYTE(1);
    struct digits read;

    bytes ^= marked & (uint64_t)EACH_BYTE((uint8_t)(mark ^ '0'));
    read.flaws = (low_bit & before) | (bytes & marked);
    read.value = value_of_digits(words_choose(before | marked, bytes << 8, bytes));
    rest += rest >> 32;
    rest += rest >> 16;
    read.mark = (rest + (rest >> 8)) & 0xff;
    return read;
}

/* Put `tail` after the digits, in the lanes where the text is long enough to have one. */
TARGET static ALWAYS_INLINE struct digits add_tail(struct digits head, struct digits tail, words is)
{
    words head_marked = WHERE(head.mark != 0), tail_marked = WHERE(tail.mark != 0);
    words value = words_choose(tail_marked, head.value, head.value * 10) * 10000000 + tail.value;

    return (struct digits){
        words_choose(is, value, head.value),
        words_choose(is, tail.mark + ((head.mark + 8) & head_marked), head.mark),
        head.flaws | (is & (tail.flaws | (head_marked & tail_marked))),
    };
}

/* Gives the lanes that are plain decimals. */
TARGET static ALWAYS_INLINE words read_decimals(struct decimals *texts, size_t i, char mark,
                                                const uint64_t *tails)
{
    words len = WORDS_AT(texts->forms, i), head = WORDS_AT(texts->digits, i) ^ EACH_BYTE('0');
    words negative = WHERE((head & 0xff) == ('-' ^ '0'));
    words first = head >> (negative & 8) & 0xff;
    struct digits read = read_digits((head & ~(negative & 0xff)) << (-len * 8 & 63), mark);

    if (tails) {
        read = add_tail(read, read_digits(WORDS_AT(tails, i) ^ EACH_BYTE('0'), mark),
                        WHERE((signed_words)len > 8));
        read.flaws |= WHERE((signed_words)len > DECIMAL_BYTES);
    }

    words whole = len + negative - read.mark; /* how many digits stand before the mark */
    words plain = WHERE(read.flaws == 0) & WHERE(read.mark != 1) & WHERE((signed_words)whole > 0) &
                  (WHERE(first != 0) | WHERE(whole == 1)) & ~(negative & WHERE(read.value == 0));

    WORDS_AT(texts->digits, i) = (read.value ^ negative) - negative;
    WORDS_AT(texts->forms, i) = (read.mark - WHERE(read.mark == 0)) & plain;
    return plain;
}

/* Texts of at most eight bytes, xored with '0' and moved to the top of their words. */
TARGET static inline words short_digits(const struct decimals *texts, size_t i)
{
    return (WORDS_AT(texts->digits, i) ^ EACH_BYTE('0')) << (-WORDS_AT(texts->forms, i) * 8 & 63);
}

/*
 * Read short texts that have no sign, and a mark `place` bytes from their end, or none if that is
 * 0. They take a third of the work of others. False, with nothing changed, unless all are such.
 */
TARGET static ALWAYS_INLINE bool read_alike(struct decimals *texts, size_t count, char mark,
                                            unsigned place)
{
    uint64_t low_bit = place ? 1ULL << (64 - 8 * place) : 0;
    uint64_t marked = low_bit * (uint8_t)(mark ^ '0'), before = place ? low_bit - 1 : 0;
    words flaws = { 0 };

    for (size_t i = 0; i < count; i += WORD_LANES) {
        words bytes = short_digits(texts, i) ^ marked;
        words spare = WORDS_AT(texts->forms, i) - (place + 1); /* whole digits after the first */

        flaws |= beyond_digits(bytes) | (bytes & low_bit * 0xff) | spare >> 63 |
                 (WHERE((WORDS_AT(texts->digits, i) & 0xff) == '0') & spare);
        if (!i && words_or(flaws))
            return false;
    }
    if (words_or(flaws))
        return false;
    for (size_t i = 0; i < count; i += WORD_LANES) {
        words bytes = short_digits(texts, i) ^ marked;

        WORDS_AT(texts->digits, i) = value_of_digits((bytes & before) << 8 | (bytes & ~before));
        WORDS_AT(texts->forms, i) = (words){ 0 } + (place ? place : 1);
    }
    return true;
}

/* Most columns spell every number as they do the first. */
TARGET static inline bool read_as_first(struct decimals *texts, size_t count, char mark)
{
    uint64_t found = word_find(texts->digits[0], (unsigned char)mark);
    size_t at = found ? (size_t)__builtin_ctzll(found) / 8 : 8, len = texts->forms[0];

    if (at >= len)
        return read_alike(texts, count, mark, 0);
    return at + 1 < len && read_alike(texts, count, mark, (unsigned)(len - at));
}

TARGET static bool decimals(struct decimals *texts, size_t count, char mark)
{
    words longest = { 0 }, others = { 0 };
    uint64_t tails[DECIMALS];

    for (; count % WORD_LANES; count++)
        decimals_put(texts, count, (struct str){ texts->bytes[0], texts->forms[0] });
    for (size_t i = 0; i < count; i += WORD_LANES)
        longest |= WORDS_AT(texts->forms, i) + 7;
    if (words_or(longest) < 16) {
        if (read_as_first(texts, count, mark))
            return true;
        for (size_t i = 0; i < count; i += WORD_LANES)
            others |= ~read_decimals(texts, i, mark, NULL);
        return !words_or(others);
    }
    for (size_t i = 0; i < count; i++)
        tails[i] = load_u64(texts->bytes[i] + (texts->forms[i] - 1) % 8 + 1);
    for (size_t i = 0; i < count; i += WORD_LANES)
        others |= ~read_decimals(texts, i, mark, tails);
    return !words_or(others);
}

/* Every set of kernels agrees with plain loops, at every length and alignment. */
#include "base/simd/simd.h"
#include "support/sandbox.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { LONGEST = 300, WORDS = LONGEST / 64 + 1, TRIALS = 4000 };

static bool bit(const uint64_t *bits, size_t at)
{
    return bits[at / 64] >> at % 64 & 1;
}

static void check_matches(const struct simd *simd, struct str text, bool inverse)
{
    struct byte_set set =
        inverse ? byte_set_inverse(byte_set_of(STR("a\n\0"))) : byte_set_of(STR("a\n\0"));
    uint64_t pairs[WORDS], members[WORDS];
    uint32_t offsets[LONGEST + 64];
    size_t found = simd->match(text, 'a', '\xff', pairs),
           in_set = simd->match_set(text, &set, members);
    size_t seen = 0, newlines = 0;

    assert_int_equal(simd->offsets(pairs, bitmap_words(text.len), offsets), found);
    for (size_t at = 0; at < bitmap_words(text.len) * 64; at++) {
        bool inside = at < text.len;
        char c = text.bytes[at];

        assert_int_equal(bit(pairs, at), inside && (c == 'a' || c == '\xff'));
        assert_int_equal(bit(members, at), inside && (c == 'a' || c == '\n' || !c) != inverse);
        if (bit(pairs, at))
            assert_int_equal(offsets[seen++], at);
        in_set -= bit(members, at);
        newlines += inside && c == '\n';
    }
    assert_int_equal(seen, found);
    assert_int_equal(in_set, 0);
    assert_int_equal(simd->count(text, '\n'), newlines);
}

static void check_squeeze(const struct simd *simd, struct str text, uint64_t *seed)
{
    uint64_t keep[WORDS], swap[WORDS];
    char got[LONGEST + PADDING], wanted[LONGEST];
    size_t len = 0;

    for (size_t i = 0; i < WORDS; i++) {
        keep[i] = next_random(seed) % 4 ? next_random(seed) : ~0ULL;
        swap[i] = next_random(seed);
    }
    for (size_t at = 0; at < text.len; at++)
        if (bit(keep, at))
            wanted[len++] = (char)(bit(swap, at) ? '\t' : text.bytes[at]);
    assert_int_equal(simd->squeeze(text, keep, swap, '\t', got), len);
    assert_memory_equal(got, wanted, len);
}

static void kernels_agree_with_plain_loops(UNUSED void **state)
{
    static const char alphabet[] = "ab\n\t\xff\xe1q";
    char bytes[LONGEST + 2 * PADDING];
    const struct simd *simd;

    for (size_t nth = 0; (simd = simd_available(nth)); nth++) {
        for (uint64_t trial = 0, seed = 1; trial < TRIALS; trial++) {
            size_t letters = 1 + next_random(&seed) % sizeof alphabet;

            for (size_t i = 0; i < sizeof bytes; i++)
                bytes[i] = alphabet[next_random(&seed) % letters];

            struct str text = { bytes + trial % 61, next_random(&seed) % LONGEST };
            struct str needle = { bytes + next_random(&seed) % LONGEST, 1 + trial % 7 };

            check_matches(simd, text, trial % 2);
            check_squeeze(simd, text, &seed);
            assert_ptr_equal(simd->find(text, needle),
                             memmem(text.bytes, text.len, needle.bytes, needle.len));
        }
    }
}

/* Dense words take several rounds, and a long count fills the lanes that tally it. */
static void long_texts_of_any_density_are_counted(UNUSED void **state)
{
    enum { BYTES = 20000 };
    static char bytes[BYTES + PADDING];
    static uint64_t bits[BYTES / 64 + 1];
    static uint32_t offsets[BYTES + 64];
    const struct simd *simd;

    for (size_t nth = 0; (simd = simd_available(nth)); nth++) {
        for (uint64_t density = 0, seed = 1; density <= 64; density++) {
            struct str text = { bytes, BYTES - next_random(&seed) % 300 };
            size_t seen = 0;

            for (size_t i = 0; i < sizeof bytes; i++)
                bytes[i] = next_random(&seed) % 64 < density ? '\xe1' : 'a';
            simd->match(text, '\xe1', '\xe1', bits);

            size_t found = simd->offsets(bits, bitmap_words(text.len), offsets);

            for (size_t at = 0; at < text.len; at++)
                if (bytes[at] == '\xe1')
                    assert_int_equal(offsets[seen++], at);
            assert_int_equal(found, seen);
            assert_int_equal(simd->count(text, '\xe1'), seen);
        }
    }
}

/* A block whose texts are all alike is read apart, so one odd text must change no other. */
static void decimals_read_alike_beside_any_other(UNUSED void **state)
{
    enum { COUNT = 21 };
    static char texts[COUNT][PADDING], signed_text[PADDING] = "-1";
    static struct decimals alike, mixed;
    const struct simd *simd;

    for (size_t nth = 0; (simd = simd_available(nth)); nth++) {
        for (uint64_t trial = 0, seed = 1; trial < 5 * TRIALS; trial++) {
            size_t place = trial % 5, odd = next_random(&seed) % COUNT;

            for (size_t i = 0; i < COUNT; i++) {
                size_t len = i == odd ? next_random(&seed) % 9 : place + 1 + next_random(&seed) % 4;

                for (size_t at = 0; at < 8; at++)
                    texts[i][at] = (char)('1' + next_random(&seed) % 9);
                if (place && len >= place)
                    texts[i][len - place] = '.';
                if (i == odd)
                    texts[i][next_random(&seed) % 8] = "00./:-\xff"[next_random(&seed) % 7];
                decimals_put(&alike, i, (struct str){ texts[i], len });
            }
            mixed = alike;
            decimals_put(&mixed, COUNT, str_of(signed_text));
            assert_int_equal(simd->decimals(&alike, COUNT, '.'),
                             simd->decimals(&mixed, COUNT + 1, '.'));
            for (size_t i = 0; i < COUNT; i++) {
                assert_int_equal(alike.forms[i], mixed.forms[i]);
                assert_true(!alike.forms[i] || alike.digits[i] == mixed.digits[i]);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_agree_with_plain_loops),
        cmocka_unit_test(long_texts_of_any_density_are_counted),
        cmocka_unit_test(decimals_read_alike_beside_any_other),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Numbers against the C library, patterns against PCRE2 itself, and codecs against themselves. */
#include "base/codec/input.h"
#include "base/number.h"
#include "base/regex/prefilter.h"
#include "base/regex/regex.h"
#include "support/sandbox.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static void numbers_print_as_printf_does(UNUSED void **state)
{
    char got[NUMBER_TEXT_MAX + 1], wanted[64];

    for (uint64_t trial = 0, seed = 1; trial < 300000; trial++) {
        int64_t whole = (int64_t)next_random(&seed) >> trial % 64;
        double scale = pow(10, (double)(next_random(&seed) % 40) - 25);
        double real = trial % 3 == 0   ? (double)whole * scale
                      : trial % 3 == 1 ? ldexp((double)whole, -(int)(trial % 50))
                                       : nextafter(scale, (double)whole);

        *print_int(got, whole) = '\0';
        snprintf(wanted, sizeof wanted, "%lld", (long long)whole);
        assert_string_equal(got, wanted);
        *print_real(got, real) = '\0';
        snprintf(wanted, sizeof wanted, "%.15g", real + 0.0);
        assert_string_equal(got, wanted);
    }
}

static void numbers_read_as_strtod_does(UNUSED void **state)
{
    char text[64 + PADDING] = "";

    for (uint64_t trial = 0, seed = 2; trial < 300000; trial++) {
        size_t len = 1 + next_random(&seed) % 26, used;
        char *end;

        for (size_t i = 0; i < len; i++)
            text[i] = "0000123456789123456789.e-"[next_random(&seed) % 25];
        text[len] = '\0';

        struct number n = number_read_prefix((struct str){ text, len }, &used);
        double wanted = strtod(text, &end);

        assert_int_equal(used, end - text);
        assert_true(!used || number_real(n) == wanted);
    }
}

/* The sample is the row itself, so that the prefilter is the one most likely to reject it. */
static bool passes_prefilter(const struct regex *regex, const struct simd *simd, struct str subject)
{
    char text[2 * PADDING] = "";
    struct str lines =
        str_between(text, stpcpy(mempcpy(text, subject.bytes, subject.len), "\n------\n"));
    struct prefilter prefilter;
    size_t row = 0;

    prefilter_choose(&prefilter, regex_literals(regex), simd, lines);
    simd->prefilter_scan(lines, &prefilter, &row);
    return !row;
}

/* A row that lacks the literals is never shown to the matcher, so they must be sound. */
static void every_match_fits_the_literals(UNUSED void **state)
{
    static const char *const pieces[] = {
        "a",       "a",      "b",       "ab",    "c",      ".",    "*",   "+",     "?",
        "|",       "(",      ")",       "[ab]",  "[^a]",   "[]a]", "{0}", "{1,2}", "{",
        "}",       "\\.",    "\\d",     "\\x61", "(?i)",   "(?:",  "(?!", "^",     "$",
        "\\Qa\\E", "\\1",    "|",       ")",     "(a|bc)", "(?<=", "(?>", "(?i:",  "{2}",
        "[A-a]",   "[\\d.]", "[\\.-1]", "\\w",   "\\b",    "A",    "1"
    };
    struct regex_matcher *matcher = NULL;
    struct error err;
    size_t hits = 0, held_back = 0;

    for (uint64_t trial = 0, seed = 3; trial < 40000; trial++) {
        struct buf pattern = { 0 };

        for (uint64_t n = 1 + next_random(&seed) % 6; n; n--)
            buf_add_text(&pattern, pieces[next_random(&seed) % COUNT_OF(pieces)]);

        struct regex *regex = regex_compile(buf_str(&pattern), REGEX_BYTES, NO_SPAN, &err);

        for (int n = 0; regex && n < 30; n++) {
            char text[PADDING] = "";
            struct str required = regex_required(regex), subject = { text, next_random(&seed) % 7 };

            for (size_t i = 0; i < subject.len; i++)
                text[i] = "aabbcA.1{"[next_random(&seed) % 9];

            bool hit = regex_match(regex, &matcher, subject, 0, &err) == REGEX_HIT;
            bool holds = memmem(text, subject.len, required.bytes, required.len);

            const struct simd *simd = simd_available(trial % 3);
            bool passes = passes_prefilter(regex, simd ? simd : simd_available(0), subject);

            held_back += !passes;
            if ((hit && !(holds && passes)) || (regex_is_literal(regex) && hit != holds))
                fail_msg("%s on %s", buf_text(&pattern), text);
            hits += hit && required.len;
        }
        regex_free(regex);
        buf_release(&pattern);
    }
    regex_matcher_free(matcher);
    assert_true(hits > 1000 && held_back > 100000);
}

static bool read_back(struct str stored, struct buf *into, struct error *err)
{
    struct context context = { 0 };
    struct input input;

    write_file("stored", stored);
    into->len = 0;

    bool ok = input_open(&input, &context, "stored", err) &&
              input_read_up_to(&input, into, SIZE_MAX, err);

    input_close(&input);
    return ok;
}

static void members_read_as_one_and_a_cut_is_an_error(UNUSED void **state)
{
    static const char *const names[] = { "gzip", "zstd", "xz", "bzip2", "lz4" };
    struct buf text = { 0 }, read = { 0 };
    struct sandbox sandbox;
    struct error err;

    sandbox_enter(&sandbox);
    for (uint64_t seed = 4; text.len < 400000;)
        buf_printf(&text, "%u\n", (unsigned)next_random(&seed));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct codec *codec = codec_named(names[i]);
        struct buf packed = { 0 };

        assert_true(codec->encode((struct str){ text.bytes, 1000 }, 1, &packed));
        assert_true(codec->encode(STR(""), 1, &packed));
        assert_true(codec->encode(str_after(buf_str(&text), 1000), 1, &packed));
        assert_true(read_back(buf_str(&packed), &read, &err));
        assert_true(str_equal(buf_str(&read), buf_str(&text)));
        for (size_t cut = 1; cut < 20000; cut *= 7) {
            assert_false(read_back((struct str){ packed.bytes, packed.len - cut }, &read, &err));
            assert_non_null(strstr(err.message, "stored is cut off"));
        }
        buf_release(&packed);
    }
    buf_release(&text);
    buf_release(&read);
    sandbox_leave(&sandbox);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_print_as_printf_does),
        cmocka_unit_test(numbers_read_as_strtod_does),
        cmocka_unit_test(every_match_fits_the_literals),
        cmocka_unit_test(members_read_as_one_and_a_cut_is_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

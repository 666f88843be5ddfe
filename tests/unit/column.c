/* Every column comes back from its encoding exactly, and wrong bytes are read safely. */
#include "store/column.h"
#include "batch/coerce.h"
#include "support/sandbox.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "support/values.h"

enum { ROWS_MAX = 300, ROUNDS = 3000, MAKERS = 12 };

struct maker {
    struct arena arena;
    struct encoder_stats stats; /* so that symbols meet text that they were not learned from */
    uint64_t seed;
};

static uint64_t below(struct maker *maker, uint64_t limit)
{
    return next_random(&maker->seed) % limit;
}

static struct value with_twin(struct maker *maker)
{
    struct value v = value_of_text(VALUE_STRING, arena_str(&maker->arena, STR("ab\3\0\0\0:ab")));

    v.len = 2;
    v.flags = VALUE_EDN_TWIN;
    return v;
}

/* Mostly digits, with marks and signs in any place. */
static struct str scramble(struct maker *maker, size_t len)
{
    static const char letters[] = "0001234567890123456789.,-";
    char text[32];

    for (size_t i = 0; i < len; i++)
        text[i] = letters[below(maker, sizeof letters - 1)];
    return arena_str(&maker->arena, (struct str){ text, len });
}

static struct value make_value(struct maker *maker, uint64_t kind, size_t row)
{
    static const char *const near_numbers[] = {
        "007",
        "-0",
        "0",
        "-0.0",
        "0.50",
        "-0.5",
        ".5",
        "5.",
        "+5",
        "-",
        "1e5",
        "",
        "NA",
        "1.10",
        "1.2.3",
        "1,5",
        "00",
        "-01",
        "0.0",
        "1 000",
        "٣",
        "9223372036854775807",
        "-9223372036854775808",
        "999999999999999999",
        "0.000000000000000001",
        "123456789012345678901234567890",
        "-0.12345678901234567",
        "9007199254740993.0",
    };
    struct arena *arena = &maker->arena;
    uint64_t bits = next_random(&maker->seed), small = bits >> below(maker, 64);

    switch (kind) {
    case 0:
        return value_cell(
            arena_printf(arena, "%" PRId64, (int64_t)(small >> 5) * (bits & 1 ? 1 : -1)));
    case 1:
        return value_cell(
            arena_printf(arena, "%.*f", (int)(bits % 10), (double)(small % 2000000) / 7 - 900));
    case 2:
        return value_cell(arena_str(arena, str_of(near_numbers[bits % COUNT_OF(near_numbers)])));
    case 3:
        return value_cell(arena_printf(arena, "2024-03-%02zuT%02d:00:%02dZ", 1 + row / 11,
                                       (int)(bits % 24), (int)(small % 60)));
    case 4:
        return value_of_text(
            VALUE_STRING, arena_printf(arena, "%*c", (int)(bits % 3 * 9), (int)('a' + small % 4)));
    case 5:
        return bits & 1 ? value_int((int64_t)bits >> bits % 64) : value_real((double)small / 3);
    case 6:
        return bits & 1 ? value_nil() : bits & 2 ? value_missing() : value_bool(bits & 4);
    case 7:
        return value_cell(arena_printf(arena, "%zu", 1000000 + 3 * row));
    case 8:
        return value_cell(
            arena_printf(arena, "%s%d", bits % 500 ? "user-" : "usher", (int)(small % 9999)));
    case 9:
        return value_cell(scramble(maker, bits % 19));
    case 10:
        return value_cell(
            arena_printf(arena, "%02zu/%02d/%02d", row / 11, (int)(bits % 24), (int)(small % 60)));
    default:
        return with_twin(maker);
    }
}

/* Mostly of one kind, with now and then another. */
static size_t make_column(struct maker *maker, struct value *values)
{
    size_t count = 1 + below(maker, ROWS_MAX);
    uint64_t usual = below(maker, MAKERS), other = below(maker, MAKERS),
             rarity = 1 + below(maker, 400);
    uint16_t flags = (uint16_t)below(maker, 3);

    for (size_t row = 0; row < count; row++) {
        values[row] = make_value(maker, below(maker, rarity) ? usual : other, row);
        values[row].flags |= values[row].kind == VALUE_CELL ? flags : 0;
    }
    return count;
}

/* Each round takes the next set of kernels, and two in five store their text as symbols. */
static enum encoding encode(struct maker *maker, struct buf *out, const struct value *values,
                            size_t count, size_t round)
{
    const struct simd *simd = simd_available(round % 3);
    struct encoding_job job = { values,        count,         round % 5 < 2 ? 1 : SIZE_MAX,
                                &maker->stats, &maker->arena, simd ? simd : simd_available(0) };

    memset(maker->stats.backoff, 0, sizeof maker->stats.backoff);
    return column_encode(out, job);
}

static void maker_release(struct maker *maker)
{
    free(maker->stats.symbols);
    arena_release(&maker->arena);
}

/* Gives whether the column could be read as numbers without being spelled. */
static bool check_numbers(struct unpacker in, struct wanted wanted, const struct value *decoded)
{
    struct vector vector;
    struct number spelled;

    if (!column_decode_vector(&in, wanted, VECTOR_NUMERIC, &vector))
        return false;

    const struct number *numbers = vector_numbers(&vector, wanted.count, in.arena);

    for (size_t i = 0; i < wanted.count; i++) {
        assert_true(value_number(decoded[i], &spelled) <= READING_NIL);
        assert_int_equal(numbers[i].kind, spelled.kind);
        if (spelled.kind)
            assert_int_equal(numbers[i].integer, spelled.integer);
    }
    return true;
}

static void columns_come_back_exactly(UNUSED void **state)
{
    struct maker maker = { .seed = 1 };
    struct value values[ROWS_MAX], decoded[ROWS_MAX];
    size_t uses[ENCODINGS] = { 0 }, as_numbers = 0;
    uint32_t selection[ROWS_MAX];
    struct buf bytes = { 0 };

    for (size_t round = 0; round < ROUNDS; round++, arena_reset(&maker.arena), bytes.len = 0) {
        size_t count = make_column(&maker, values);
        struct wanted wanted = { count, round % 2 ? selection : NULL, 1 + below(&maker, count) };

        uses[encode(&maker, &bytes, values, count, round)]++;
        for (size_t i = 0; i < count; i++)
            selection[i] = (uint32_t)below(&maker, count);

        struct unpacker start = { buf_str(&bytes), &maker.arena }, in = start;

        column_decode(&in, wanted, decoded);
        assert_false(in.failed);
        for (size_t i = 0; i < wanted.count; i++)
            assert_same(values[wanted.selection ? selection[i] : i], decoded[i]);
        as_numbers += check_numbers(start, wanted, decoded);
    }
    for (size_t encoding = 0; encoding < ENCODINGS; encoding++)
        assert_true(uses[encoding] > ROUNDS / 50);
    assert_true(as_numbers > ROUNDS / 50);
    buf_release(&bytes);
    maker_release(&maker);
}

static void a_column_reads_as_each_of_its_values_does(UNUSED void **state)
{
    struct maker maker = { .seed = 3 };
    struct value values[ROWS_MAX];
    struct number numbers[ROWS_MAX], alone;
    const struct simd *simd;

    for (size_t round = 0; round < ROUNDS; round++, arena_reset(&maker.arena)) {
        size_t count = make_column(&maker, values);

        for (size_t nth = 0; (simd = simd_available(nth)); nth++) {
            size_t bad = values_read_numbers(simd, values, count, numbers), first_bad = count;

            for (size_t row = count; row--;) {
                first_bad = value_number(values[row], &alone) > READING_NIL ? row : first_bad;
                assert_int_equal(numbers[row].kind, alone.kind);
                assert_true(!alone.kind || numbers[row].integer == alone.integer);
            }
            assert_int_equal(bad, first_bad);
        }
    }
    maker_release(&maker);
}

static void wrong_bytes_fail_or_give_readable_values(UNUSED void **state)
{
    struct maker maker = { .seed = 2 };
    struct value values[ROWS_MAX];
    struct buf bytes = { 0 };
    size_t failures = 0;

    for (size_t round = 0; round < ROUNDS; round++, arena_reset(&maker.arena), bytes.len = 0) {
        size_t count = make_column(&maker, values);

        encode(&maker, &bytes, values, count, round);
        bytes.bytes[below(&maker, min_size(bytes.len, 60))] = (char)below(&maker, 256);
        bytes.len -= round % 4 ? 0 : below(&maker, bytes.len);

        struct unpacker in = { buf_str(&bytes), &maker.arena };

        column_decode(&in, (struct wanted){ count, NULL, count }, values);
        failures += in.failed;
        assert_true(in.failed || values_copy(&maker.arena, values, count));
    }
    assert_true(failures > ROUNDS / 10);
    buf_release(&bytes);
    maker_release(&maker);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_come_back_exactly),
        cmocka_unit_test(a_column_reads_as_each_of_its_values_does),
        cmocka_unit_test(wrong_bytes_fail_or_give_readable_values),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

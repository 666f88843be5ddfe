/* A column of times comes back as it was spelled, and its vectors agree with its values. */
#include "batch/times.h"
#include "store/column.h"
#include "support/sandbox.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { ROWS = 100, ROUNDS = 2000 };
enum style { DATES, LOCAL, ZONED, COMPUTED, STYLES };

struct maker {
    struct arena arena;
    uint64_t seed;
    enum style style;
    unsigned digits; /* the most that a fraction has */
    bool varies;     /* whether rows differ in their spelling */
};

static int below(struct maker *maker, int limit)
{
    return (int)(next_random(&maker->seed) % (unsigned)limit);
}

static struct value make_time(struct maker *maker)
{
    static const char *const zones[] = { "Z", "+00:00", "-00:00", "+23:59", "-09:30" };
    int digits = maker->varies && below(maker, 2) ? 0 : (int)maker->digits;
    int year = maker->digits > 7 ? 1700 + below(maker, 500) : 2 + below(maker, 9997);
    int month = 1 + below(maker, 12), day = 1 + below(maker, days_in_month(year, month));
    int clock = below(maker, DAY), fraction = below(maker, (int)integer_powers_of_ten[digits]);
    int64_t seconds = days_since_epoch(year, month, day) * DAY + clock;

    if (maker->style == COMPUTED)
        return value_of_number(
            (struct number){ NUMBER_LOCAL_TIME, (unsigned)digits,
                             .integer = seconds * integer_powers_of_ten[digits] + fraction });

    struct str text =
        arena_printf(&maker->arena, "%04d-%02d-%02d%c%02d:%02d:%02d%s%.*d%s", year, month, day,
                     maker->varies && below(maker, 2) ? ' ' : 'T', clock / 3600, clock / 60 % 60,
                     clock % 60, digits ? "." : "", digits, fraction,
                     maker->style == ZONED ? zones[maker->varies ? below(maker, 5) : 0] : "");

    return value_cell((struct str){ text.bytes, maker->style == DATES ? 10 : text.len });
}

static void make_column(struct maker *maker, struct value *values, struct buf *out,
                        struct column_range *range)
{
    struct encoder_stats stats = { 0 };
    bool has_nils = below(maker, 2);

    maker->style = below(maker, STYLES);
    maker->digits = (unsigned)below(maker, TIME_SCALE_MAX + 1);
    maker->varies = below(maker, 2);
    for (size_t row = 0; row < ROWS; row++)
        values[row] = has_nils && !below(maker, 9) ? value_nil() : make_time(maker);
    assert_int_equal(
        column_encode(out, (struct encoding_job){ values, ROWS, SIZE_MAX, &stats, &maker->arena,
                                                  simd_available(0), range }),
        ENCODING_TIMES);
}

static void check_row(struct value given, struct value decoded, struct number time,
                      struct number number, struct column_range range)
{
    struct number_text rooms[2];
    struct number read;

    assert_int_equal(value_tag(decoded), value_tag(given));
    assert_true(str_equal(value_text(decoded, &rooms[0]), value_text(given, &rooms[1])));
    value_number(given, &read);
    assert_int_equal(number.kind, read.kind);
    assert_int_equal(!time.kind, !read.kind);
    if (!read.kind) {
        assert_true(range.has_nil);
        return;
    }
    assert_int_equal(number.scale, read.scale);
    assert_int_equal(number.integer, read.integer);
    assert_int_equal(exact_compare(time, read), 0);
    assert_true(range.numbers.least <= number_real(read));
    assert_true(range.numbers.most >= number_real(read));
}

static void times_come_back_exactly(UNUSED void **state)
{
    struct maker maker = { .seed = 1 };
    struct value values[ROWS], decoded[ROWS];
    uint32_t selection[ROWS];
    struct buf bytes = { 0 };

    for (size_t round = 0; round < ROUNDS; round++, arena_reset(&maker.arena), bytes.len = 0) {
        struct wanted wanted = { ROWS, round % 2 ? selection : NULL, 1 + round % ROWS };
        struct column_range range;
        struct vector times, numbers;

        make_column(&maker, values, &bytes, &range);
        for (size_t i = 0; i < ROWS; i++)
            selection[i] = (uint32_t)below(&maker, ROWS);

        struct unpacker in[3] = { { buf_str(&bytes), &maker.arena } };

        in[1] = in[2] = in[0];
        column_decode(&in[0], wanted, decoded);
        assert_false(in[0].failed);
        assert_true(column_decode_vector(&in[1], wanted, VECTOR_TEMPORAL, &times));
        assert_true(column_decode_vector(&in[2], wanted, VECTOR_NUMERIC, &numbers));
        assert_int_equal(times.type, maker.style == DATES   ? VECTOR_DATE
                                     : maker.style == ZONED ? VECTOR_TIME
                                                            : VECTOR_LOCAL_TIME);
        for (size_t i = 0; i < wanted.count; i++)
            check_row(values[row_at(wanted, i)], decoded[i], vector_number(&times, times.type, i),
                      numbers.numbers[i], range);
    }
    buf_release(&bytes);
    arena_release(&maker.arena);
}

static void damaged_times_fail_or_give_readable_values(UNUSED void **state)
{
    struct maker maker = { .seed = 2 };
    struct value values[ROWS];
    struct buf bytes = { 0 };
    size_t failures = 0;

    for (size_t round = 0; round < ROUNDS; round++, arena_reset(&maker.arena), bytes.len = 0) {
        struct wanted wanted = { ROWS, NULL, ROWS };

        make_column(&maker, values, &bytes, NULL);
        bytes.bytes[below(&maker, 90)] = (char)below(&maker, 256);

        struct unpacker in = { buf_str(&bytes), &maker.arena }, again = in;

        column_decode(&in, wanted, values);
        column_decode_vector(&again, wanted, VECTOR_NUMERIC, &(struct vector){ 0 });
        failures += in.failed;
        assert_true(in.failed || values_copy(&maker.arena, values, ROWS));
    }
    assert_true(failures > ROUNDS / 10);
    buf_release(&bytes);
    arena_release(&maker.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_come_back_exactly),
        cmocka_unit_test(damaged_times_fail_or_give_readable_values),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

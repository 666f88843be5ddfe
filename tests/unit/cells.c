/* What takes cells sixteen bytes at a time agrees with plain loops, on seeded random text. */
#include "base/calendar/calendar.h"
#include "expr/functions/characters.h"
#include "format/json/json.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

enum { ROUNDS = 30000, LONGEST = 90 };

struct sample {
    char bytes[LONGEST + PADDING];
};

/* The padding is as random as the text, and must not count. */
static struct str draw(unsigned short seed[3], const char *alphabet, size_t most,
                       struct sample *room)
{
    for (size_t i = 0; i < sizeof room->bytes; i++)
        room->bytes[i] = alphabet[(size_t)nrand48(seed) % strlen(alphabet)];
    return (struct str){ room->bytes, (size_t)nrand48(seed) % (most + 1) };
}

static void characters_are_counted_and_cut(UNUSED void **state)
{
    unsigned short seed[3] = { 1, 2, 3 };
    struct sample room;

    for (size_t round = 0; round < ROUNDS; round++) {
        struct str text = draw(seed, round % 2 ? "abcdefghijklmnopqrstuvwxyz\xa9" : "a\xc3\xa9\x80",
                               LONGEST, &room);
        size_t wanted = (size_t)nrand48(seed) % 40, count = 0, at = 0, beyond = 0;

        for (size_t i = 0; i < text.len; i++) {
            count += starts_character(text.bytes[i]);
            beyond += (unsigned char)text.bytes[i] >> 7;
        }
        for (size_t left = wanted; left && at < text.len; left--)
            while (++at < text.len && !starts_character(text.bytes[at]))
                continue;
        assert_int_equal(count_characters(text), count);
        assert_int_equal(first_characters(text, wanted).len, at);
        assert_int_equal(is_ascii(text), !beyond);
    }
}

static void text_is_found_where_memmem_finds_it(UNUSED void **state)
{
    unsigned short seed[3] = { 4, 5, 6 };
    struct sample room, needle_room;

    for (size_t round = 0; round < ROUNDS; round++) {
        struct str text = draw(seed, "aab", LONGEST, &room),
                   needle = draw(seed, "aab", 8, &needle_room);

        needle.len++;
        assert_ptr_equal(text_find(text, needle),
                         memmem(text.bytes, text.len, needle.bytes, needle.len));
    }
}

static void short_numbers_follow_the_grammar_of_json(UNUSED void **state)
{
    unsigned short seed[3] = { 7, 8, 9 };
    struct sample room;

    for (size_t round = 0; round < ROUNDS; round++) {
        struct str text = round % 2 ? draw(seed, "0001.-e", 5, &room)
                                    : draw(seed, "01234567890123456789.", 19, &room);

        assert_int_equal(json_is_number(text), text.len && json_number_length(text) == text.len);
    }
}

/* Brackets and escapes inside strings must not end the list that holds them. */
static void any_string_comes_back_out_of_nested_lists(UNUSED void **state)
{
    unsigned short seed[3] = { 1, 5, 9 };
    struct json_builder builder = { 0 };
    struct arena arena = { 0 };
    struct sample room;

    for (size_t round = 0; round < ROUNDS; round++, arena_reset(&arena)) {
        struct str text =
            draw(seed, round % 2 ? "abcdefghijklmnopqrs\"]" : "a\\\"[}\n\1,", LONGEST, &room);
        struct value string = value_of_text(VALUE_STRING, text), value = string;

        for (int depth = 0; depth < 3; depth++) {
            json_begin(&builder, VALUE_LIST);
            json_add(&builder, value);
            json_add(&builder, value_int(depth));
            assert_true(json_end(&builder, &arena, &value));
        }
        for (int depth = 0; depth < 3; depth++) {
            struct json_walk walk = json_walk(&arena, value);

            assert_int_equal(json_length(value), 2);
            assert_true(json_next(&walk));
            value = walk.value;
        }
        assert_true(str_equal(value_str(value), text));
    }
    json_builder_release(&builder);
    arena_release(&arena);
}

/* Each time is printed by the library, and then has one byte changed at random. */
static void formats_read_as_strptime_reads_them(UNUSED void **state)
{
    static const char *const formats[] = { "%d/%b/%Y:%H:%M:%S %z", "%y%m%d %H%M", "%b %d, %Y" };
    unsigned short seed[3] = { 2, 4, 8 };
    size_t read = 0;

    for (size_t round = 0; round < ROUNDS; round++) {
        const char *format = formats[round % COUNT_OF(formats)];
        time_t seconds = nrand48(seed);
        struct sample room = { 0 };
        struct tm tm;
        size_t len = strftime(room.bytes, LONGEST, format, gmtime_r(&seconds, &tm));
        struct instant instant;

        room.bytes[(size_t)nrand48(seed) % len] = "01239xq"[nrand48(seed) % 7];
        tm = (struct tm){ 0 };
        if (time_read_as(str_of(room.bytes), str_of(format), &instant, &(struct str){ 0 }) !=
            TIME_READ)
            continue;
        assert_ptr_equal(strptime(room.bytes, format, &tm), room.bytes + len);
        instant.seconds += tm.tm_gmtoff;
        assert_int_equal(instant.seconds, timegm(&tm));
        read++;
    }
    assert_true(read > ROUNDS / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(characters_are_counted_and_cut),
        cmocka_unit_test(text_is_found_where_memmem_finds_it),
        cmocka_unit_test(short_numbers_follow_the_grammar_of_json),
        cmocka_unit_test(any_string_comes_back_out_of_nested_lists),
        cmocka_unit_test(formats_read_as_strptime_reads_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

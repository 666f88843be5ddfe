/* The JSON scanner, held to jansson on seeded documents, whole and with a few bytes changed. */
#include "format/json/json.h"
#include "format/json/scan.h"
#include "support/sandbox.h"

#include <jansson.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define FIFTY_DIGITS "01234567890123456789012345678901234567890123456789"
#define PICK(seed, choices) (choices)[next_random(seed) % COUNT_OF(choices)]

static const char *const keys[] = {
    "a", "b", "a.b", "long enough key", "long enough kez", "", "[0]", "\\u0061", "é"
};

static void add_space(struct buf *out, uint64_t *seed, bool spaced)
{
    static const char *const spaces[] = { "", "", " ", "\n", "\t \r\n" };

    buf_add_text(out, spaced ? PICK(seed, spaces) : "");
}

static void add_string(struct buf *out, uint64_t *seed)
{
    static const char *const parts[] = { "x",    "some words ",   "\\\"",
                                         "\\\\", "\\n",           "\\u00e9",
                                         "水",   "{[,:]}",        "\\/",
                                         "1.5",  "\\ud83d\\ude00" };

    buf_add_byte(out, '"');
    for (uint64_t n = next_random(seed) % 9; n; n--)
        buf_add_text(out, PICK(seed, parts));
    buf_add_byte(out, '"');
}

static void add_value(struct buf *out, uint64_t *seed, unsigned depth, bool spaced)
{
    static const char fills_a_word[] = "0." FIFTY_DIGITS FIFTY_DIGITS FIFTY_DIGITS;
    static const char *const words[] = { "0",       "-0",           "12",        "-340", "0.5",
                                         "-10.025", "1e5",          "2.5E-3",    "true", "false",
                                         "null",    "100200300400", fills_a_word };
    uint64_t kind = next_random(seed) % (depth ? 5 : 2);

    add_space(out, seed, spaced);
    if (kind == 0) {
        buf_add_text(out, PICK(seed, words));
    } else if (kind == 1) {
        add_string(out, seed);
    } else {
        buf_add_byte(out, kind == 2 ? '[' : '{');
        for (uint64_t i = 0, n = next_random(seed) % 5; i < n; i++) {
            buf_add_text(out, i ? "," : "");
            add_space(out, seed, spaced);
            if (kind != 2)
                buf_printf(out, "\"%s\":", PICK(seed, keys));
            add_value(out, seed, depth - 1, spaced);
        }
        buf_add_byte(out, kind == 2 ? ']' : '}');
    }
    add_space(out, seed, spaced);
}

static void change_a_byte(struct buf *text, uint64_t *seed)
{
    static const char bytes[] = "{}[]:,\"\\ \n01.-+eEtx\1";
    size_t at = text->len - 1 - next_random(seed) % min_size(text->len, 400);
    char byte = bytes[next_random(seed) % (sizeof bytes - 1)];

    if (text->bytes[at] & 0x80) /* weir leaves bytes undecoded, where jansson wants UTF-8 */
        return;
    if (next_random(seed) % 3) {
        text->bytes[at] = byte;
    } else if (text->len > 1) {
        memmove(text->bytes + at, text->bytes + at + 1, text->len - at - 1);
        text->len--;
    }
}

static json_t *load(struct str text, json_error_t *error)
{
    return json_loadb(text.bytes, text.len,
                      JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, error);
}

static void assert_same(struct value ours, const json_t *theirs)
{
    struct buf text = { 0 };

    assert_int_equal(ours.kind == VALUE_MISSING, !theirs);
    if (!theirs)
        return;
    json_print(&text, ours);

    json_t *again = load(buf_str(&text), NULL);

    if (!json_equal(again, theirs))
        fail_msg("%s differs", buf_text(&text));
    json_decref(again);
    buf_release(&text);
}

/* The grammar allows these, and jansson does not. */
static bool is_own_limit(const json_error_t *error)
{
    return strstr(error->text, "invalid Unicode") || strstr(error->text, "overflow") ||
           strstr(error->text, "NUL byte in object key");
}

static void accepts_what_jansson_accepts(UNUSED void **state)
{
    struct arena arena = { 0 };
    struct buf text = { 0 };
    size_t verdicts[2] = { 0 };
    uint64_t seed = 1;

    for (size_t round = 0; round < 40000; round++) {
        const struct simd *simd =
            simd_available(round % 3) ? simd_available(round % 3) : simd_choose(NULL);
        struct error err;
        struct value ours;
        json_error_t error;

        text.len = 0;
        if (round % 16 == 0) { /* across two strips */
            buf_add_text(&text, "[\"");
            buf_repeat(&text, 'x', STRIP_BYTES - 40);
            buf_add_text(&text, "\",");
        }
        add_value(&text, &seed, 3, round % 2);
        buf_add_text(&text, round % 16 ? "" : "]");
        for (uint64_t n = next_random(&seed) % 3; n; n--)
            change_a_byte(&text, &seed);
        buf_add_byte(&text, '\n');

        json_t *theirs = load(buf_str(&text), &error);
        bool ok = json_parse(&arena, simd, buf_str(&text), &ours, &err);

        if (ok != !!theirs && (theirs || !is_own_limit(&error)))
            fail_msg("%s: %s", buf_text(&text), ok ? error.text : err.message);
        if (theirs)
            assert_same(ours, theirs);
        verdicts[ok]++;
        json_decref(theirs);
        arena_reset(&arena);
    }
    assert_true(verdicts[false] > 5000 && verdicts[true] > 5000);
    arena_release(&arena);
    buf_release(&text);
}

static const json_t *follow(const json_t *value, const struct json_path *path)
{
    if (path->spelled.bytes && json_object_get(value, path->spelled.bytes))
        return json_object_get(value, path->spelled.bytes);
    for (const struct json_step *step = path->steps; step < path->steps + path->count; step++) {
        int64_t from = step->index < 0 ? (int64_t)json_array_size(value) : 0;

        value = step->key.bytes ? json_object_get(value, step->key.bytes)
                                : json_array_get(value, (size_t)(from + step->index));
    }
    return value;
}

static void check_path(struct batch *batch, const struct json_path *path, size_t *found)
{
    struct column column;
    struct error err;

    assert_true(json_column(batch, path, &column, &err));

    const struct value *values = batch_resolve(batch, &column), *rows = batch_rows(batch);

    for (size_t row = 0; row < batch->count; row++) {
        json_t *theirs = load(value_str(rows[row]), NULL);
        struct value walked;

        assert_true(json_decode(batch->arena, rows[row], &walked));
        assert_true(json_get(batch->arena, walked, path, &walked));
        assert_same(values[row], follow(theirs, path));
        assert_same(walked, follow(theirs, path));
        *found += walked.kind != VALUE_MISSING;
        json_decref(theirs);
    }
}

static void finds_what_jansson_finds(UNUSED void **state)
{
    const struct json_step steps[] = {
        { STR("a"), JSON_NO_INDEX },
        { STR("b"), JSON_NO_INDEX },
        { { 0 }, 1 },
        { STR("long enough key"), JSON_NO_INDEX },
        { { 0 }, -1 },
        { STR(""), JSON_NO_INDEX },
        { { 0 }, 0 },
        { STR("é"), JSON_NO_INDEX },
    };
    struct arena arena = { 0 };
    struct buf text = { 0 };
    uint64_t seed = 2;
    size_t found = 0;

    for (size_t round = 0; round < 3000; round++) {
        struct batch batch = { &arena, simd_choose(NULL) };

        text.len = 0;
        for (uint64_t n = 1 + next_random(&seed) % 2; n; n--) {
            add_value(&text, &seed, 2, false);
            buf_add_byte(&text, '\n');
        }
        batch_set_text(&batch, buf_str(&text));
        for (size_t i = 0; i + 1 < COUNT_OF(steps); i++)
            check_path(&batch, &(struct json_path){ steps + i, 1 + next_random(&seed) % 2 },
                       &found);
        check_path(&batch, &(struct json_path){ steps, 2, STR("a.b") }, &found);
        arena_reset(&arena);
    }
    assert_true(found > 1000);
    arena_release(&arena);
    buf_release(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accepts_what_jansson_accepts),
        cmocka_unit_test(finds_what_jansson_finds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

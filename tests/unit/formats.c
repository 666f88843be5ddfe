/* Seeded data is the same after a trip through each format, wherever the chunks end. */
#include "support/sandbox.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#define PICK(seed, choices) (choices)[next_random(seed) % COUNT_OF(choices)]

static struct outcome outcome;

/* Run a cell with settings that the seed chooses, and give its output. */
static const char *run(uint64_t *seed, const char *cell)
{
    static const size_t chunks[] = { 3, 17, 64, 200, 0 };
    struct weir_options options = { .threads = 1 + next_random(seed) % 2,
                                    .chunk_bytes = PICK(seed, chunks),
                                    .simd = next_random(seed) % 2 ? "portable" : NULL };
    struct weir *weir = weir_open(&options, &outcome.error);

    assert_non_null(weir);
    run_cell(weir, cell, &outcome);
    weir_close(weir);
    if (!outcome.ok)
        fail_msg("%s: %s", cell, outcome.error.message);
    return buf_text(&outcome.output);
}

static void check_trip(uint64_t *seed, const char *from, const char *through, const char *print,
                       const char *expected)
{
    char cell[200];

    (void)snprintf(cell, sizeof cell, "open %s | save %s", from, through);
    run(seed, cell);
    (void)snprintf(cell, sizeof cell, "open %s | to %s", through, print);
    assert_string_equal(run(seed, cell), expected);
}

/* A piece of a cell, as it is and in JSON. Those that TSV cannot hold come last. */
static const char *const pieces[][2] = {
    { "x", "x" },    { "a rather longer run of words", "a rather longer run of words" },
    { ",", "," },    { ";", ";" },
    { " ", " " },    { "\"", "\\\"" },
    { "é", "é" },    { "\\", "\\\\" },
    { "|", "|" },    { "\n", "\\n" },
    { "\t", "\\t" }, { "\r\n", "\\r\\n" },
};

/* Add a cell as JSON, and as CSV in any of the ways in which it may be written. */
static void add_cell(uint64_t *seed, size_t kinds, struct buf *json, struct buf *csv)
{
    struct buf cell = { 0 };
    uint64_t count = next_random(seed) % 5;

    buf_add_text(json, count ? "\"" : "null");
    for (uint64_t i = 0; i < count; i++) {
        const char *const *piece = pieces[next_random(seed) % kinds];

        buf_add_text(&cell, piece[0]);
        buf_add_text(json, piece[1]);
    }
    buf_add_text(json, count ? "\"" : "");

    const char *text = buf_text(&cell);
    bool quoted = *text == '"' || strpbrk(text, ",\n") || next_random(seed) % 4 == 0;

    buf_add_text(csv, quoted ? "\"" : "");
    for (; *text; text++)
        buf_repeat(csv, *text, quoted && *text == '"' ? 2 : 1);
    buf_add_text(csv, quoted ? "\"" : "");
    buf_release(&cell);
}

static void tables_come_back(UNUSED void **state)
{
    for (uint64_t round = 1; round <= 120; round++) {
        struct buf json = { 0 }, csv = { 0 };
        uint64_t seed = round;
        bool literal = round % 3 == 0;
        const char *end = round % 2 ? "\n" : "\r\n";

        buf_printf(&csv, "a,n,b%s", end);
        for (uint64_t row = 0, rows = 1 + next_random(&seed) % 30; row < rows; row++) {
            buf_add_text(&json, "{\"a\":");
            add_cell(&seed, COUNT_OF(pieces) - (literal ? 3 : 0), &json, &csv);
            buf_printf(&json, ",\"n\":%d.50,\"b\":", (int)row);
            buf_printf(&csv, ",%d.50,", (int)row);
            add_cell(&seed, COUNT_OF(pieces) - (literal ? 3 : 0), &json, &csv);
            buf_add_text(&json, "}\n");
            buf_add_text(&csv, end);
        }
        write_file("in.csv", buf_str(&csv));
        assert_string_equal(run(&seed, "open in.csv | to jsonl"), buf_text(&json));

        static const char *const files[] = { "t.csv", "t.json", "t.jsonl", "t.edn", "t.csv.gz" };

        check_trip(&seed, "in.csv", literal ? "t.tsv" : files[round / 3 % COUNT_OF(files)], "jsonl",
                   buf_text(&json));
        buf_release(&json);
        buf_release(&csv);
    }
}

static void add_form(uint64_t *seed, unsigned depth, struct buf *out)
{
    static const char *const atoms[] = {
        "nil",
        "true",
        "12",
        "-1.10",
        "7N",
        "2.5M",
        "1/3",
        "##Inf",
        ":k",
        ":big/box",
        "inc",
        "+",
        "\\a",
        "\\newline",
        "\\(",
        "\"s\"",
        "\"two words; \\\"}\\n\"",
        "#inst \"2024-03-01T00:00:00Z\"",
    };
    static const char *const brackets[][2] = {
        { "{", "}" }, { "[", "]" }, { "(", ")" }, { "#{", "}" }, { "#my/tag {", "}" },
    };

    if (!depth || next_random(seed) % 2) {
        buf_add_text(out, PICK(seed, atoms));
        return;
    }

    const char *const *pair = PICK(seed, brackets);
    bool map = *pair[1] == '}' && strcmp(pair[0], "#{");

    buf_add_text(out, pair[0]);
    for (uint64_t i = 0, count = next_random(seed) % 4 * (map ? 2 : 1); i < count; i++) {
        buf_add_text(out, !i ? "" : map && i % 2 == 0 ? ", " : " ");
        add_form(seed, depth - 1, out);
    }
    buf_add_text(out, pair[1]);
}

static void edn_comes_back(UNUSED void **state)
{
    for (uint64_t round = 1; round <= 60; round++) {
        struct buf edn = { 0 }, parts = { 0 };
        uint64_t seed = round;

        for (int row = 0; row < 20; row++) {
            buf_add_text(&edn, "{:other ");
            add_form(&seed, 2, &edn);
            buf_add_text(&edn, ", :part ");

            size_t start = edn.len;

            add_form(&seed, 3, &edn);
            buf_add_text(&edn, "}\n");
            buf_printf(&parts, "{:part %s", buf_text(&edn) + start);
        }
        write_file("in.edn", buf_str(&edn));
        check_trip(&seed, "in.edn", "t.edn", "edn", buf_text(&edn));
        assert_string_equal(run(&seed, "open in.edn | select part | to edn"), buf_text(&parts));
        buf_release(&edn);
        buf_release(&parts);
    }
}

/* Whatever the bytes, what is kept of them does not depend on the chunks. */
static void bad_records_are_skipped_alike(UNUSED void **state)
{
    static const char *const bits[] = { "1",  "x", ",",    ",",           "\"",          "\"", "\n",
                                        "\n", " ", "\r\n", "{\"a\":1}\n", "{\"a\":[2]}", "[3]" };
    static const char *const cells[] = { "open noise --format csv --sep , --skip 0 --skip-bad",
                                         "open noise --format jsonl --skip-bad" };

    for (uint64_t round = 1; round <= 200; round++) {
        struct buf noise = { 0 }, first = { 0 };
        uint64_t seed = round;

        buf_add_text(&noise, "a,b,c\n");
        for (int i = 0; i < 150; i++)
            buf_add_text(&noise, PICK(&seed, bits));
        write_file("noise", buf_str(&noise));
        buf_add_text(&first, run(&seed, cells[round % 2]));
        for (int again = 0; again < 2; again++)
            assert_string_equal(run(&seed, cells[round % 2]), buf_text(&first));
        buf_release(&noise);
        buf_release(&first);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_come_back),
        cmocka_unit_test(edn_comes_back),
        cmocka_unit_test(bad_records_are_skipped_alike),
    };
    struct sandbox sandbox;

    sandbox_enter(&sandbox);

    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    outcome_release(&outcome);
    sandbox_leave(&sandbox);
    return failures;
}

/* Seeded data is the same after a trip through each format, wherever the chunks end. */
#include "support/sandbox.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#define PICK(seed, choices) (choices)[next_random(seed) % COUNT_OF(choices)]

static struct outcome outcome;

/* Run a cell with settings that the seed chooses, and give its output and any error. */
static const char *attempt(uint64_t *seed, const char *cell)
{
    static const size_t chunks[] = { 3, 17, 64, 200, 0 };
    struct weir_options options = { .threads = 1 + next_random(seed) % 2,
                                    .chunk_bytes = PICK(seed, chunks),
                                    .simd = next_random(seed) % 2 ? "portable" : NULL };
    struct weir *weir = weir_open(&options, &outcome.error);

    assert_non_null(weir);
    run_cell(weir, cell, &outcome);
    weir_close(weir);
    buf_add_text(&outcome.output, outcome.ok ? "" : outcome.error.message);
    return buf_text(&outcome.output);
}

static const char *run(uint64_t *seed, const char *cell)
{
    const char *output = attempt(seed, cell);

    if (!outcome.ok)
        fail_msg("%s: %s", cell, output);
    return output;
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

/* Whatever the bytes, what is kept of them and what is said of them do not depend on the chunks. */
static void bad_records_are_met_alike(UNUSED void **state)
{
    static const char bytes[] = "1x,,\"\"\n\n []{}\\";
    static const char *const samples[][3] = {
        { "csv --sep , --skip 0", "a,b,c\n", "1,\"x,\ny\",z\n" },
        { "jsonl", "", "{\"a\":[1,\"x\"]}\n" },
        { "json", "", "{\"a\":[1,\"x\"]}\n" },
        { "json", "", "{\n \"a\": [1, \"x\"]\n}\n" },
        { "json", "[0", ",\n{\"a\":[1,\"x\"]}" },
        { "edn", "", "{:a [1\n\"x\"]} ; y\n" },
    };

    for (uint64_t round = 0; round < 480; round++) {
        const char *const *sample = samples[round / 2 % COUNT_OF(samples)];
        struct buf noise = { 0 }, first = { 0 };
        uint64_t seed = round + 1;
        char cell[100];

        buf_add_text(&noise, sample[1]);
        for (int i = 0; i < 12; i++)
            buf_add_text(&noise, sample[2]);
        for (uint64_t n = 1 + next_random(&seed) % 6; n; n--) {
            size_t start = strlen(sample[1]);

            noise.bytes[start + next_random(&seed) % (noise.len - start)] =
                bytes[next_random(&seed) % (sizeof bytes - 1)];
        }
        buf_add_text(&noise, *sample[1] == '[' ? "]" : "");
        write_file("noise", buf_str(&noise));
        (void)snprintf(cell, sizeof cell, "open noise --format %s %s", sample[0],
                       round % 2 ? "--skip-bad" : "");
        buf_add_text(&first, attempt(&seed, cell));
        for (int again = 0; again < 2; again++)
            if (strcmp(attempt(&seed, cell), buf_text(&first)))
                fail_msg("%s, of\n%s\ngave\n%s\nand\n%s", cell, buf_text(&noise), buf_text(&first),
                         buf_text(&outcome.output));
        buf_release(&noise);
        buf_release(&first);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_come_back),
        cmocka_unit_test(edn_comes_back),
        cmocka_unit_test(bad_records_are_met_alike),
    };
    struct sandbox sandbox;

    sandbox_enter(&sandbox);

    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    outcome_release(&outcome);
    sandbox_leave(&sandbox);
    return failures;
}

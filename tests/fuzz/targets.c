/* Every parser that weir has, fed any bytes. None lets its input run code or write files. */
#include "targets.h"

#include "../../kernel/kernel.h"
#include "algo/hll_format.h"
#include "format/xlsx/xlsx.h"
#include "store/column.h"
#include "support/sandbox.h"

#include <errno.h>
#include <stdlib.h>

enum { OUTPUT_BYTES_MAX = 1 << 20 };

static int discard(void *user, UNUSED const char *bytes, size_t len)
{
    return (*(size_t *)user += len) > OUTPUT_BYTES_MAX ? EPIPE : 0;
}

static void run_words(struct weir *weir, const char *const *words, size_t count)
{
    struct weir_error error = { 0 };
    size_t written = 0;

    if (!weir_eval_words(weir, words, count, &(struct weir_output){ &written, WEIR_PIPE, discard },
                         &error) &&
        !error.status)
        abort();
}

static void fuzz_spell(struct weir *weir, UNUSED const char *name, struct str input)
{
    weir_is_complete(weir, input.bytes);
    weir_read(weir, input.bytes, strlen(input.bytes) / 2, 80);
}

/* The bracket keeps the text an argument, whatever it starts with. */
static void fuzz_expression(struct weir *weir, UNUSED const char *name, struct str input)
{
    static const char rows[] = "[{:a 1 :b \"x\" :c [1 2.5] :d {:e nil}} {:a -9223372036854775808 "
                               ":b \"2024-02-29\" :c []}]";
    struct buf text = { 0 };

    buf_printf(&text, "z = (%s)", input.bytes);
    run_words(weir,
              (const char *[]){ "rows", rows, input.len % 2 ? "set" : "reduce", buf_text(&text) },
              4);
    buf_release(&text);
}

static void fuzz_format(struct weir *weir, const char *name, struct str input)
{
    static const char *const outputs[] = { "csv", "json", "edn", "table" };
    bool skips = input.len % 2;

    write_file("input", input);
    run_words(weir,
              (const char *[]){ "open", "input", "--format", name, skips ? "--skip-bad" : "|", "to",
                                outputs[input.len / 2 % 4] },
              7);
}

/* The spells ask for values, for statistics and vectors, and for codes. */
static void fuzz_parquet(struct weir *weir, UNUSED const char *name, struct str input)
{
    static const char *const conditions[] = { "true", "n > 1", "s == \"a\"" };

    write_file("input.parquet", input);
    for (size_t i = 0; i < COUNT_OF(conditions); i++)
        run_words(
            weir,
            (const char *[]){ "open", "input.parquet", "where", conditions[i], "take", "9999" }, 6);
}

/* What is read is written again, so that the writers meet every type that a file can declare. */
static void fuzz_arrow(struct weir *weir, UNUSED const char *name, struct str input)
{
    static const char *const outputs[] = { "output.jsonl", "output.parquet", "output.feather" };

    write_file("input.arrow", input);
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        run_words(weir,
                  (const char *[]){ "open", "input.arrow", "take", "9999", "save", outputs[i] }, 6);
}

/* One document stands for both the shared strings and the sheet, which a zip's checksums guard. */
static void fuzz_xlsx(UNUSED struct weir *weir, UNUSED const char *name, struct str input)
{
    struct context context = { .simd = simd_choose(NULL) };
    struct arena arena = { 0 };
    struct error err;
    struct input strings = { 0 }, rows = { 0 };
    struct sheet sheet = { expat_load(&arena, &err),
                           "input",
                           &(struct tabs){ .from_1904 = input.len % 3 == 0 },
                           { (uint8_t[]){ 0, 1, 2, 3, 4 }, 5 },
                           .spelling = { input.len % 4 != 0, input.len % 4 == 1 } };
    struct xml_cutter cutter = { { sheet.expat }, &rows, "sheetData", "row" };
    struct printed_rows printed;
    struct buf out = { 0 };
    struct str run;

    if (!sheet.expat)
        abort();
    write_file("input", input);

    bool ok =
        input_open(&strings, &context, "input", &err) &&
        xlsx_read_strings(&sheet.strings, &strings, sheet.expat, sheet.spelling, false, &err) &&
        input_open(&rows, &context, "input", &err) && xml_cutter_start(&cutter, &err);

    for (; ok && !cutter.ended; out.len = 0)
        ok = xml_cutter_next(&cutter, &arena, 64, &run, &err) &&
             xlsx_print_rows(&sheet, run, cutter.opening, NULL, &out, &printed, &err);
    input_close(&strings);
    input_close(&rows);
    strings_release(&sheet.strings);
    buf_release(&cutter.carry);
    buf_release(&out);
    arena_release(&arena);
}

/* What lies behind a checkpoint's checksums, which no fuzzer would get past. */
static void fuzz_checkpoint(UNUSED struct weir *weir, UNUSED const char *name, struct str input)
{
    struct arena arena = { 0 };
    size_t rows = input.len ? 1 + (unsigned char)input.bytes[0] : 1;
    struct unpacker in = { str_after(input, !!input.len), &arena }, again = in, third = in;
    struct value *values = ARENA_ARRAY(&arena, struct value, rows);
    struct vector vector;

    column_decode(&in, (struct wanted){ rows, NULL, rows }, values);
    if (!in.failed)
        values_copy(&arena, values, rows);
    if (column_decode_vector(&again, (struct wanted){ rows, NULL, rows }, ~0U, &vector))
        vector_values(&vector, rows, values, &arena);
    unpack_range(&third);
    arena_release(&arena);
}

static void fuzz_sketch(UNUSED struct weir *weir, UNUSED const char *name, struct str input)
{
    struct pool pool = { 0 };
    struct arena arena = { 0 };
    struct hll hll = { 0 };
    struct value value;
    struct error err;
    uint64_t estimate;

    sketch_estimate(value_cell(input), &estimate);
    if (sketch_from_redis(input, &hll, &pool, &err) &&
        !(sketch_write(&hll, &arena, &value) && sketch_estimate(value, &estimate)))
        abort();
    arena_release(&arena);
    pool_release(&pool);
}

static struct kernel *start_kernel(struct weir *weir)
{
    static struct kernel kernel;
    struct sockets *sockets = &kernel.sockets;

    if (!kernel.weir) {
        kernel.history = json_array();
        kernel.comms = json_object();
        wire_init(&kernel.wire, "");
        sockets->context = zmq_ctx_new();
        sockets->shell = zmq_socket(sockets->context, ZMQ_ROUTER);
        sockets->iopub = zmq_socket(sockets->context, ZMQ_PUB);
        sockets->outbox = zmq_socket(sockets->context, ZMQ_DEALER); /* here, the client */
        zmq_bind(sockets->shell, "inproc://shell");
        zmq_connect(sockets->outbox, "inproc://shell");
    }
    kernel.weir = weir;
    return &kernel;
}

/* Each line is a frame. */
static void fuzz_message(struct weir *weir, UNUSED const char *name, struct str input)
{
    struct kernel *kernel = start_kernel(weir);
    const struct sockets *sockets = &kernel->sockets;

    for (const char *end; (end = memchr(input.bytes, '\n', input.len));
         input = str_after(input, (size_t)(end + 1 - input.bytes)))
        zmq_send(sockets->outbox, input.bytes, (size_t)(end - input.bytes), ZMQ_SNDMORE);
    zmq_send(sockets->outbox, input.bytes, input.len, 0);

    struct message *message = wire_receive(&kernel->wire, sockets->shell);

    if (message)
        handle(&(struct exchange){ kernel, message, sockets->shell, sockets->iopub }, true);
    message_free(message);
    while (zmq_recv(sockets->outbox, NULL, 0, ZMQ_DONTWAIT) >= 0)
        continue;
}

static const struct target {
    const char *name;
    void (*run)(struct weir *weir, const char *name, struct str input);
} targets[] = {
    { "spell", fuzz_spell },     { "expression", fuzz_expression },
    { "csv", fuzz_format },      { "json", fuzz_format },
    { "edn", fuzz_format },      { "logfmt", fuzz_format },
    { "clf", fuzz_format },      { "checkpoint", fuzz_checkpoint },
    { "sketch", fuzz_sketch },   { "message", fuzz_message },
    { "parquet", fuzz_parquet }, { "arrow", fuzz_arrow },
    { "xlsx", fuzz_xlsx },
};

bool fuzz_one(struct weir *weir, const char *name, struct str input)
{
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        if (strcmp(name, targets[i].name))
            continue;

        char *padded = calloc(1, input.len + PADDING);

        if (!padded)
            abort();
        if (input.len)
            memcpy(padded, input.bytes, input.len);
        targets[i].run(weir, name, (struct str){ padded, input.len });
        free(padded);
        return true;
    }
    return false;
}

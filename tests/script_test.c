/* Replays script tests, whose form README.md gives, over settings that must not change results. */
#include "base/number.h"
#include "base/os/file.h"
#include "support/sandbox.h"

#include <stdio.h>
#include <stdlib.h>

struct setting {
    unsigned threads;
    size_t chunk_bytes;
    const char *memory;
    bool rules_off;
};

/* Every pair of values meets at least once. The SIMD kernels take turns across the rows. */
static const struct setting settings[] = {
    { 2, 0, NULL },      { 1, 1, "1" },   { 1, 61, NULL, true },
    { 1, 0, "1" },       { 2, 1, NULL },  { 2, 61, "1", true },
    { 7, 1, "1", true }, { 7, 61, NULL }, { 7, 0, "1", true },
};

struct script {
    struct str rest;
    unsigned line;
};

struct replay {
    struct script script;
    struct weir *weir;
    struct outcome outcome;
    struct buf block;
    bool judged, once;
};

static struct str take_line(struct script *script)
{
    struct str line = str_between(script->rest.bytes, strchrnul(script->rest.bytes, '\n'));

    script->rest = str_after(script->rest, min_size(line.len + 1, script->rest.len));
    script->line++;
    return line;
}

static bool take_prefix(struct str *text, const char *prefix)
{
    bool found = str_starts_with(*text, str_of(prefix));

    *text = str_after(*text, found ? strlen(prefix) : 0);
    return found;
}

static void add_decoded(struct buf *out, struct str line)
{
    while (line.len) {
        if (take_prefix(&line, "→")) {
            buf_add_byte(out, '\t');
        } else if (take_prefix(&line, "␍")) {
            buf_add_byte(out, '\r');
        } else if (take_prefix(&line, "␛") && line.len >= 2) {
            buf_add_byte(out, (char)strtol((char[]){ line.bytes[0], line.bytes[1], 0 }, NULL, 16));
            line = str_after(line, 2);
        } else if (str_is(line, "∅")) {
            return;
        } else if (line.len) {
            buf_add_byte(out, line.bytes[0]);
            line = str_after(line, 1);
        }
    }
    buf_add_byte(out, '\n');
}

/* The `|` lines that come next, after `first` if there is one. */
static struct str take_block(struct replay *replay, struct str first)
{
    replay->block.len = 0;
    if (first.len)
        add_decoded(&replay->block, first);
    while (str_starts_with(replay->script.rest, STR("|"))) {
        struct str line = str_after(take_line(&replay->script), 1);

        take_prefix(&line, " ");
        add_decoded(&replay->block, line);
    }
    buf_text(&replay->block);
    return buf_str(&replay->block);
}

static bool differs(const char *what, struct str wanted, struct str got)
{
    printf("wanted %s:\n%.*s\ngot:\n%.*s\n", what, STR_ARG(wanted), (int)min_size(got.len, 2000),
           got.bytes);
    return false;
}

static bool check_equal(const char *what, struct str wanted, struct str got)
{
    return str_equal(wanted, got) || differs(what, wanted, got);
}

static bool check_holds(const char *what, struct str wanted, struct str got)
{
    return memmem(got.bytes, got.len, wanted.bytes, wanted.len) || differs(what, wanted, got);
}

static bool check_success(const struct replay *replay)
{
    return replay->outcome.ok || differs("success", STR(""), str_of(replay->outcome.error.message));
}

static bool check_error(const struct replay *replay, struct str rest)
{
    const struct weir_error *error = &replay->outcome.error;
    struct str carets = { rest.bytes, strspn(rest.bytes, " ^") };
    char said[sizeof error->message + sizeof error->hint];

    snprintf(said, sizeof said, "%s\n%s", error->message, error->hint);
    rest = str_after(rest, carets.len);
    while (carets.len && carets.bytes[carets.len - 1] == ' ')
        carets.len--;
    if (replay->outcome.ok)
        return differs("an error", rest, buf_str(&replay->outcome.output));
    return check_holds("the error", rest, str_of(said)) &&
           (!carets.len || check_equal("the caret", carets, str_of(error->caret)));
}

static bool check_file(struct replay *replay, const char *path)
{
    struct buf text = { 0 };
    bool ok = file_read(path, &text)
                  ? check_equal(path, take_block(replay, STR("")), buf_str(&text))
                  : differs("a file", str_of(path), STR("none"));

    buf_release(&text);
    return ok;
}

static bool obey(struct replay *replay, struct str line)
{
    char text[PATH_MAX];

    if (take_prefix(&line, "spell ")) {
        if (!replay->judged && !check_success(replay))
            return false;
        run_cell(replay->weir, take_block(replay, line).bytes, &replay->outcome);
        replay->judged = false;
        return true;
    }
    if (take_prefix(&line, "file ")) {
        snprintf(text, sizeof text, "%.*s", STR_ARG(line));
        write_file(text, take_block(replay, STR("")));
        return true;
    }
    if (take_prefix(&line, "holds ")) {
        snprintf(text, sizeof text, "%.*s", STR_ARG(line));
        return check_file(replay, text);
    }
    if (take_prefix(&line, "status ")) {
        replay->judged = true;
        return check_equal("the status", line,
                           str_between(text, print_int(text, replay->outcome.error.status)));
    }
    if (take_prefix(&line, "error ")) {
        replay->judged = true;
        return check_error(replay, line);
    }
    if (take_prefix(&line, "note "))
        return check_holds("a note", line, buf_str(&replay->outcome.notes));
    if (str_is(line, "rows"))
        return check_success(replay) && check_equal("the rows", take_block(replay, STR("")),
                                                    buf_str(&replay->outcome.output));
    replay->once |= str_is(line, "once");
    return !line.len || line.bytes[0] == '#' || str_is(line, "once") ||
           differs("a directive", STR(""), line);
}

static bool at_test(const struct script *script)
{
    return !script->rest.len || str_starts_with(script->rest, STR("test "));
}

static bool replay_test(struct replay *replay, const struct weir_options *options)
{
    struct sandbox sandbox;

    sandbox_enter(&sandbox);
    replay->weir = weir_open(options, &replay->outcome.error);

    bool ok = replay->weir;

    while (ok && !at_test(&replay->script))
        ok = obey(replay, take_line(&replay->script));
    ok = ok && (replay->judged || check_success(replay));
    weir_close(replay->weir);
    outcome_release(&replay->outcome);
    buf_release(&replay->block);
    sandbox_leave(&sandbox);
    return ok;
}

static bool run_test(const char *path, struct str claim, struct script body)
{
    size_t kernel = 0;

    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct replay replay = { body, .judged = true };
        struct weir_options options = {
            .memory = settings[i].memory,
            .threads = settings[i].threads,
            .chunk_bytes = settings[i].chunk_bytes,
            .rules_off = settings[i].rules_off,
            .simd = simd_available(kernel)->name,
        };

        if (!replay_test(&replay, &options)) {
            printf("%s:%u: FAILED: %.*s\n  with %u threads, chunks of %zu, memory %s, %s, rules "
                   "%s\n\n",
                   path, replay.script.line, STR_ARG(claim), options.threads, options.chunk_bytes,
                   options.memory ? options.memory : "default", options.simd,
                   options.rules_off ? "off" : "on");
            return false;
        }
        if (replay.once)
            break;
        kernel = simd_available(kernel + 1) ? kernel + 1 : 0;
    }
    return true;
}

int main(int argc, char **argv)
{
    unsigned passed = 0, failed = 0;

    for (int i = 1; i < argc; i++) {
        struct buf text = { 0 };

        if (!file_read(argv[i], &text) || !buf_text(&text)) {
            perror(argv[i]);
            failed++;
            text.len = 0;
        }
        for (struct script script = { buf_str(&text) }; script.rest.len;) {
            struct str line = take_line(&script);

            if (take_prefix(&line, "test "))
                ++*(run_test(argv[i], line, script) ? &passed : &failed);
        }
        buf_release(&text);
    }
    printf("%u passed, %u failed\n", passed, failed);
    return failed || !passed;
}

/*
 * Fails the Nth allocation, read, write, rename or spawn of a spell, for every N. Each run must
 * give the right rows or a clear error, and leave no descriptor, litter or damaged file. The
 * sanitizers find what it leaks. The linker sends weir's calls here.
 */
#include "base/arena.h"
#include "base/file.h"
#include "support/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <jansson.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static atomic_long countdown; /* the call that takes this to 0 fails */

static bool fails_now(int cause)
{
    if (countdown <= 0 || --countdown)
        return false;
    errno = cause;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker's names */
#define FALLIBLE(type, name, failure, cause, parameters, ...)                                      \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return fails_now(cause) ? failure : __real_##name(__VA_ARGS__);                            \
    }

/* clang-format off */
FALLIBLE(void *, malloc, NULL, ENOMEM, (size_t size), size)
FALLIBLE(void *, calloc, NULL, ENOMEM, (size_t count, size_t size), count, size)
FALLIBLE(void *, realloc, NULL, ENOMEM, (void *old, size_t size), old, size)
FALLIBLE(void *, aligned_alloc, NULL, ENOMEM, (size_t to, size_t size), to, size)
FALLIBLE(void *, mmap64, MAP_FAILED, ENOMEM, (void *at, size_t len, int access, int flags, int fd, off_t from), at, len, access, flags, fd, from)
FALLIBLE(void *, arena_alloc, NULL, ENOMEM, (struct arena *arena, size_t size), arena, size)
FALLIBLE(void *, arena_zalloc, NULL, ENOMEM, (struct arena *arena, size_t count, size_t size), arena, count, size)
FALLIBLE(void *, arena_grow, NULL, ENOMEM, (struct arena *arena, void *items, size_t count, size_t size), arena, items, count, size)
FALLIBLE(struct str, arena_str, (struct str){ 0 }, ENOMEM, (struct arena *arena, struct str text), arena, text)
FALLIBLE(int, open64, -1, EMFILE, (const char *path, int flags, mode_t mode), path, flags, mode)
FALLIBLE(ssize_t, read, -1, EIO, (int fd, void *into, size_t len), fd, into, len)
FALLIBLE(ssize_t, pread64, -1, EIO, (int fd, void *into, size_t len, off_t at), fd, into, len, at)
FALLIBLE(ssize_t, write, -1, ENOSPC, (int fd, const void *from, size_t len), fd, from, len)
FALLIBLE(ssize_t, pwrite64, -1, ENOSPC, (int fd, const void *from, size_t len, off_t at), fd, from, len, at)
FALLIBLE(int, fdatasync, -1, EIO, (int fd), fd)
FALLIBLE(int, rename, -1, EIO, (const char *from, const char *to), from, to)
FALLIBLE(int, linkat, -1, EIO, (int a, const char *from, int b, const char *to, int flags), a, from, b, to, flags)
FALLIBLE(int, pipe2, -1, EMFILE, (int *ends, int flags), ends, flags)
FALLIBLE(int, pthread_create, EAGAIN, EAGAIN, (pthread_t *id, const pthread_attr_t *how, void *(*run)(void *), void *arg), id, how, run, arg)
FALLIBLE(int, posix_spawnp, EAGAIN, EAGAIN, (pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *how, char *const *argv, char *const *envp), pid, file, actions, how, argv, envp)
/* clang-format on */

/* jansson 2.14 writes past a buffer that it could not grow, so its parser is spared. */
json_t *__real_json_loadb(const char *text, size_t len, size_t flags, json_error_t *error);
json_t *__wrap_json_loadb(const char *text, size_t len, size_t flags, json_error_t *error);
json_t *__wrap_json_loadb(const char *text, size_t len, size_t flags, json_error_t *error)
{
    long saved = atomic_exchange(&countdown, 0);
    json_t *json = __real_json_loadb(text, len, flags, error);

    countdown = saved;
    return json;
}
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */

static const char *const cells[] = {
    "a.tsv fBA r/a/ FW Z1 gcO r3",
    "a.tsv gBn- u x ,sA ,hB Z3 r+2 \\>out",
    "a.tsv J[a.tsv] j[a.tsv g] w[n] Y X =[r1] %1[n] vA[,m] wcl",
    "a.tsv z zd e'cat' ::v[n2] //:v f[%x : i%x] U g Bd1K",
    "a.tsv p'r b, a' rp'a > 1' :kept",
    "open a.csv | where n > 1 | set m = n * 2, s = upper(k), r = running(sum(n)) | sort m:desc | "
    "save out",
    "open a.csv | group k count(), sum(n), median(n), list(n), count_distinct(n), h = hll(n) | to "
    "json",
    "open a.csv | join --outer k [ open a.jsonl | select k, v.x ] | distinct | to csv",
    "open a.csv | pivot k n count() | unpivot `1` | tail 3 | describe | to markdown",
    "open a.csv | cogroup k a.csv | union a.jsonl | take 1 --by k | sample 2 --seed 1 | to edn",
    "open a.jsonl | flatten l | set w = split(k, \"a\"), t = time(\"2024-01-02\") | drop v | freq "
    "k,l",
    "rows '[{:a #{1} :b [:x]}]' | intersect [ rows '[{:a #{1} :b [:x]}]' ] | to table",
    "a.tsv | mapreduce cat 'uniq -c' --reducers 2",
    "def two = take 2\nsales = open a.csv\nsales = sales | two\nsales | count",
};

static void write_inputs(void)
{
    write_file("a.tsv", STR("a b\t2\na c\t1\nd\t3\n"));
    write_file("a.csv", STR("k,n\na,1\n\"b,\"\"c\",2.5\na,3\n"));
    write_file("a.jsonl", STR("{\"k\":\"a\",\"v\":{\"x\":1},\"l\":[1,2]}\n{\"k\":\"z\\n\",\"v\":{"
                              "\"x\":2},\"l\":[3]}\n"));
    write_file("out", STR("old\n"));
}

static size_t count_matches(const char *pattern)
{
    glob_t found;
    size_t count = glob(pattern, 0, NULL, &found) ? 0 : found.gl_pathc;

    globfree(&found);
    return count;
}

struct trial {
    struct outcome outcome;
    struct buf saved; /* what the file `out` holds afterwards */
    bool struck, tidy;
};

static void attempt(const char *cell, const char *memory, long nth, struct trial *trial)
{
    struct sandbox sandbox;

    sandbox_enter(&sandbox);
    write_inputs();

    size_t descriptors = count_matches("/proc/self/fd/*");
    struct weir *weir =
        weir_open(&(struct weir_options){ .memory = memory, .threads = 1 }, &trial->outcome.error);

    /* With room to spare, so that it is never the test's own allocation that fails. */
    buf_reserve(&trial->outcome.output, 1 << 16);
    buf_reserve(&trial->outcome.notes, 1 << 16);
    countdown = nth;
    run_cell(weir, cell, &trial->outcome);
    trial->struck = atomic_exchange(&countdown, 0) <= 0;
    weir_close(weir);
    trial->saved.len = 0;
    trial->tidy = file_read("out", &trial->saved) && !count_matches(".weir*") &&
                  count_matches("/proc/self/fd/*") == descriptors;
    sandbox_leave(&sandbox);
}

static const char *fault_in(const struct trial *trial, const struct trial *sound)
{
    const struct outcome *outcome = &trial->outcome;
    bool saved = str_equal(buf_str(&trial->saved), buf_str(&sound->saved));

    if (!trial->tidy)
        return "it left litter or an open descriptor";
    if (outcome->ok)
        return saved && str_equal(buf_str(&outcome->output), buf_str(&sound->outcome.output))
                   ? NULL
                   : "it gave a wrong result";
    if (!saved && !str_is(buf_str(&trial->saved), "old\n"))
        return "it damaged a file";
    return outcome->error.status == WEIR_FAILED && outcome->error.message[0]
               ? NULL
               : "its error is not that of a failed run";
}

static bool sweep(const char *cell, const char *memory)
{
    struct trial sound = { 0 }, trial = { .struck = true };
    const char *fault = NULL;
    long nth = 0;

    attempt(cell, memory, 0, &sound);
    if (!sound.outcome.ok)
        printf("%s\n  fails by itself: %s\n", cell, sound.outcome.error.message);
    while (sound.outcome.ok && trial.struck && !fault) {
        attempt(cell, memory, ++nth, &trial);
        fault = fault_in(&trial, &sound);
    }
    if (fault)
        printf("%s\n  with memory %s, when call %ld failed, %s: %s\n%.*s", cell, memory, nth, fault,
               trial.outcome.error.message, STR_ARG(buf_str(&trial.outcome.output)));

    bool ok = sound.outcome.ok && !fault;

    outcome_release(&sound.outcome);
    outcome_release(&trial.outcome);
    buf_release(&sound.saved);
    buf_release(&trial.saved);
    return ok;
}

/* Given a number, it sweeps that cell alone. */
int main(int argc, char **argv)
{
    unsigned passed = 0, failed = 0;

    json_set_alloc_funcs(__wrap_malloc, free);
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        if (argc < 2 || strtoul(argv[1], NULL, 10) == i)
            ++*(sweep(cells[i], "1G") && sweep(cells[i], "1") ? &passed : &failed);
    printf("%u passed, %u failed\n", passed, failed);
    return failed || !passed;
}

/*
 * Fails the Nth allocation, read, write, sync, close, rename or spawn of a spell, for every N, on
 * one thread and on several. Each run must give the right rows or a clear error, and leave no
 * descriptor, child, litter or damaged file. The sanitizers find what it leaks. The linker sends
 * weir's calls here.
 *
 * With no argument it sweeps the cells below; with `special`, only the special ones; with
 * `examples`, those of every entry, which takes minutes; and with any other, that cell.
 */
#include "base/arena.h"
#include "base/os/file.h"
#include "expr/expr.h"
#include "lang/ops.h"
#include "support/sandbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <jansson.h>
#include <limits.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_MS = 60000 };

static atomic_long countdown; /* the call that takes this to 0 fails */
static atomic_bool lasting;   /* and so do all after it */

static bool fails_now(int cause)
{
    long left = countdown > 0 ? --countdown : -1;

    if (left > 0 || (left < 0 && !lasting))
        return false;
    errno = cause;
    return true;
}

static _Atomic off_t flushed[4096]; /* the size of each file at its last flush, by its inode */

/* As on NFS, a failed flush drops what was written since the last one. */
static void settle_writes(int fd, bool lost)
{
    struct stat info;

    if (fstat(fd, &info) || !S_ISREG(info.st_mode) || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return;

    _Atomic off_t *size = &flushed[info.st_ino % COUNT_OF(flushed)];

    if (!lost)
        *size = info.st_size;
    else if (*size < info.st_size && syscall(SYS_ftruncate, fd, (off_t)*size))
        abort();
}

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker's names */
#define FALLIBLE(type, name, failure, cause, parameters, ...)                                      \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return fails_now(cause) ? failure : __real_##name(__VA_ARGS__);                            \
    }

/* These take effect even where they fail, and then the data that they were to flush is lost. */
#define FALLIBLE_FLUSH(type, name, cause)                                                          \
    type __real_##name(int fd);                                                                    \
    type __wrap_##name(int fd);                                                                    \
    type __wrap_##name(int fd)                                                                     \
    {                                                                                              \
        bool fails = fails_now(cause);                                                             \
                                                                                                   \
        settle_writes(fd, fails);                                                                  \
                                                                                                   \
        type result = __real_##name(fd);                                                           \
                                                                                                   \
        if (!fails)                                                                                \
            return result;                                                                         \
        errno = cause;                                                                             \
        return -1;                                                                                 \
    }

/* clang-format off */
FALLIBLE_FLUSH(int, close, EDQUOT)
FALLIBLE_FLUSH(int, fdatasync, EIO)
FALLIBLE(void *, malloc, NULL, ENOMEM, (size_t size), size)
FALLIBLE(void *, calloc, NULL, ENOMEM, (size_t count, size_t size), count, size)
FALLIBLE(void *, realloc, NULL, ENOMEM, (void *old, size_t size), old, size)
FALLIBLE(void *, reallocarray, NULL, ENOMEM, (void *old, size_t count, size_t size), old, count, size)
FALLIBLE(char *, strdup, NULL, ENOMEM, (const char *text), text)
FALLIBLE(char *, strndup, NULL, ENOMEM, (const char *text, size_t len), text, len)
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
FALLIBLE(int, fallocate64, -1, ENOSPC, (int fd, int mode, off_t at, off_t len), fd, mode, at, len)
FALLIBLE(int, rename, -1, EIO, (const char *from, const char *to), from, to)
FALLIBLE(int, linkat, -1, EIO, (int a, const char *from, int b, const char *to, int flags), a, from, b, to, flags)
FALLIBLE(int, renameat2, -1, EIO, (int a, const char *from, int b, const char *to, unsigned flags), a, from, b, to, flags)
FALLIBLE(int, fsync, -1, EIO, (int fd), fd)
FALLIBLE(int, ftruncate64, -1, EIO, (int fd, off_t size), fd, size)
FALLIBLE(int, mkdir, -1, ENOSPC, (const char *path, mode_t mode), path, mode)
FALLIBLE(char *, mkdtemp, NULL, ENOSPC, (char *path), path)
FALLIBLE(int, mkfifo, -1, ENOSPC, (const char *path, mode_t mode), path, mode)
FALLIBLE(int, symlink, -1, ENOSPC, (const char *to, const char *path), to, path)
FALLIBLE(DIR *, opendir, NULL, EMFILE, (const char *path), path)
FALLIBLE(int, socketpair, -1, EMFILE, (int domain, int type, int protocol, int *ends), domain, type, protocol, ends)
FALLIBLE(ssize_t, send, -1, ENOBUFS, (int fd, const void *from, size_t len, int flags), fd, from, len, flags)
FALLIBLE(int, getentropy, -1, EIO, (void *into, size_t len), into, len)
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
    bool lasted = atomic_exchange(&lasting, false);
    json_t *json = __real_json_loadb(text, len, flags, error);

    countdown = saved;
    lasting = lasted;
    return json;
}
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): long cells take two lines */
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
    "open a.jsonl | join --outer k a.jsonl | join k a.jsonl | describe",
    "open a.csv | pivot k n count() | unpivot `1` | tail 3 | describe | to markdown",
    "open a.csv | cogroup k a.csv | union a.jsonl | take 1 --by k | sample 2 --seed 1 | to edn",
    "open a.jsonl | flatten l | set w = split(k, \"a\"), t = time(\"2024-01-02\") | drop v | freq "
    "k,l",
    "rows '[{:a #{1} :b [:x]}]' | intersect [ rows '[{:a #{1} :b [:x]}]' ] | to table",
    "n9 ,z fAAA XP | set t = count(), l = lead(B) --by A | tail 2 --by A",
    "open a.csv | sort n:desc | take 1 --by k",
    "a.tsv | mapreduce cat 'uniq -c' --reducers 2",
    "a.tsv z4 zd zz zd zb1 zd zx0 zd bfCC bf^n2 \\>out",
    "ia.tsv ia.csv \\< +[dir://. r/tsv/ W\\<] +[filepart://1:4:a.tsv] fAA \\*[wcl] \\|queue \\<",
    "a.tsv r1 f[%x : i[out %x] W\\> e'echo %x' ] ,pA'uc'",
    "a.csv FC FV R, zB45 wcl",
    "a.tsv S2[fB] g _ mdtable ,z Y X",
    "i'a=1 b=x' | from logfmt | to csv | from csv --encoding latin1 | to jsonl | pluck /b",
    "streaming -input a.tsv -output parts -mapper cat -combiner cat -file a.csv -numReduceTasks 1",
    "open *.csv --skip-bad | select f = concat(n, \".csv\"), k | W\\>[to csv] \\< | save out",
    "open '" PARQUET "' --source from | to jsonl",
    "open '" PARQUET "/flat' | where n > 0 and s >= \"a\" | group s sum(x)",
    "'" PARQUET "/nested' z \\>a.parquet.gz\nopen a.parquet.gz | sort n | take 2",
    "open '" ARROW "' --source from | to jsonl",
    "open '" ARROW "/nested' | save a.feather\nopen a.feather | save b.parquet",
    "open a.csv | set m = [n, 1] | to arrow | from arrow | save a.parquet",
    "open a.csv | save 'by/k={k}/p.csv'\nopen by | where k > \"a\" | save 'more/{n}.jsonl'",
    "def two = take 2\nsales = open a.csv\nsales = sales | two\nsales | count",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

/* Inputs that are too intricate to spell out are made once, by the cell in make_binary_inputs. */
static struct {
    const char *path;
    struct buf bytes;
} binary_inputs[] = { { "a.xlsx" }, { "a.db" }, { "a.tgz" } };

static void write_text_inputs(void)
{
    write_file("a.tsv", STR("a b\t2\na c\t1\nd\t3\n"));
    write_file("a.csv", STR("k,n\na,1\n\"b,\"\"c\",2.5\na,3\n"));
    write_file("a.jsonl", STR("{\"k\":\"a\",\"v\":{\"x\":1},\"l\":[1,2]}\n{\"k\":\"z\\n\",\"v\":{"
                              "\"x\":2},\"l\":[3]}\n"));
    write_file("out", STR("old\n"));
}

static bool make_binary_inputs(void)
{
    struct sandbox sandbox;
    struct outcome outcome = { 0 };

    sandbox_enter(&sandbox);
    write_text_inputs();

    struct weir *weir = weir_open(&(struct weir_options){ 0 }, &outcome.error);

    run_cell(weir,
             "open a.csv | save a.xlsx\nopen a.csv | save a.db --table t\n"
             "e'tar -czf a.tgz a.csv a.tsv'",
             &outcome);
    weir_close(weir);

    bool ok = outcome.ok;

    for (size_t i = 0; ok && i < COUNT_OF(binary_inputs); i++)
        ok = file_read(binary_inputs[i].path, &binary_inputs[i].bytes);
    if (!ok)
        printf("cannot make the inputs: %s\n", outcome.error.message);
    outcome_release(&outcome);
    sandbox_leave(&sandbox);
    return ok;
}

static void write_inputs(const char *cell)
{
    write_text_inputs();
    for (size_t i = 0; i < COUNT_OF(binary_inputs); i++)
        if (strstr(cell, binary_inputs[i].path))
            write_file(binary_inputs[i].path, buf_str(&binary_inputs[i].bytes));
}

/* Ways to run a cell, beside run_cell */

static bool add_page(struct weir *weir, uint64_t window, struct outcome *outcome)
{
    struct weir_range range = { .rows = 9, .wait_ms = PATIENCE_MS, .whole = true };
    struct weir_page page;

    if (!window || !weir_window_read(weir, window, &range, &page, &outcome->error))
        return false;
    if (page.problem) {
        outcome->error.status = WEIR_FAILED;
        snprintf(outcome->error.message, sizeof outcome->error.message, "%s", page.problem);
        return false;
    }
    for (size_t i = 0; i < page.rows * page.columns; i++)
        buf_printf(&outcome->output, "%s %s %s\n", page.heads[i % page.columns].name,
                   page.cells[i].shown, page.cells[i].whole);
    return true;
}

/* Read a window on the cell, and then one that sorts it. */
static void browse(struct weir *weir, const char *cell, struct outcome *outcome)
{
    outcome->output.len = 0;
    outcome->error = (struct weir_error){ 0 };

    uint64_t window = weir_window_open(weir, cell, NULL, &outcome->error);

    outcome->ok = add_page(weir, window, outcome);
    if (outcome->ok) {
        uint64_t sorted = weir_window_refine(weir, window, WEIR_SORT, 0, 0, &outcome->error);

        outcome->ok = add_page(weir, sorted, outcome);
    }
}

static int keep_nothing(UNUSED void *user, UNUSED const char *bytes, UNUSED size_t len)
{
    return 0;
}

static void keep_plot(void *user, const struct weir_display *display)
{
    if (!display->provisional)
        buf_printf(&((struct outcome *)user)->output, "%s%s", display->svg ? display->svg : "",
                   display->vega_lite ? display->vega_lite : "");
}

static void plot_in_notebook(struct weir *weir, const char *cell, struct outcome *outcome)
{
    struct weir_output output = { outcome, WEIR_NOTEBOOK, keep_nothing, .display = keep_plot };

    outcome->output.len = 0;
    outcome->error = (struct weir_error){ 0 };
    outcome->ok = weir_eval(weir, cell, &output, &outcome->error);
}

/* The sweep */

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

/* How a cell is run. */
struct conditions {
    const char *memory;
    unsigned threads;
    bool lasting;
    size_t chunk_bytes;
    void (*front_end)(struct weir *, const char *cell, struct outcome *); /* or NULL, to pipe it */
};

static bool is_tidy(size_t descriptors)
{
    return !count_matches(".weir*") && !count_matches("weir-*-*") &&
           count_matches("/proc/self/fd/*") == descriptors && waitpid(-1, NULL, WNOHANG) < 0;
}

static void attempt(const char *cell, struct conditions conditions, long nth, struct trial *trial)
{
    struct sandbox sandbox;
    char scratch[PATH_MAX];

    snprintf(scratch, sizeof scratch, "%s", scratch_folder());
    sandbox_enter(&sandbox);
    setenv("TMPDIR", ".", 1);
    memset(flushed, 0, sizeof flushed);
    write_inputs(cell);

    size_t descriptors = count_matches("/proc/self/fd/*");
    struct weir *weir =
        weir_open(&(struct weir_options){ .memory = conditions.memory,
                                          .threads = conditions.threads,
                                          .chunk_bytes = conditions.chunk_bytes,
                                          .interactive = conditions.front_end != NULL },
                  &trial->outcome.error);

    /* With room to spare, so that it is never the test's own allocation that fails. */
    buf_reserve(&trial->outcome.output, 1 << 16);
    buf_reserve(&trial->outcome.notes, 1 << 16);
    countdown = nth;
    lasting = nth && conditions.lasting;
    (conditions.front_end ? conditions.front_end : run_cell)(weir, cell, &trial->outcome);
    lasting = false;
    trial->struck = atomic_exchange(&countdown, 0) <= 0;
    weir_close(weir);
    trial->saved.len = 0;
    trial->tidy = file_read("out", &trial->saved) && is_tidy(descriptors);
    setenv("TMPDIR", scratch, 1);
    sandbox_leave(&sandbox);
}

static const char *fault_in(const struct trial *trial, const struct trial *sound)
{
    const struct outcome *outcome = &trial->outcome;
    bool saved = str_equal(buf_str(&trial->saved), buf_str(&sound->saved));

    if (!trial->tidy)
        return "it left litter, a child or an open descriptor";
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

static bool sweep(const char *cell, struct conditions conditions)
{
    struct trial sound = { 0 }, trial = { .struck = true };
    const char *fault = NULL;
    long nth = 0;

    attempt(cell, conditions, 0, &sound);
    if (!sound.outcome.ok)
        printf("%s\n  fails by itself: %s\n", cell, sound.outcome.error.message);
    while (sound.outcome.ok && trial.struck && !fault) {
        attempt(cell, conditions, ++nth, &trial);
        fault = fault_in(&trial, &sound);
    }
    if (fault)
        printf("%s\n  with memory %s and %u threads, when call %ld%s failed, %s: %s\n%.*s", cell,
               conditions.memory, conditions.threads, nth,
               conditions.lasting ? " and all after it" : "", fault, trial.outcome.error.message,
               STR_ARG(buf_str(&trial.outcome.output)));

    bool ok = sound.outcome.ok && !fault;

    outcome_release(&sound.outcome);
    outcome_release(&trial.outcome);
    buf_release(&sound.saved);
    buf_release(&trial.saved);
    return ok;
}

struct tally {
    unsigned passed, failed;
};

static void count(struct tally *tally, bool ok)
{
    ++*(ok ? &tally->passed : &tally->failed);
}

static bool sweep_cell(const char *cell)
{
    return sweep(cell, (struct conditions){ "1G", 1 }) &&
           sweep(cell, (struct conditions){ "1", 1 }) &&
           sweep(cell, (struct conditions){ "1G", 3, .chunk_bytes = 16 });
}

/* These are slow, or need a front end, so each is swept under one set of conditions. */
static const struct {
    const char *cell;
    struct conditions conditions;
} special_cells[] = {
    { "open a.csv | save b.xlsx", { "1G", 1 } },
    { "open a.xlsx", { "1G", 3 } },
    { "open a.tgz/*.csv --source from", { "1G", 1 } },
    { "tar://a.tgz r1 \\< +[zip://a.xlsx r1]", { "1G", 1 } },
    { "open a.db --table t | where n > 1 | save a.db --table t --append", { "1G", 1 } },
    { "open a.csv | plot bar k,n", { "1G", 1 } },
    { "open a.csv | plot hist n | save a.png", { "1G", 1 } },
    { "open a.csv | plot line n, n * 2 --by k", { "1G", 1, .front_end = plot_in_notebook } },
    { "open a.csv | where n > 0", { "1G", 1, .front_end = browse } },
    { "n9 | select k = a % 3 | join k [ n2 | select k = a, v = a ] | group v count()",
      { "1G", 1 } },
    /* A right side of this size is indexed on several threads. */
    { "n3 | select k = a | join k [ n33000 | select k = a ]", { "1G", 3 } },
};

static void sweep_special_cells(struct tally *tally)
{
    for (size_t i = 0; i < COUNT_OF(special_cells); i++)
        count(tally, sweep(special_cells[i].cell, special_cells[i].conditions));
}

static bool sweep_example(const char *cell)
{
    return sweep(cell, (struct conditions){ "1G", 1 }) &&
           sweep(cell, (struct conditions){ "1", 1, .lasting = true });
}

/* But for those that start an interpreter or a compiler, which would take hours. */
static void sweep_examples(struct tally *tally)
{
    const struct signature *(*const kinds[])(size_t) = { operator_signature, function_signature,
                                                         window_signature, aggregate_signature };
    struct op_iterator iterator = { 0 };
    const struct signature *entry;

    for (const struct op *op; (op = op_next(&op_table, &iterator));)
        if (op->examples->output && !(op->effects & (EFFECT_CODE | EFFECT_COMMAND)) &&
            !str_in_list(str_of(op->name), "pR yR jsR"))
            count(tally, sweep_example(op->examples->spell));
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        for (size_t nth = 0; (entry = kinds[kind](nth)); nth++)
            count(tally, sweep_example(entry->examples->spell));
}

int main(int argc, char **argv)
{
    struct tally tally = { 0 };

    json_set_alloc_funcs(__wrap_malloc, free);
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!make_binary_inputs())
        return 1;
    if (argc > 1 && !strcmp(argv[1], "examples"))
        sweep_examples(&tally);
    else if (argc > 1 && !strcmp(argv[1], "special"))
        sweep_special_cells(&tally);
    else if (argc > 1)
        count(&tally, sweep_cell(argv[1]));
    for (size_t i = 0; argc < 2 && i < COUNT_OF(cells); i++)
        count(&tally, sweep_cell(cells[i]));
    if (argc < 2)
        sweep_special_cells(&tally);
    printf("%u passed, %u failed\n", tally.passed, tally.failed);
    return tally.failed || !tally.passed;
}

/* The command line. */
#include "repl.h"
#include "spac.h"

#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] =
    "weir explores data, in files of any size.\n"
    "\n"
    "  weir                  the REPL; with standard input piped, copies it\n"
    "  weir SPELL...         runs one spell\n"
    "  weir -c CELL          runs a cell: statements, a line each\n"
    "  weir -f FILE.weir     runs a script\n"
    "  weir select -f /a,/b  prints fields of JSON lines; see .help pluck\n"
    "  weir mapreduce -input PATH -output DIR -mapper CMD -reducer CMD\n"
    "                        runs a Hadoop Streaming job; see weir mapreduce --help\n"
    "  weir --install-kernel [--prefix DIR]   registers the Jupyter kernel\n"
    "\n"
    "  weir access.log FS fG gcO r10\n"
    "  weir open sales.csv where 'price > 0' group city 'total = sum(price)'\n"
    "  weir -c '.help'       lists the topics; .help sort tells of one\n"
    "\n"
    "Before the spell:\n"
    "  --explain             show the plan, and run nothing\n"
    "  --threads N           workers; also WEIR_THREADS (default: every processor)\n"
    "  --memory SIZE         spill to disk past this; also WEIR_MEMORY (default: half)\n"
    "  --session DIR         where names are kept; also WEIR_SESSION\n"
    "  --with 'NAME = SPELL' replace a name for this run, and store nothing\n"
    "  --master URL          run MapReduce jobs on this Spark cluster\n"
    "  --help, --version\n"
    "\n"
    "Exit status: 0 done, 1 the run failed, 2 a bad spell, 130 interrupted.\n";

enum { MOCKS_MAX = 100 };

struct request {
    struct weir_options options;
    const char *cell, *script;
    const char *const *words;
    size_t word_count;
    const char *mocks[MOCKS_MAX];
    size_t mock_count;
};

static struct weir *interruptible;
static volatile sig_atomic_t ending_signal;

static void on_signal(int number)
{
    ending_signal = number;
    weir_cancel(interruptible); /* NOLINT(bugprone-signal-handler): it sets one atomic flag */
}

/* Work is cancelled, not killed, so that children end and drafts vanish. */
static void cancel_on_signals(struct weir *weir)
{
    static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
    struct sigaction action = { .sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND }, before;

    interruptible = weir;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (!sigaction(numbers[i], NULL, &before) && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
}

static int misuse(const char *problem, const char *word)
{
    fprintf(stderr, "weir: %s %s\nsee weir --help\n", problem, word);
    return WEIR_BAD_SPELL;
}

static int print(const char *text)
{
    if (fputs(text, stdout) >= 0 && !fflush(stdout))
        return WEIR_OK;
    perror("weir: cannot write the output");
    return WEIR_FAILED;
}

/* The kernel does this itself, so that weir need not link what the kernel does. */
static int install_kernel(char **argv)
{
    char self[PATH_MAX], kernel[PATH_MAX + sizeof "weir-kernel"] = "weir-kernel";

    if (realpath("/proc/self/exe", self))
        snprintf(kernel, sizeof kernel, "%s/weir-kernel", dirname(self));
    execvp(kernel, argv);
    fprintf(stderr, "weir: cannot run %s: %s\n", kernel, strerror(errno));
    return WEIR_FAILED;
}

static int print_version(void)
{
    printf("weir %s", weir_version());
    return print("\n");
}

/* `weir mapreduce` is Hadoop's command, unless it has the arguments of the verb. */
static bool is_hadoop_flag(const char *word)
{
    return word[0] == '-' && strncmp(word, "--reducers", strlen("--reducers")) &&
           strncmp(word, "--combiner", strlen("--combiner"));
}

enum { CARRY_ON = -1 };

static int read_options(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {
        { "explain", no_argument, NULL, 'x' },        { "help", no_argument, NULL, 'h' },
        { "install-kernel", no_argument, NULL, 'k' }, { "master", required_argument, NULL, 'M' },
        { "memory", required_argument, NULL, 'm' },   { "session", required_argument, NULL, 's' },
        { "threads", required_argument, NULL, 't' },  { "version", no_argument, NULL, 'V' },
        { "with", required_argument, NULL, 'w' },     { 0 },
    };
    char *end;

    for (int option; (option = getopt_long(argc, argv, "+:c:f:h", options, NULL)) != -1;) {
        switch (option) {
        case 'c':
            request->cell = optarg;
            break;
        case 'f':
            request->script = optarg;
            break;
        case 'h':
            return print(usage);
        case 'k':
            return install_kernel(argv);
        case 'M':
            request->options.master = optarg;
            break;
        case 'm':
            request->options.memory = optarg;
            break;
        case 's':
            request->options.session = optarg;
            break;
        case 't':
            request->options.threads = (unsigned)strtoul(optarg, &end, 10);
            if (*end || !request->options.threads)
                return misuse("--threads needs a number above 0, not", optarg);
            break;
        case 'V':
            return print_version();
        case 'w':
            if (request->mock_count == MOCKS_MAX)
                return misuse("past the limit of 100 uses of", "--with");
            request->mocks[request->mock_count++] = optarg;
            break;
        case 'x':
            request->options.explain = true;
            break;
        case ':':
            return misuse("a value must follow", argv[optind - 1]);
        default:
            return misuse("there is no option", argv[optind - (optind > 1)]);
        }
    }
    if (optind + 1 < argc && !strcmp(argv[optind], "mapreduce") &&
        is_hadoop_flag(argv[optind + 1])) {
        if (!strcmp(argv[optind + 1], "--help") || !strcmp(argv[optind + 1], "-h")) {
            request->cell = ".help streaming";
            return CARRY_ON;
        }
        if (!strcmp(argv[optind + 1], "--version"))
            return print_version();
        argv[optind] = "streaming";
    }
    request->words = (const char *const *)argv + optind;
    request->word_count = (size_t)(argc - optind);
    if (!!request->cell + !!request->script + !!request->word_count > 1)
        return misuse("give only one of a spell, -c and", "-f");
    return CARRY_ON;
}

/* The text of a script, without the mark that some editors put first; or NULL. */
static char *read_script(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t capacity = 0;

    if (!file)
        return NULL;
    if (getdelim(&text, &capacity, '\0', file) < 0) {
        free(text);
        text = ferror(file) ? NULL : strdup("");
    }
    fclose(file);
    if (text && !strncmp(text, "\xef\xbb\xbf", 3))
        memmove(text, text + 3, strlen(text + 3) + 1);
    return text;
}

static int run(struct weir *weir, const struct request *request)
{
    struct weir_output output = console_output();
    struct weir_error error;
    char *script = request->script ? read_script(request->script) : NULL;
    const char *cell = script ? script : request->cell;

    if (request->script && !script) {
        fprintf(stderr, "weir: cannot read %s: %s\n", request->script, strerror(errno));
        return WEIR_BAD_SPELL;
    }

    size_t count = request->word_count;
    const char **spac = NULL;

    if (!cell && spac_is_command(request->words, count) &&
        !(spac = spac_spell(request->words, &count)))
        return WEIR_BAD_SPELL;
    cancel_on_signals(weir);

    bool ok = cell ? weir_eval(weir, cell, &output, &error)
                   : weir_eval_words(weir, spac ? spac : request->words, count, &output, &error);

    free((void *)spac);
    free(script);
    if (!ok && error.status != WEIR_INTERRUPTED)
        console_report(&error);
    return ok ? WEIR_OK : (int)error.status;
}

static int replace_names(struct weir *weir, const struct request *request)
{
    struct weir_output output = console_output();
    struct weir_error error;

    for (size_t i = 0; i < request->mock_count; i++) {
        if (!weir_replace(weir, request->mocks[i], &output, &error)) {
            console_report(&error);
            return (int)error.status;
        }
    }
    return WEIR_OK;
}

/* A terminal and /dev/null are devices, and hold no rows. */
static bool stdin_has_rows(void)
{
    struct stat info;

    return !fstat(STDIN_FILENO, &info) && !S_ISCHR(info.st_mode);
}

int main(int argc, char **argv)
{
    struct request request = { 0 };
    struct weir_error error;
    int status = read_options(argc, argv, &request);

    if (status != CARRY_ON)
        return status;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    request.options.read_stdin = stdin_has_rows();
    request.options.interactive =
        !request.cell && !request.script && !request.word_count && isatty(STDIN_FILENO);

    struct weir *weir = weir_open(&request.options, &error);

    if (!weir) {
        console_report(&error);
        return (int)error.status;
    }
    if ((status = replace_names(weir, &request)) == WEIR_OK)
        status = request.options.interactive ? repl_run(weir) : run(weir, &request);
    weir_close(weir);
    if (ending_signal && ending_signal != SIGINT)
        raise(ending_signal);
    return status;
}

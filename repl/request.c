#include "request.h"

#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "weir explores data, in files of any size.\n\n"
    "  weir                  starts the REPL, or copies piped input to the output\n"
    "  weir SPELL...         runs one spell\n"
    "  weir -c CELL          runs a cell: one statement per line\n"
    "  weir -f FILE.weir     runs a script\n"
    "  weir select -f /a,/b  prints fields of JSON lines; see .help pluck\n"
    "  weir mapreduce -input PATH -output DIR -mapper CMD -reducer CMD\n"
    "                        runs a Hadoop Streaming job; see weir mapreduce --help\n"
    "  weir --install-kernel [--prefix DIR]   registers the Jupyter kernel\n\n"
    "  weir access.log FS fG gcO r10\n"
    "  weir open sales.csv where 'price > 0' group city 'total = sum(price)'\n"
    "  weir help             lists the topics; weir help sort describes one\n\n"
    "Before the spell:\n"
    "  --explain             show the plan without running it\n"
    "  --threads N           worker threads; also WEIR_THREADS (default: all cores)\n"
    "  --memory SIZE         spill to disk above this; also WEIR_MEMORY (default: half)\n"
    "  --session DIR         where names are stored; also WEIR_SESSION\n"
    "  --with 'NAME = SPELL' override a name for this run, without storing anything\n"
    "  --let NAME=VALUE      set a value for this run, without storing anything\n"
    "  --frame NAME=FILE     read an Arrow file as a name in this run\n"
    "  --events FD           for programs: print rows as Arrow, and events as JSON on FD\n"
    "  --master URL          run on this Spark cluster\n"
    "  --complete SPELL      list completions of its last word, for a shell\n"
    "  --help, --version\n\n"
    "Exit status: 0 done, 1 the run failed, 2 a bad spell, 130 interrupted.\n";

static int misuse(const char *problem, const char *word)
{
    char shown[BUFSIZ];

    snprintf(shown, sizeof shown, "%s", word);
    weir_hide_secrets(shown);
    fprintf(stderr, "weir: %s %s\nsee weir --help\n", problem, shown);
    return WEIR_BAD_SPELL;
}

static int unknown_option(const char *word)
{
    static const char *const nis[] = { "--js", "--inspect", "--lib", "--run", "--upgrade" };

    for (size_t i = 0; i < sizeof nis / sizeof *nis; i++)
        if (!strcmp(word, nis[i]))
            return misuse("ni's web interface and self-modification are not supported, including",
                          word);
    return misuse("there is no option", word);
}

static int print(const char *text)
{
    if (fputs(text, stdout) >= 0 && !fflush(stdout))
        return WEIR_OK;
    perror("weir: cannot write the output");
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

static int read_words(char **words, size_t count, struct request *request)
{
    if (count > 1 && !strcmp(words[0], "mapreduce") && is_hadoop_flag(words[1])) {
        if (!strcmp(words[1], "--version"))
            return print_version();
        words[0] = "streaming";
    }
    if (count == 2 && (!strcmp(words[1], "--help") || !strcmp(words[1], "-h"))) {
        words[1] = words[0];
        words[0] = ".help";
    }
    request->words = (const char *const *)words;
    request->word_count = count;
    if (request->prefix && !request->installs_kernel)
        return misuse("only --install-kernel takes", "--prefix");
    if (!!request->cell + !!request->script + !!count + request->installs_kernel > 1)
        return misuse("give only one of a spell, -c, -f and", "--install-kernel");
    return CARRY_ON;
}

int request_read(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {
        { "complete", required_argument, NULL, 'C' }, { "explain", no_argument, NULL, 'x' },
        { "help", no_argument, NULL, 'h' },           { "install-kernel", no_argument, NULL, 'k' },
        { "master", required_argument, NULL, 'M' },   { "memory", required_argument, NULL, 'm' },
        { "prefix", required_argument, NULL, 'p' },   { "session", required_argument, NULL, 's' },
        { "task", no_argument, NULL, 'T' },           { "threads", required_argument, NULL, 't' },
        { "version", no_argument, NULL, 'V' },        { "with", required_argument, NULL, 'w' },
        { "let", required_argument, NULL, 'L' },      { "frame", required_argument, NULL, 'F' },
        { "events", required_argument, NULL, 'E' },   { 0 },
    };
    char *end;

    for (int option; (option = getopt_long(argc, argv, "+:c:f:h", options, NULL)) != -1;) {
        switch (option) {
        case 'c':
            if (request->cell)
                return misuse(
                    "put several statements on separate lines of one cell, instead of repeating",
                    "-c");
            request->cell = optarg;
            break;
        case 'C':
            request->unfinished = optarg;
            break;
        case 'E':
            request->events = (int)strtol(optarg, &end, 10);
            if (*end || request->events < STDERR_FILENO || fcntl(request->events, F_GETFD) < 0)
                return misuse("--events needs an open descriptor above 1, not", optarg);
            break;
        case 'F':
            if (request->frame_count == MOCKS_MAX)
                return misuse("over the limit of 100 uses of", "--frame");
            if (!strchr(optarg, '='))
                return misuse("--frame takes NAME=FILE, not", optarg);
            request->frames[request->frame_count++] = optarg;
            break;
        case 'f':
            if (request->script)
                return misuse("only one script may be given with", "-f");
            request->script = optarg;
            break;
        case 'h':
            return print(usage);
        case 'k':
            request->installs_kernel = true;
            break;
        case 'p':
            request->prefix = optarg;
            break;
        case 'M':
            request->options.master = optarg;
            break;
        case 'm':
            request->options.memory = optarg;
            break;
        case 's':
            request->options.session = optarg;
            break;
        case 'T':
            request->is_task = true;
            break;
        case 't':
            request->options.threads = (unsigned)strtoul(optarg, &end, 10);
            if (*end || !request->options.threads)
                return misuse("--threads needs a number above 0, not", optarg);
            break;
        case 'V':
            return print_version();
        case 'L':
            if (request->let_count == MOCKS_MAX)
                return misuse("over the limit of 100 uses of", "--let");
            if (!strchr(optarg, '='))
                return misuse("--let takes NAME=VALUE, not", optarg);
            request->lets[request->let_count++] = optarg;
            break;
        case 'w':
            if (request->mock_count == MOCKS_MAX)
                return misuse("over the limit of 100 uses of", "--with");
            request->mocks[request->mock_count++] = optarg;
            break;
        case 'x':
            request->options.explain = true;
            break;
        case ':':
            return misuse("a value must follow", argv[optind - 1]);
        default:
            return unknown_option(argv[optind - (optind > 1)]);
        }
    }
    return read_words(argv + optind, (size_t)(argc - optind), request);
}

#include "spac.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool names_fields(const char *word)
{
    if (word[0] == '-' && word[1 + strspn(word + 1, "qrv")] == 'f')
        return strchr("/", word[2 + strspn(word + 1, "qrv")]);
    return !strcmp(word, "--fields") || !strncmp(word, "--fields=", strlen("--fields="));
}

bool spac_is_command(const char *const *words, size_t count)
{
    for (size_t i = 1; i < count && !strcmp(words[0], "select"); i++)
        if (names_fields(words[i]))
            return true;
    return false;
}

/* Add the verb pluck, with its argument and options. getopt moves the files to the end. */
static const char **add_pluck(const char **to, int count, char **words)
{
    static const struct option options[] = {
        { "fields", required_argument, NULL, 'f' },
        { "format", required_argument, NULL, 'F' },
        { "fill-null", no_argument, NULL, 'n' },
        { "quiet", no_argument, NULL, 'q' },
        { "raw", no_argument, NULL, 'r' },
        { "verbose", no_argument, NULL, 'v' },
        { 0 },
    };
    const char **pointers = to + 1;

    *to++ = "pluck";
    *to++ = "";
    optind = 0;
    for (int option; (option = getopt_long(count, words, ":f:qrv", options, NULL)) != -1;) {
        if (option == '?' || option == ':') {
            fprintf(stderr, "weir: select -f %s %s\nsee weir -c '.help pluck'\n",
                    option == '?' ? "has no option" : "needs a value after", words[optind - 1]);
            return NULL;
        }
        if (option == 'f')
            *pointers = optarg;
        else
            *to++ = option == 'F'   ? "--format"
                    : option == 'n' ? "--fill-null"
                    : option == 'q' ? "--quiet"
                    : option == 'r' ? "--raw"
                                    : "--verbose";
        if (option == 'F')
            *to++ = optarg;
    }
    return to;
}

const char **spac_spell(const char *const *words, size_t *count)
{
    size_t bytes = 1;

    for (size_t i = 0; i < *count; i++)
        bytes += strlen(words[i]) + 3;

    /* A byte of flags gives at most one word. After the words comes room for paths. */
    const char **spell = malloc(2 * bytes * sizeof *spell + bytes);

    if (!spell) {
        perror("weir");
        return NULL;
    }

    const char **pluck = spell + bytes, **to = spell;
    const char **end = add_pluck(pluck, (int)*count, (char **)words);
    char *text = (char *)(spell + 2 * bytes);

    if (!end) {
        free((void *)spell);
        return NULL;
    }
    if ((size_t)optind < *count)
        *to++ = "zline";
    for (size_t i = (size_t)optind; i < *count; i++) {
        bool plain = !strpbrk(words[i], "./"); /* it could be taken for a verb */

        *to++ = strcmp(words[i], "-") ? text : "/dev/stdin";
        text = stpcpy(stpcpy(text, plain ? "./" : ""), words[i]) + 1;
    }
    memmove((void *)to, (const void *)pluck, (size_t)(end - pluck) * sizeof *spell);
    *count = (size_t)(to - spell) + (size_t)(end - pluck);
    return spell;
}

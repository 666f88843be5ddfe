#include "base/suggest.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <stdio.h>

enum { LONGEST = sizeof((struct suggestion){ 0 }).best - 1 };

struct suggestion suggestion_for(struct str typed)
{
    return (struct suggestion){ .typed = typed, .distance = SIZE_MAX };
}

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/*
 * Count the letters to add, drop, change or swap with a neighbour (the optimal string alignment
 * distance). Letter case costs nothing.
 */
static size_t edit_distance(struct str a, struct str b)
{
    size_t rows[3][LONGEST + 1] = { 0 };

    for (size_t i = 0; i <= a.len; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

        for (size_t j = 0; j <= b.len; j++) {
            if (!i || !j) {
                row[j] = i + j;
                continue;
            }
            row[j] = min_size(min_size(above[j], row[j - 1]) + 1,
                              above[j - 1] + !alike(a.bytes[i - 1], b.bytes[j - 1]));
            if (i > 1 && j > 1 && alike(a.bytes[i - 1], b.bytes[j - 2]) &&
                alike(a.bytes[i - 2], b.bytes[j - 1]))
                row[j] = min_size(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a.len % 3][b.len];
}

void suggestion_consider(struct suggestion *suggestion, struct str candidate)
{
    struct str typed = suggestion->typed;

    if (typed.len > LONGEST || candidate.len > LONGEST)
        return;

    size_t distance = edit_distance(typed, candidate);
    size_t tolerance = min_size(1 + typed.len / 6, 3);

    if (distance > tolerance || distance >= max_size(typed.len, 1) ||
        distance > suggestion->distance)
        return;
    if (distance == suggestion->distance && str_compare(candidate, str_of(suggestion->best)) > 0)
        return;
    suggestion->distance = distance;
    snprintf(suggestion->best, sizeof suggestion->best, "%.*s", STR_ARG(candidate));
}

void suggestion_consider_files(struct suggestion *suggestion)
{
    struct str typed = suggestion->typed;
    const char *slash = memrchr(typed.bytes, '/', typed.len);
    struct str folder = str_between(typed.bytes, slash ? slash + 1 : typed.bytes);
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%.*s.", STR_ARG(folder));

    DIR *entries = opendir(path);

    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        snprintf(path, sizeof path, "%.*s%s", STR_ARG(folder), entry->d_name);
        if (entry->d_name[0] != '.')
            suggestion_consider(suggestion, str_of(path));
    }
    closedir(entries);
}

bool suggestion_offer(const struct suggestion *suggestion, struct error *err)
{
    if (suggestion->best[0])
        error_set_hint(err, "did you mean %s?", suggestion->best);
    return false;
}

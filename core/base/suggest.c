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

/* Offer a candidate that no count of letters would find, unless a nearer one has been. */
static void fall_back_on(struct suggestion *suggestion, const char *candidate)
{
    if (suggestion->distance == SIZE_MAX && strlen(candidate) <= LONGEST &&
        (!suggestion->best[0] || strcmp(candidate, suggestion->best) < 0))
        stpcpy(suggestion->best, candidate);
}

/* Whether a file has that name, but perhaps for its extensions. */
static bool is_named(const char *file, struct str name)
{
    return !strncmp(file, name.bytes, name.len) && (!file[name.len] || file[name.len] == '.');
}

static void consider_folder(struct suggestion *suggestion, struct str folder, struct str name)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%.*s.", STR_ARG(folder));

    DIR *entries = opendir(path);

    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (entry->d_name[0] == '.')
            continue;
        snprintf(path, sizeof path, "%.*s%s", STR_ARG(folder), entry->d_name);
        suggestion_consider(suggestion, str_of(path));
        if (name.len && is_named(entry->d_name, name))
            fall_back_on(suggestion, path);
    }
    closedir(entries);
}

static struct str folder_of(struct str path)
{
    const char *slash = memrchr(path.bytes, '/', path.len);

    return str_between(path.bytes, slash ? slash + 1 : path.bytes);
}

void suggestion_consider_files(struct suggestion *suggestion)
{
    consider_folder(suggestion, folder_of(suggestion->typed), STR(""));
}

void suggestion_consider_paths(struct suggestion *suggestion)
{
    struct str folder = folder_of(suggestion->typed);
    struct str name = str_after(suggestion->typed, folder.len);

    consider_folder(suggestion, folder, name);
    if (folder.len && !suggestion->best[0])
        consider_folder(suggestion, STR(""), name);
}

bool suggestion_offer(const struct suggestion *suggestion, struct error *err)
{
    if (suggestion->best[0])
        error_set_hint(err, "did you mean %s?", suggestion->best);
    return false;
}

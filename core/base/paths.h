/* Paths, globs and folders, as users type them, are expanded here to the names of files. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/context.h"

struct paths {
    const char **items;
    size_t count;
};

bool paths_add(struct paths *paths, struct arena *arena, struct str path, struct error *err);

/*
 * Add the file that pattern names or, where there is none, what it matches after expanding ~ and
 * globs, in byte order. It is an ERROR_SPELL if that is nothing. Tells the context's listener,
 * unless context is NULL.
 */
bool paths_expand(struct paths *paths, struct arena *arena, struct context *context,
                  const char *pattern, struct error *err);

/* Add folder/name for each entry of folder, dot files too, in byte order. Tells the listener. */
bool paths_list(struct paths *paths, struct arena *arena, struct context *context,
                const char *folder, struct error *err);

/* path with a leading ~/ expanded, or NULL where memory runs out. */
const char *path_expand_home(struct arena *arena, const char *path);

/* Append a path and a newline. A tab or a newline in it is \t or \n, so that it stays one cell. */
void path_print_row(struct buf *out, const char *path);

/* Undo those escapes in place, if the result names a file and the escaped text does not. */
void path_read_row(char *path);

/* As strcmp, but a slash sorts first, as it does when each folder's entries are sorted in turn. */
int path_compare(const char *left, const char *right);

bool path_is_folder(const char *path); /* or a link to one */

bool path_is_glob(const char *pattern); /* it has a wildcard, and is not itself a file's name */

/* Whether paths_expand would find anything. */
bool path_matches(const char *pattern);

/* The extension without its dot, past that of a codec: "csv" for a.csv.gz. Empty if none. */
struct str path_extension(const char *path);

/* Whether that is, in any letter case, one of the words of a list. */
bool path_has_extension(const char *path, const char *list);

/* Report a missing file, and offer the nearest name in its folder. */
bool path_missing(const char *path, struct span at, struct error *err);

/* Paths such as out/year={year}/{city}.csv, which stand for a file for each value. */
#pragma once

#include "base/dict.h"
#include "base/paths.h"
#include "io/partitions/folders.h"

struct placeholder {
    struct str before; /* the text since the last placeholder */
    struct str name;
    bool is_folder; /* it is all of the value in a folder name={name} */
};

struct path_template {
    struct placeholder *items;
    size_t count;
    struct str after; /* the text past the last placeholder */
};

bool path_is_template(struct str path);

/* These two give false or NULL only where memory runs out. */
bool template_parse(struct path_template *template, struct str path, struct arena *arena);
const char *template_glob(const struct path_template *template, struct arena *arena);

/* The paths that a template has given so far. Zeroed, there are none. */
struct template_paths {
    struct paths paths;
    struct dict by_folded; /* those paths, by their lower case */
    struct dict spellings; /* the first spelling of each value, by its lower case */
    struct arena arena;
};

/*
 * Add the path for a string or a nil in each placeholder. It stays within the template's folder, is
 * not hidden, and differs from all earlier ones even where a file system ignores letter case.
 */
bool template_fill(const struct path_template *template, const struct value *values,
                   struct template_paths *made, struct error *err);

bool template_paths_have(struct template_paths *made, const char *path);
void template_paths_release(struct template_paths *made);

/*
 * Many files that take their places together or not at all. They are written in a hidden folder,
 * and then renamed. A folder that is new comes by one rename, with all that is in it.
 */
#pragma once

#include "base/paths.h"

/* Zeroed, it is safe to release. */
struct draft_tree {
    struct arena arena;
    const char *aside;    /* the hidden folder */
    size_t base;          /* the length of the folder that it is in, with which all paths start */
    struct paths paths;   /* of the files so far */
    struct paths renames; /* in pairs, from and to, so that they can be undone */
};

/* All the files will be below the last slash of `prefix`, which need not exist. */
bool draft_tree_open(struct draft_tree *tree, struct str prefix, struct error *err);

/* Start a file, and give a descriptor to write it through; or -1. */
int draft_tree_create(struct draft_tree *tree, const char *path, struct error *err);

/* Close the latest file. It takes the mode of any that it will replace, if it may replace that. */
bool draft_tree_close(struct draft_tree *tree, int fd, struct error *err);

/* Put the files in their places, and remove those others and the folders that they leave empty. */
bool draft_tree_commit(struct draft_tree *tree, struct paths removed, struct error *err);

void draft_tree_release(struct draft_tree *tree);

/* The source of all bytes that come from files and pipes. */
#pragma once

#include "base/paths.h"
#include "plan/bind.h"

/* Append the bytes of files, decompressed. A folder gives its listing. */
bool bind_files(struct binder *binder, struct paths paths);

/*
 * Append the bytes of a file as `tail -F` would: wait for more, and reopen it when it is rotated.
 */
bool bind_followed_file(struct binder *binder, const char *path);

/* Start a plan with a descriptor that is already open. */
bool bind_stdin(struct binder *binder, int fd);

/* Drive files downstream from the finish of a step that gives bytes. Each batch has its origin. */
bool step_drive_files(struct step *step, struct paths paths, struct error *err);

/* The same for a descriptor, which stays the caller's. If raw, nothing is decompressed. */
bool step_drive_fd(struct step *step, int fd, const char *name, bool raw, struct error *err);

/* A program's output. When it ends or is malformed, ended_well checks the program's exit status. */
struct printout {
    int fd;
    const char *name;
    bool (*ended_well)(void *arg, struct error *err);
    void *arg;
};

/* As step_drive_fd, but an unfinished last record passes only if the program has ended well. */
bool step_drive_printout(struct step *step, const struct printout *printout, struct error *err);

extern const struct node_type files_node; /* its params start with a struct paths */
extern const struct node_type stdin_node;

/*
 * Whether a plan only reads and parses plain files, with no notes, so that it is cheap to run
 * twice.
 */
bool plan_only_reads(const struct rel *plan);

/* The source of all bytes that come from files and pipes. */
#pragma once

#include "base/paths.h"
#include "plan/bind.h"

/* Append the bytes of files, decompressed. A folder gives its listing. */
bool bind_files(struct binder *binder, struct paths paths);

/* Some whole records of a file that is not compressed. */
struct byte_range {
    uint64_t from, to; /* from is 0, or where a record starts */
    uint64_t lines;    /* between the header and `from` */
    /* The file need not end at `to`, so an unfinished record and a possible footer are not read. */
    bool is_open;

    /* The run of an open range sets these. */
    uint64_t end, end_lines; /* as `from` and `lines`, for what was not read */
    _Atomic uint64_t hash;   /* of all the bytes up to `to`: see hash_pages */
};

enum { HASH_PAGE_BYTES = 4 << 10 };

/* The hash of a range is the sum of these, over pieces that start at whole pages from its start. */
uint64_t hash_pages(struct str bytes, uint64_t offset);

/* As bind_files, for a range of one file if that is not NULL. */
bool bind_file_range(struct binder *binder, struct paths paths, struct byte_range *range);

/* The range whose bytes a framing node takes, or that an operator reads; or NULL. */
struct byte_range *node_byte_range(const struct node *node);
struct byte_range *rel_byte_range(const struct rel *rel);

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
extern const struct node_type stdin_node, follow_node;

/*
 * Whether a plan only reads and parses plain files, with no notes, so that it is cheap to run
 * twice.
 */
bool plan_only_reads(const struct rel *plan);

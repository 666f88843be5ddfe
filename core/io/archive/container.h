/*
 * An archive whose entries, its members, can be read in any order and from any thread.
 *
 * An extractor only goes forward, so to start one for each member would take quadratic time.
 * Members are therefore unpacked, end to end, into one scratch file as they are listed. A large one
 * that an extractor can skip to is left where it is. No member's name is ever used as a path.
 */
#pragma once

#include "base/dict.h"
#include "format/extractor.h"
#include "io/typed/source.h"

struct member {
    const struct container *container;
    struct entry_header header;
    const char *key;               /* its name, without the likes of ./ and ../ */
    const char *path;              /* for messages: logs.zip/may.log */
    const struct member *namesake; /* the one before it that has the same key, or NULL */
    size_t number;                 /* of the headers before its own */
    bool is_replaced;              /* by a later one of the very same name */
    bool is_unpacked;
    uint64_t offset; /* in the scratch file, if so */
};

/* A zeroed one is safe to release. */
struct container {
    const char *path;
    struct seekable seekable;
    bool is_compressed; /* as a whole, so it is read as a stream */
    struct member **members;
    size_t count;
    struct dict latest; /* of the members that have each key */
    int scratch;
    uint64_t unpacked; /* bytes */
    struct arena arena;
};

/* container.c */

/* Find where a file's bytes can be read at any offset, unless it is compressed. */
bool container_locate(struct container *container, const char *path, struct context *context,
                      struct error *err);

/* The same for any input, as a container that lasts as the plan does. NULL with the error set. */
struct container *binder_container(struct binder *binder, struct read_input input);

/* Learn the members, once. Without `unpack`, only a few should be read. */
bool container_list(struct container *container, bool unpack, struct context *context,
                    struct error *err);
void container_release(struct container *container);

/* Sets *member to the last one of that name, or to NULL. False where memory runs out. */
bool container_find(const struct container *container, const char *name,
                    const struct member **member);

/* The member that a link leads to, or the member itself. NULL with the error set. */
const struct member *member_follow(const struct member *member, struct error *err);

/* Open the content of a member, through any link, and decompressed. */
bool member_open(struct input *input, const struct member *member, struct context *context,
                 struct error *err);

/* Whether its content lies as it is in the scratch file; and if so, where. */
bool member_as_seekable(const struct member *member, struct seekable *seekable);

/* members.c */

struct members {
    const struct member **items;
    size_t count;
};

/* As step_drive_files and bind_files. */
bool step_drive_members(struct step *step, struct members members, struct error *err);
bool bind_members(struct binder *binder, const struct read_input *inputs, size_t count);

/* If the input is a member, give it a plan of its bytes. */
bool input_as_stream(struct binder *binder, struct read_input *input);

/* The members that a folder of the same files would give, by name. `pattern` may be NULL. */
bool container_choose(const struct container *container, const char *pattern, struct arena *arena,
                      struct members *chosen, struct error *err);

bool path_names_archive(const char *path); /* by its extension */

/* Where a path leads into an archive, as logs.zip/may.log does, the length of the archive's; else
 * 0. */
size_t archive_path_length(const char *path);

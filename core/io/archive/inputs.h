/* Archives and workbooks among the inputs of `open`. */
#pragma once

#include "io/archive/container.h"

struct inputs {
    struct read_input *items;
    size_t count;
    struct schema keys; /* of partitioned folders */
    bool pruned;
};

/* Add an input of that path, in the format of the request or the extension. NULL with the error
 * set. */
struct read_input *inputs_add(struct binder *binder, struct inputs *inputs, const char *path,
                              const struct open_request *request);

/*
 * From `first` on, put the members of each archive in its place, and give each workbook the bytes
 * of its sheet. `pattern` chooses among the members, unless it is NULL.
 */
bool inputs_unpack(struct binder *binder, struct inputs *inputs, size_t first, const char *pattern,
                   const struct open_request *request);

/*
 * Framing splits a stream of bytes into batches of whole records, and carries each chunk's
 * unfinished last record over to the next. It is the only serial part of reading, so a framer
 * should do no more than find where the last record ends.
 */
#pragma once

#include "plan/bind.h"

struct framer {
    const char *record; /* what to call one in a message: "line" */
    size_t state_size;  /* zeroed at the start of each file */
    /*
     * Scan the file's next bytes, and give how many of them come before the end of the last record
     * that ends in them; 0 if none does. No byte is shown twice. Where that end lies within
     * something that holds the records, as a JSON array does, set *within.
     */
    size_t (*scan)(const void *params, void *state, const struct simd *simd, size_t file,
                   struct str bytes, bool *within);
    const void *params;
    bool marks_ends;  /* a file's last batch keeps origin.ends_file, for the next node to clear */
    const char *hint; /* for a record that passes the limit; or NULL */
    /* If this is set, bytes that have no such quote are shown only from their last newline on. */
    char quote;
};

/*
 * Frame the plan so far, which gives bytes. Each batch is then lines of text that hold whole
 * records, with origin.line set. The end of a file ends its last record, and supplies the newline
 * that it may lack. The framer must last as long as the plan.
 */
bool bind_frame(struct binder *binder, const struct framer *framer);

extern const struct framer line_framer;

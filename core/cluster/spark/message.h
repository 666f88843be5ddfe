/*
 * What passes through the pipes between weir and the Python in share/spark. A message is a tag and
 * a length, of four bytes each, and then that many bytes. Python reads the tags, the JSON of a job
 * and nothing else. Both ends of all other content are the same program, so numbers are native.
 */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"

/* A tag that is not negative marks a block of rows, and names the task that is to receive it. */
enum message_tag {
    MESSAGE_READY = -1,  /* from the driver: the number of cores, in decimal */
    MESSAGE_JOB = -2,    /* to the driver: the graph of stages, as JSON */
    MESSAGE_BRIEF = -3,  /* to every task of that job */
    MESSAGE_TASK = -4,   /* to one task: a struct task_id */
    MESSAGE_REPORT = -5, /* the last from a task */
    MESSAGE_CANCEL = -6, /* to the driver */
    MESSAGE_DONE = -7,   /* from the driver: empty, or why the job has failed */
    MESSAGE_FILE = -8,   /* to a map task: the path that the next lines come from */
};

struct message {
    int32_t tag;
    struct str bytes; /* padded */
};

/* Gives false, with the cause in errno. */
bool message_write(int fd, int32_t tag, struct str bytes);

/* The bytes that have come through a pipe. A zeroed stream is empty. */
struct message_stream {
    struct buf bytes;
    size_t taken;
    bool ended;
};

/* Read once, which waits unless the pipe is ready. Earlier messages are no longer valid. */
bool message_stream_fill(struct message_stream *stream, int fd, struct error *err);

/* Take the next message, if all of it has come. */
bool message_take(struct message_stream *stream, struct message *message);

/* The content of a message is a series of numbers and texts. */

void put_number(struct buf *out, uint64_t number);
void put_text(struct buf *out, struct str text);
void put_error(struct buf *out, const struct error *error); /* which may be of no kind */

/* Past the end, these give 0 and empty text. A text is followed by NUL. */
uint64_t take_number(struct str *content);
struct str take_text(struct str *content);
void take_error(struct str *content, struct error *error);

/* Copy a text that holds items of this size to the arena. Gives NULL where memory runs out. */
void *take_array(struct str *content, size_t size, size_t *count, struct arena *arena);

/* The dot commands. */
#pragma once

#include "session/session.h"
#include "session/statement.h"

enum command_argument {
    COMMAND_NOTHING,
    COMMAND_NAMES, /* one or more, for each of which it runs */
    COMMAND_PATH,
    COMMAND_WORD,   /* which may be left out: its text is then NULL */
    COMMAND_PHRASE, /* the same, or several words as one */
    COMMAND_SPELL,
};

struct dot_command {
    const char *name; /* with its dot */
    const char *synopsis;
    const char *help; /* the first sentence stands alone as a hint */
    enum command_argument argument;
    bool (*run)(struct run *run, const struct word *word);
    bool (*run_spell)(struct run *run, const struct spell *spell); /* for COMMAND_SPELL */
};

extern const struct dot_command dot_commands[]; /* ended by an entry with no name */

const struct dot_command *command_find(struct str name);

/* Parse a command's arguments, which the run's parser is left after, and run it. */
bool command_eval(struct run *run, struct str cell, const struct statement *statement);

bool command_help(struct run *run, const struct word *topic);
bool command_stages(struct run *run, const struct spell *spell);
bool command_export(struct run *run, const struct word *path);
bool command_space(struct run *run, const struct word *unused);
bool command_free(struct run *run, const struct word *what);

/* A small table that a command builds row by row, and shows as any result is shown. */
struct listing {
    struct run *run;
    const char *header; /* the columns' names, separated by spaces */
    struct value *cells;
    size_t count;
    bool failed;
};

void listing_add(struct listing *listing, struct str text);
void listing_add_count(struct listing *listing, uint64_t count);
void listing_add_printed(struct listing *listing, void (*print)(struct buf *, uint64_t),
                         uint64_t n);
bool listing_show(struct listing *listing);

/* Show rows at hand, under a title or NULL. */
bool show_batches(struct run *run, const struct schema *schema, const struct batch *batches,
                  size_t count, const char *title);

/* A folder that has moved starts with no session. If its old one has this name, say where that is.
 */
void space_hint_at_lost_name(struct run *run, struct str word);

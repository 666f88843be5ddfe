/*
 * What a statement sends to a cluster: its spell, the names that it has seen, and how many of its
 * stages the tasks are to bind. They bind only as far as that is cheap and does nothing else.
 */
#pragma once

#include "plan/bind.h"

struct run;
struct spark;

struct prefix {
    const struct rel *plan;
    size_t end; /* of its text in the cell */
};

struct shipment {
    bool is_open;  /* more stages may be added */
    bool explains; /* set this before binding, in a passive run that is to show the stages */
    const struct plan_cache *stage_cache; /* or NULL */

    struct prefix *prefixes; /* up to each of those stages */
    size_t count;
    size_t stages;              /* of the prefix that was last looked at */
    const struct rel *on_spark; /* what stands for that prefix */
    bool is_used;               /* some plan has stages on the workers */
};

/* If the session has a cluster, let plans of this binding run there. */
bool shipment_open(struct run *run, struct binder *binder);

/* Tasks take the layouts that the driver has sniffed, so none reads the head of every file. */
bool share_layouts(struct binder *binder, struct str known);

/* After each stage of the spell is bound. */
bool shipment_note_stage(struct run *run, struct binder *binder, const struct stage *stage);

/* As in struct host. */
struct spark *session_spark(void *self, struct error *err);

bool command_cluster(struct run *run, const struct word *master);

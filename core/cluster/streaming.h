/* What the flags of Hadoop Streaming and its -D settings share. */
#pragma once

#include "cluster/job.h"
#include "lang/syntax/parser.h"

struct flags {
    struct parser *parser;
    struct job *job;
    struct job_ends ends;
    struct word mapper, combiner, reducer, partitioner, master;
    struct str last; /* flag, as -input and -file take several values */
    bool compares_by_fields;
    unsigned partition_fields; /* of the key, where a setting counts them; else 0 */
};

bool streaming_set_reducers(struct flags *flags, const struct word *value);

/* NAME=VALUE for the tasks' environment. A setting is also honoured or refused. */
bool streaming_add_variable(struct flags *flags, const struct word *pair, bool is_setting);

/* Settle what depends on several settings, once all are read. */
bool streaming_settle(struct flags *flags);

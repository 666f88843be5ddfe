/* The output of --events, which is for programs: rows as Arrow, and all else as lines of JSON. */
#pragma once

#include "weir.h"

struct events {
    int fd;
    uint64_t start, end; /* on standard output, of the rows that no display has yet claimed */
    int failure;         /* the errno of the first event that could not be sent */
};

struct weir_output events_output(struct events *events);
void events_report(struct events *events, const struct weir_error *error);

/* Results on a terminal: tables that fit, a screen at a time. */
#pragma once

#include "plan/bind.h"
#include "view/sample.h"

struct run;

/* The rows of the last result that `.more` pages through. */
struct pager {
    struct sample sample;
    size_t next; /* the first that has not been shown */
};

/* As result_show. */
bool screen_show(struct run *run, struct binder *binder, const char *title);

bool command_more(struct run *run, const struct word *unused);

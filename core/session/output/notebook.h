/* A result in a notebook is a small table or a picture, with an alternative in plain text. */
#pragma once

#include "plan/bind.h"

struct run;

/* As result_show. */
bool notebook_show(struct run *run, struct binder *binder, const char *title);

/* With `speaking` held: show the rows so far, and how the work is going. */
void notebook_report(struct run *root, double share, struct str summary);

/* Say which cell a run continues, if any, where its result has no footer for that. */
bool notebook_tell_continued(struct run *run);

/* The next rows of the last result. */
bool notebook_show_more(struct run *run);

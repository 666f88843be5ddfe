/* Results on a terminal: tables that fit, a screen at a time. */
#pragma once

#include "plan/bind.h"

struct run;

/* As result_show. */
bool screen_show(struct run *run, struct binder *binder, const char *title);

bool command_more(struct run *run, const struct word *unused);

bool screen_show_title(struct run *run, const char *title);

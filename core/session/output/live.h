/* A live display: the summary of a followed file, redrawn as the file grows. */
#pragma once

#include "plan/bind.h"

struct run;

/*
 * Give a lowered plan a live display, if it counts, groups or plots a followed file and its result
 * is for a screen. False, with the binder's error set, where memory runs out.
 */
bool live_attach(struct run *run, struct binder *binder, const struct node **plan);

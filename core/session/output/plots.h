/* Showing a plot on a screen. */
#pragma once

#include "lang/verbs/plot.h"

struct run;

/* bind_drawing, in the forms that the run's screen needs. */
struct drawing *plot_bind_for_screen(struct run *run, struct binder *binder);

/* Show a drawing that has been filled, under a title unless that is NULL. */
bool plot_show_drawing(struct run *run, const struct drawing *drawing, const char *title);

/* Run a plan that ends in a plot, and show it. */
bool plot_show(struct run *run, struct binder *binder);

/* The rows of a plot are its plain text, unless `save` asks for a picture. */
#pragma once

#include "plan/bind.h"
#include "view/plot/draw.h"

extern const struct node_type plot_node; /* whose finish leaves its state as it was */

bool is_plot(const struct rel *plan);

/* A plot as a screen shows it. Each buffer is ended by NUL. */
struct drawing {
    struct text_room room;
    bool pictures; /* whether the last two are wanted */
    struct buf text, svg, vega_lite;
};

/*
 * Have the plot that ends the plan so far also fill a drawing, each time that it finishes. The
 * drawing lasts until the run is over. NULL, with the error set, where memory runs out.
 */
struct drawing *bind_drawing(struct binder *binder, struct text_room room, bool pictures);

/* `save x.png` and `save x.svg`. */
bool bind_save_picture(struct binder *binder, const struct stage *stage);

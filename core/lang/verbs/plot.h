/* A plot is drawn as text, unless what follows it asks for another picture. */
#pragma once

#include "plan/bind.h"
#include "view/gnuplot.h"

bool is_plot(const struct rel *plan);

/* Have the plot that ends the plan so far give these pictures, with a NUL between two. */
bool bind_pictures(struct binder *binder, struct picture first, const struct picture *second);

/* `save x.png` and `save x.svg`. */
bool bind_save_picture(struct binder *binder, const struct stage *stage);

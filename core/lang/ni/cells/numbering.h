/* ni's ,z: the distinct values of some columns, numbered in the order in which they appear. */
#pragma once

#include "engine/node.h"

extern const struct node_type numbering_node; /* its params are a struct columns */

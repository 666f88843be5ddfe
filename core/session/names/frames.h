/*
 * A frame is a name that stands for an Arrow file, in this process only. It hides a stored name,
 * but not from the stored definitions that are made from that one.
 */
#pragma once

#include "session/session.h"

/* The frame's path, or NULL. */
const char *frame_find(struct run *run, struct str name);

/* A frame's file is no source of what is made from it, as no later process will find it. */
bool is_frame_path(const struct weir *weir, const char *path);

void frames_remove(struct weir *weir, const char *name);

/* For struct host: read a frame, or else do as use_name. */
bool use_frame_or_name(struct binder *binder, const struct word *name);

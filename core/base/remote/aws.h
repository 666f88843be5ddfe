/* The settings that AWS's tools share. They come from variables and two files, and nowhere else. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Each is NULL where it is not set. */
struct aws_settings {
    const char *key_id, *secret, *token;
    const char *region;
    const char *endpoint; /* of a service other than Amazon's */
    const char *certificates;
};

bool aws_settings_read(struct aws_settings *settings, struct arena *arena, struct error *err);

bool aws_is_region(const char *text); /* and so is safe in the name of a host */

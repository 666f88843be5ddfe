/* Time zones, from the system's TZif files (RFC 8536). A loaded zone is immutable. */
#pragma once

#include "base/arena.h"
#include "base/calendar/calendar.h"
#include "base/error.h"

struct zone;

/* A stretch of time through which a zone's clocks are not changed. */
struct zone_period {
    int64_t start, end; /* the end is the start of the next */
    struct utc_offset offset;
};

/* By a padded name such as Europe/Oslo, UTC or +05:30. Files are under TZDIR, if that is set. */
const struct zone *zone_load(struct arena *arena, struct str name, struct error *err);

struct zone_period zone_period_at(const struct zone *zone, int64_t seconds);

/*
 * The instant at which the zone's clocks show a time, given as if in UTC. Of a time that they show
 * twice it is the first, and one that they skip moves forward by the gap.
 */
int64_t zone_instant_of(const struct zone *zone, int64_t local);

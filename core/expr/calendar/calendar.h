/* Times as people write them, and as seconds since 1970 in UTC. No time zone file is read. */
#pragma once

#include "base/civil.h"
#include "base/str.h"

struct instant {
    int64_t seconds;
    double fraction; /* from 0, and below 1 */
};

enum time_reading { TIME_READ, TIME_UNKNOWN, TIME_AMBIGUOUS /* as 03/04/2024 is */ };

/* Padded text: ISO 8601, web logs, mail headers, and dates in which day and month can be told
 * apart. */
enum time_reading time_read(struct str text, struct instant *instant);

/* As strptime, where %f is also the digits of a fraction. All of the padded text must be used. */
bool time_read_as(struct str text, struct str format, struct instant *instant);

extern const char month_names[12][16];

/* As strftime, with %f for microseconds, into room for time_print_size bytes. Returns the end. */
char *time_print(char *to, struct instant instant, struct str format);

static inline size_t time_print_size(struct str format)
{
    return 32 * format.len;
}

/*
 * A TZif file lists a zone's transitions up to some year. It ends with a rule for the years after,
 * in the syntax of the POSIX variable TZ, such as CET-1CEST,M3.5.0,M10.5.0/3.
 */
#include "base/calendar/zone.h"

#include "base/buf.h"
#include "base/calendar/reader.h"
#include "base/os/file.h"
#include "base/os/system.h"

#include <endian.h>

enum {
    HEADER_SIZE = 44,
    TYPE_SIZE = 6,
    HOUR = 3600,
    OFFSET_MAX = 26 * HOUR,
};

/* When in each year the clocks change. */
struct change {
    char form; /* M: by month, week and weekday. J: by a day that never counts 29 February. */
    int month, week, day;
    int32_t clock; /* seconds from local midnight */
};

struct zone {
    /* offsets[i] holds until transitions[i]. The last holds after them all, unless there is a rule.
     */
    size_t count;
    int64_t *transitions;
    struct utc_offset *offsets;

    bool has_rule;
    struct utc_offset standard, summer;
    struct change to_summer, to_standard;
};

/* The rule */

static bool take_name(struct reader *r, struct utc_offset *offset)
{
    bool quoted = take(r, '<');
    size_t len = 0;

    while (len < sizeof offset->name - 1 &&
           (quoted ? peek(r) && peek(r) != '>' : is_letter(peek(r))))
        offset->name[len++] = *r->next++;
    return len && (!quoted || take(r, '>'));
}

/* 2, -1 or 3:45:30, as seconds. */
static int32_t take_duration(struct reader *r)
{
    int sign = take(r, '-') ? -1 : 1, hours, minutes = 0, seconds = 0;

    take(r, '+');
    take_digits(r, 3, &hours);
    if (take(r, ':'))
        take_digits(r, 2, &minutes);
    if (take(r, ':'))
        take_digits(r, 2, &seconds);
    return sign * (hours * HOUR + minutes * 60 + seconds);
}

static bool take_change(struct reader *r, struct change *change)
{
    if (!take(r, ','))
        return false;
    change->form = peek(r);
    if (take(r, 'M')) {
        take_digits(r, 2, &change->month);
        take(r, '.');
        take_digits(r, 1, &change->week);
        take(r, '.');
    }
    take(r, 'J');
    if (!take_digits(r, 3, &change->day))
        return false;
    change->clock = take(r, '/') ? take_duration(r) : 2 * HOUR;
    return true;
}

/* The rule's offsets count west. With no summer time, the file's last offset holds for good. */
static bool read_rule(struct zone *zone, struct str text)
{
    struct reader r = { text.bytes, text.bytes + text.len };

    if (!take_name(&r, &zone->standard))
        return !text.len;
    zone->standard.seconds = -take_duration(&r);
    zone->has_rule = take_name(&r, &zone->summer);
    if (!zone->has_rule)
        return r.next == r.end;
    zone->summer.seconds = peek(&r) == ',' ? zone->standard.seconds + HOUR : -take_duration(&r);
    return take_change(&r, &zone->to_summer) && take_change(&r, &zone->to_standard) &&
           r.next == r.end;
}

static int64_t change_instant(const struct change *change, int year,
                              const struct utc_offset *before)
{
    int64_t days = days_since_epoch(year, 1, 1) + change->day;

    if (change->form == 'J')
        days -= change->day < 60 || days_in_month(year, 2) == 28;
    if (change->form == 'M') {
        int64_t first = days_since_epoch(year, change->month, 1);
        int skipped = (change->day + 7 - weekday_of(first)) % 7 + (change->week - 1) * 7;

        /* Week 5 is the last, even in a month that has only four of that weekday. */
        days = first + skipped - (skipped >= days_in_month(year, change->month) ? 7 : 0);
    }
    return days * DAY + change->clock - before->seconds;
}

static void narrow(struct zone_period *period, int64_t seconds, int64_t transition,
                   const struct utc_offset *after)
{
    if (transition > seconds && transition < period->end)
        period->end = transition;
    if (transition <= seconds && transition >= period->start) {
        period->start = transition;
        period->offset = *after;
    }
}

static void apply_rule(const struct zone *zone, int64_t seconds, struct zone_period *period)
{
    int around = time_split(seconds).tm_year + 1900;

    for (int year = around - 1; year <= around + 1; year++) {
        narrow(period, seconds, change_instant(&zone->to_summer, year, &zone->standard),
               &zone->summer);
        narrow(period, seconds, change_instant(&zone->to_standard, year, &zone->summer),
               &zone->standard);
    }
}

/* The file */

struct header {
    size_t universal, standard, leaps, transitions, types, letters; /* how many there are of each */
};

static uint32_t load_be32(const char *bytes)
{
    uint32_t word;

    memcpy(&word, bytes, sizeof word);
    return be32toh(word);
}

/* Take a header and its block, in which a time has that width. NULL if the file lacks them. */
static const char *take_block(struct str *file, size_t width, struct header *header)
{
    if (file->len < HEADER_SIZE || !str_starts_with(*file, STR("TZif")))
        return NULL;

    const char *block = file->bytes + HEADER_SIZE;

    *header = (struct header){ load_be32(block - 24), load_be32(block - 20), load_be32(block - 16),
                               load_be32(block - 12), load_be32(block - 8),  load_be32(block - 4) };

    size_t size = HEADER_SIZE + header->transitions * (width + 1) + header->types * TYPE_SIZE +
                  header->letters + header->leaps * (width + 4) + header->standard +
                  header->universal;

    if (size > file->len)
        return NULL;
    *file = str_after(*file, size);
    return block;
}

static bool read_offset(const struct header *header, const char *types, size_t index,
                        struct utc_offset *offset)
{
    if (index >= header->types)
        return false;

    const char *type = types + index * TYPE_SIZE, *letters = types + header->types * TYPE_SIZE;
    size_t name = (uint8_t)type[5];

    if (name >= header->letters)
        return false;
    *offset = (struct utc_offset){ (int32_t)load_be32(type) };
    memccpy(offset->name, letters + name, '\0',
            min_size(header->letters - name, sizeof offset->name - 1));
    return offset->seconds > -OFFSET_MAX && offset->seconds < OFFSET_MAX;
}

/* The first block has 32-bit times, for old readers. Zones that count leap seconds are refused. */
static bool read_file(struct zone *zone, struct arena *arena, struct str file)
{
    struct header header;
    const char *block = take_block(&file, 4, &header) ? take_block(&file, 8, &header) : NULL;

    if (!block || header.leaps)
        return false;

    const uint8_t *indexes = (const uint8_t *)block + header.transitions * 8;
    const char *types = block + header.transitions * 9;

    zone->count = header.transitions;
    zone->transitions = ARENA_ARRAY(arena, int64_t, zone->count + 1);
    zone->offsets = ARENA_ARRAY(arena, struct utc_offset, zone->count + 1);
    if (!zone->transitions || !zone->offsets || !read_offset(&header, types, 0, zone->offsets))
        return false;
    for (size_t i = 0; i < zone->count; i++) {
        zone->transitions[i] = (int64_t)be64toh(load_u64(block + i * 8));
        if (!read_offset(&header, types, indexes[i], &zone->offsets[i + 1]))
            return false;
    }
    return read_rule(zone, str_trim(file));
}

static bool load_file(struct zone *zone, struct arena *arena, struct str name)
{
    const char *folder = from_environment("TZDIR");
    struct str path =
        arena_printf(arena, "%s/%.*s", folder ? folder : "/usr/share/zoneinfo", STR_ARG(name));
    struct buf file = { 0 };

    /* A name may come from data. With no point in it, it cannot leave the folder. */
    bool loaded = path.bytes && str_is_word(name, "/+-") && file_read(path.bytes, &file) &&
                  read_file(zone, arena, buf_str(&file));

    buf_release(&file);
    return loaded;
}

const struct zone *zone_load(struct arena *arena, struct str name, struct error *err)
{
    struct zone *zone = ARENA_NEW(arena, struct zone);
    int32_t fixed;

    if (!zone) {
        error_memory(err);
        return NULL;
    }
    if (load_file(zone, arena, name))
        return zone;
    if (time_read_offset(name, &fixed)) {
        *zone = (struct zone){ .offsets = &zone->standard, .standard = { fixed } };
        memcpy(zone->standard.name, name.bytes, min_size(name.len, sizeof zone->standard.name - 1));
        return zone;
    }
    error_set(err, ERROR_FAILED, NO_SPAN, 0, "there is no time zone %.*s", STR_ARG(name));
    error_set_hint(err, "write a name such as \"Europe/Oslo\", from the package tzdata, or an "
                        "offset such as \"+05:30\"");
    return NULL;
}

/* Conversions */

struct zone_period zone_period_at(const struct zone *zone, int64_t seconds)
{
    size_t low = 0, high = zone->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (zone->transitions[middle] <= seconds)
            low = middle + 1;
        else
            high = middle;
    }

    struct zone_period period = { low ? zone->transitions[low - 1] : INT64_MIN,
                                  low < zone->count ? zone->transitions[low] : INT64_MAX,
                                  zone->offsets[low] };

    if (low == zone->count && zone->has_rule)
        apply_rule(zone, seconds, &period);
    return period;
}

int64_t zone_instant_of(const struct zone *zone, int64_t local)
{
    struct zone_period period = zone_period_at(zone, local - OFFSET_MAX);

    while (local - period.offset.seconds >= period.end) {
        struct zone_period next = zone_period_at(zone, period.end);

        if (local - next.offset.seconds < next.start)
            break;
        period = next;
    }
    return local - period.offset.seconds;
}

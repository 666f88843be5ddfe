/*
 * Times are stored as ticks since 1970, so that they read as a vector with no parsing. Each row
 * also has a form, which is 0 for nil and else the number of its spelling, from 1. So text in ISO
 * 8601 prints back exactly as it was spelled.
 */
#include "store/times.h"

#include "base/calendar/iso_print.h"
#include "batch/times.h"

#include <stdlib.h>

enum {
    DATE_BYTES = 10,
    CLOCK_END = 19,
    OFFSET_BYTES = 6,
    SPELLED_BYTES_MAX = CLOCK_END + 1 + TIME_SCALE_MAX + OFFSET_BYTES,
    SPELLINGS_MAX = 63,
};

/* It is stored as a word. That of a date or a computed time is all zeros. */
struct spelling {
    char zone[OFFSET_BYTES]; /* Z, +02:00 or nothing, filled with zeros */
    char separator;          /* before the clock */
    uint8_t digits;          /* of the fraction */
};

struct layout {
    enum vector_type type;
    unsigned scale;    /* a tick is a second / 10^scale */
    struct str filler; /* the text of nil */
    size_t spelling_count;
    struct spelling spellings[1 + SPELLINGS_MAX]; /* by form */
};

/* Encoding */

struct parsed {
    struct instant instant;
    struct spelling spelling;
    unsigned scale;
};

static enum vector_type type_of(struct instant instant)
{
    return instant.form & TIME_DATE    ? VECTOR_DATE
           : instant.form & TIME_ZONED ? VECTOR_TIME
                                       : VECTOR_LOCAL_TIME;
}

static ALWAYS_INLINE bool parse(struct value v, struct parsed *time)
{
    time->spelling = (struct spelling){ 0 };
    time->scale = 0;
    if (!value_has_text(v)) {
        time->scale = value_computed(v).scale;
        return value_time(v, &time->instant) == TIME_READ && time->scale <= TIME_SCALE_MAX;
    }
    if (v.kind > VALUE_STRING || !iso_read(value_str(v), &time->instant))
        return false;
    if (v.len == DATE_BYTES)
        return true;

    size_t zone = !(time->instant.form & TIME_ZONED) ? 0
                  : v.bytes[v.len - 1] == 'Z'        ? 1
                                                     : OFFSET_BYTES;
    size_t fraction = v.len - zone - CLOCK_END;
    uint64_t word = low_bytes(load_u64(v.bytes + v.len - zone), zone);

    time->scale = (unsigned)(fraction - (fraction > 0));
    word |= (uint64_t)v.bytes[DATE_BYTES] << 48 | (uint64_t)time->scale << 56;
    memcpy(&time->spelling, &word, sizeof word);
    return time->scale <= TIME_SCALE_MAX;
}

/* Gives 0 where there are too many. */
static inline size_t form_of(struct layout *layout, struct spelling spelling)
{
    for (size_t form = 1; form <= layout->spelling_count; form++)
        if (load_u64(&layout->spellings[form]) == load_u64(&spelling))
            return form;
    if (layout->spelling_count == SPELLINGS_MAX)
        return 0;
    layout->spellings[++layout->spelling_count] = spelling;
    return layout->spelling_count;
}

/* Put the forms in e->first and the seconds in e->second. All must be nil or of one type. */
static bool parse_column(struct encoder *e, struct layout *layout, uint32_t *nanos)
{
    for (size_t i = 0, count = e->count; i < count; i++) {
        struct value v = e->values[i];
        struct parsed time;

        if (UNLIKELY(value_is_nil(v))) {
            layout->filler = layout->filler.bytes ? layout->filler : value_str(v);
            if (!str_equal(layout->filler, value_str(v)))
                return false;
            e->first[i] = e->second[i] = nanos[i] = 0;
            continue;
        }
        if (!parse(v, &time) || (layout->type && layout->type != type_of(time.instant)))
            return false;
        layout->type = type_of(time.instant);
        layout->scale = (unsigned)max_size(layout->scale, time.scale);
        e->first[i] = form_of(layout, time.spelling);
        e->second[i] = (uint64_t)time.instant.seconds;
        nanos[i] = time.instant.nanos;
        if (!e->first[i])
            return false;
    }
    return layout->type;
}

/* False where 64 bits cannot hold them. */
static bool seconds_to_ticks(int64_t *times, const uint32_t *nanos, size_t count, unsigned scale)
{
    int64_t unit = integer_powers_of_ten[scale];
    uint32_t tick = (uint32_t)(NANOS / unit);

    for (size_t i = 0; scale && i < count; i++)
        if (__builtin_mul_overflow(times[i], unit, &times[i]) ||
            __builtin_add_overflow(times[i], nanos[i] / tick, &times[i]))
            return false;
    return true;
}

/* Divide the ticks by the greatest divisor that they share with a day, and give it. */
static int64_t divide_by_step(int64_t *ticks, size_t count, unsigned scale)
{
    int64_t step = DAY * integer_powers_of_ten[scale];

    for (size_t i = 0; step > 1 && i < count; i++)
        for (int64_t rest = llabs(ticks[i] % step); rest;) {
            int64_t next = step % rest;

            step = rest;
            rest = next;
        }
    for (size_t i = 0; step > 1 && i < count; i++)
        ticks[i] /= step;
    return step;
}

static void note_range(struct encoder *e, const struct layout *layout)
{
    struct range ticks = e->simd->range(e->second, e->count);
    uint32_t fraction;
    int64_t least = split_ticks(ticks.least, layout->scale, &fraction);
    int64_t most = split_ticks(ticks.most, layout->scale, &fraction);

    *e->range =
        (struct column_range){ RANGE_TIMES, layout->filler.bytes != NULL,
                               .numbers = { (double)least, (double)(most + (fraction > 0)) } };
    e->range = NULL;
}

bool encode_times(struct encoder *e)
{
    struct layout layout = { 0 };
    uint32_t *nanos = ARENA_ARRAY(e->scratch, uint32_t, e->count);
    int64_t *ticks = (int64_t *)e->second;

    if (e->twins || !nanos || !parse_column(e, &layout, nanos) ||
        !seconds_to_ticks(ticks, nanos, e->count, layout.scale))
        return false;
    if (layout.filler.bytes)
        fill_gaps(e->first, e->second, e->count);
    if (e->range)
        note_range(e, &layout);
    buf_add_byte(e->out, (char)__builtin_ctz(layout.type / VECTOR_DATE));
    buf_add_byte(e->out, (char)layout.scale);
    pack_text(e->out, layout.filler);
    pack_text(e->out, (struct str){ (const char *)&layout.spellings[1],
                                    layout.spelling_count * sizeof(struct spelling) });
    pack_word(e->out, (uint64_t)divide_by_step(ticks, e->count, layout.scale));
    pack_integers(e->out, e->simd, e->first, e->count);
    pack_integers(e->out, e->simd, e->second, e->count);
    return true;
}

/* Decoding. The bytes may be damaged, so nothing in them is trusted. */

struct stored_times {
    struct layout layout;
    struct packed forms;
    int64_t *ticks; /* of the wanted rows */
};

static void unpack_layout(struct unpacker *in, struct layout *layout)
{
    uint8_t type = unpack_byte(in);

    *layout = (struct layout){ VECTOR_DATE << type % 3, unpack_byte(in) };
    layout->filler = unpack_text(in);

    struct str spellings = unpack_text(in);

    layout->spelling_count = spellings.len / sizeof(struct spelling);
    in->failed |=
        type > 2 || layout->scale > TIME_SCALE_MAX || layout->spelling_count > SPELLINGS_MAX;
    for (size_t form = 1; !in->failed && form <= layout->spelling_count; form++) {
        memcpy(&layout->spellings[form], spellings.bytes + (form - 1) * sizeof(struct spelling),
               sizeof(struct spelling));
        in->failed |= layout->spellings[form].digits > layout->scale;
    }
}

static bool unpack_times(struct unpacker *in, struct wanted wanted, struct stored_times *times)
{
    unpack_layout(in, &times->layout);

    uint64_t step = unpack_word(in);

    times->forms = unpack_integers(in, wanted.rows);
    times->ticks = unpack_wanted(in, unpack_integers(in, wanted.rows), wanted);
    for (size_t i = 0; times->ticks && step > 1 && i < wanted.count; i++)
        times->ticks[i] = (int64_t)((uint64_t)times->ticks[i] * step);
    return times->ticks;
}

static const uint8_t *validity_of(struct unpacker *in, struct packed forms, struct wanted wanted)
{
    if (forms.width == 1 && !wanted.selection)
        return (const uint8_t *)forms.bits;

    uint8_t *validity = ARENA_ZEROS(in->arena, uint8_t, wanted.count / 8 + 1);

    for (size_t i = 0; validity && i < wanted.count; i++)
        validity[i / 8] |= (uint8_t)((packed_at(forms, row_at(wanted, i)) != 0) << i % 8);
    return validity;
}

/* A computed time, at the scale that its tag has. */
static inline struct value computed_time(struct value tagged, int64_t ticks, unsigned scale)
{
    size_t excess = scale - min_size(value_computed(tagged).scale, scale);

    tagged.integer = excess ? ticks / integer_powers_of_ten[excess] : ticks;
    tagged.len = 0;
    return tagged;
}

/* The times as value_number would read each of their values. */
static bool decode_numbers(struct unpacker *in, struct wanted wanted, struct packed tags,
                           const struct stored_times *times, struct vector *out)
{
    struct number *restrict numbers = unpack_alloc(in, wanted.count, sizeof *numbers);
    const unsigned scale = times->layout.scale;
    const uint32_t tick = (uint32_t)(NANOS / integer_powers_of_ten[scale]);
    struct instant t = { .form = times->layout.type == VECTOR_DATE ? TIME_DATE : 0 };

    for (size_t i = 0; numbers && i < wanted.count; i++) {
        size_t row = row_at(wanted, i);
        struct value v = tagged(tag_at(tags, row), STR(""));
        uint32_t fraction;

        t.seconds = split_ticks(times->ticks[i], scale, &fraction);
        t.nanos = fraction * tick;
        if (!tag_at(times->forms, row))
            numbers[i] = (struct number){ NUMBER_NONE };
        else if (value_has_text(v))
            numbers[i] = number_of_instant(t);
        else
            numbers[i] = value_computed(computed_time(v, times->ticks[i], scale));
    }
    *out = vector_of_numbers(numbers);
    return numbers;
}

bool decode_time_vector(struct unpacker *in, struct wanted wanted, struct packed tags,
                        unsigned types, struct vector *out)
{
    struct stored_times times;

    if (!unpack_times(in, wanted, &times))
        return false;
    if (!(types & times.layout.type))
        return types & VECTOR_NUMBER && decode_numbers(in, wanted, tags, &times, out);
    *out = (struct vector){ times.layout.type, times.layout.scale, .integers = times.ticks };
    if (times.forms.base)
        return true;
    out->validity = validity_of(in, times.forms, wanted);
    return out->validity;
}

/* What printing needs of a spelling. */
struct printer {
    struct spelling spelling;
    uint32_t zone_len;
    int32_t offset; /* seconds east */
};

static struct printer printer_of(struct spelling spelling)
{
    struct printer printer = { spelling, (uint32_t)strnlen(spelling.zone, OFFSET_BYTES) };
    char zone[sizeof spelling + PADDING] = { 0 };
    struct instant epoch = { 0 };

    memcpy(zone, &spelling, sizeof spelling);
    iso_read_tail((struct str){ zone, printer.zone_len }, &epoch);
    printer.offset = (int32_t)-epoch.seconds;
    return printer;
}

static ALWAYS_INLINE char *print_spelled(char *to, const struct printer *printer, int64_t ticks,
                                         unsigned scale)
{
    uint32_t fraction;
    uint64_t seconds = (uint64_t)split_ticks(ticks, scale, &fraction) + (uint64_t)printer->offset;
    int64_t local = (int64_t)(seconds << 8) >> 8; /* damaged ticks must not overflow */

    if (!printer->spelling.separator)
        return print_iso_date(to, local);
    *print_iso_date(to, local) = printer->spelling.separator;
    to = print_iso_clock(to + DATE_BYTES + 1, local);
    if (printer->spelling.digits) {
        /* A leading 1 keeps the zeros after it, and gives way to the point. */
        print_unsigned(to, (uint64_t)integer_powers_of_ten[scale] + fraction);
        *to = '.';
        to += 1 + printer->spelling.digits;
    }
    memcpy(to, &printer->spelling, sizeof printer->spelling);
    return to + printer->zone_len;
}

void decode_times(struct unpacker *in, struct wanted wanted, struct packed tags,
                  struct value *restrict out)
{
    struct stored_times times;
    struct printer printers[1 + SPELLINGS_MAX];

    unpack_times(in, wanted, &times);

    char *to = unpack_alloc(in, wanted.count, SPELLED_BYTES_MAX);
    const size_t spelling_count = times.layout.spelling_count;
    const unsigned scale = times.layout.scale;

    if (!to)
        return;
    for (size_t form = 1; form <= spelling_count; form++)
        printers[form] = printer_of(times.layout.spellings[form]);
    for (size_t i = 0; i < wanted.count; i++) {
        size_t row = row_at(wanted, i);
        uint64_t form = tag_at(times.forms, row);
        struct value v = tagged(tag_at(tags, row), times.layout.filler);

        if (!value_has_text(v)) {
            v = computed_time(v, times.ticks[i], scale);
        } else if (LIKELY(form - 1 < spelling_count)) {
            v.bytes = to;
            to = print_spelled(to, &printers[form], times.ticks[i], scale);
            v.len = (uint32_t)(to - v.bytes);
        }
        out[i] = v;
    }
    arena_trim(in->arena, to);
}

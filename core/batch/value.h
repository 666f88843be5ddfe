/*
 * A cell: sixteen bytes that say what they are. A column is an array of them, so one loop serves
 * mixed data, and a value keeps its spelling until something computes a new one.
 */
#pragma once

#include "base/arena.h"
#include "base/number.h"

enum value_kind {
    VALUE_MISSING, /* a field or a key that is not there */
    VALUE_NIL,     /* it has text where it was spelled by a marker that the user named */
    VALUE_CELL,    /* text of no stated type, from lines or CSV; nil if empty */
    VALUE_STRING,  /* known to be text; escapes are decoded */
    VALUE_NUMERAL, /* known to be a number, as it was spelled */
    VALUE_BOOL,    /* true or false, as text */
    VALUE_LIST,    /* JSON text, on one line */
    VALUE_MAP,     /* JSON text, on one line */
    VALUE_SKETCH,  /* a HyperLogLog, in base64 */
    /* The rest are computed, and have no text. They are the kinds of number, in the same order. */
    VALUE_INT,
    VALUE_REAL,
    VALUE_DECIMAL,
    VALUE_DATE,
    VALUE_TIME,
    VALUE_LOCAL_TIME,
};

/* Most flags say what a cell's column has settled, which thus travels with the cell. */
enum value_flag {
    VALUE_DECIMAL_POINT = 1,
    VALUE_DECIMAL_COMMA = 2,
    /* The text is followed by a 32-bit length and the EDN spelling, which JSON cannot hold. */
    VALUE_EDN_TWIN = 4,
    VALUE_MARKERS = 8, /* NA, NULL and their like are nil */
    VALUE_DAY_FIRST = 16,
    VALUE_MONTH_FIRST = 32,
    VALUE_ROUND_TRIP =
        64, /* a real that a source gave, and so prints with all the digits it needs */
    /* The high byte is a computed value's scale, or the currency of a cell's column, from 1. */
    VALUE_UNIT = 0xff00,

    /* With neither flag of a pair, nothing has settled it. */
    VALUE_DECIMAL_MARK = VALUE_DECIMAL_POINT | VALUE_DECIMAL_COMMA,
    VALUE_DATE_ORDER = VALUE_DAY_FIRST | VALUE_MONTH_FIRST,
};

enum { VALUE_UNIT_SHIFT = 8 };

struct value {
    union {
        const char *bytes; /* padded, and never NULL */
        int64_t integer;
        double real;
    };
    uint32_t len; /* 0 for a computed number */
    uint16_t kind;
    uint16_t flags;
};

extern const char value_no_text[PADDING];

static inline struct value value_of_text(enum value_kind kind, struct str text)
{
    return (struct value){ .bytes = text.bytes, .len = (uint32_t)text.len, .kind = kind };
}

/* A tag is a value's kind, with its flags above: 20 bits. Stored names have these on disk. */
enum { TAG_FLAGS_SHIFT = 4 };

static inline uint32_t value_tag(struct value v)
{
    return v.kind | (uint32_t)v.flags << TAG_FLAGS_SHIFT;
}

static inline struct value tagged(uint64_t tag, struct str text)
{
    struct value v = value_of_text(tag % (1 << TAG_FLAGS_SHIFT), text);

    v.flags = (uint16_t)(tag >> TAG_FLAGS_SHIFT);
    return v;
}

static inline struct value value_cell(struct str text)
{
    return value_of_text(VALUE_CELL, text);
}

static inline struct value value_missing(void)
{
    return (struct value){ .bytes = value_no_text, .kind = VALUE_MISSING };
}

static inline struct value value_nil(void)
{
    return (struct value){ .bytes = value_no_text, .kind = VALUE_NIL };
}

static inline struct value value_int(int64_t n)
{
    return (struct value){ .integer = n, .kind = VALUE_INT };
}

static inline struct value value_real(double n)
{
    return (struct value){ .real = n, .kind = VALUE_REAL };
}

static inline struct value value_bool(bool truth)
{
    static const char spellings[PADDING + 16] = "falsetrue";

    return (struct value){ .bytes = spellings + 5 * truth, .len = 5 - truth, .kind = VALUE_BOOL };
}

static inline struct value value_of_number(struct number n)
{
    if (n.kind == NUMBER_NONE)
        return value_nil();
    return (struct value){ .integer = n.integer,
                           .kind = UNLIKELY(n.kind == NUMBER_HUGE)
                                       ? VALUE_REAL
                                       : VALUE_INT + n.kind - NUMBER_INT,
                           .flags = (uint16_t)(n.scale << VALUE_UNIT_SHIFT) };
}

/* The number or time of a value that has no text. */
static inline struct number value_computed(struct value v)
{
    return (struct number){ NUMBER_INT + v.kind - VALUE_INT, v.flags >> VALUE_UNIT_SHIFT,
                            .integer = v.integer };
}

/* Whether padded text is NA, N/A, n/a, #N/A, NULL, null, NaN, nan or \N. */
__attribute__((pure)) bool text_is_marker(struct str text);

/* A nil may have text: a marker keeps its spelling. */
static inline bool value_is_nil(struct value v)
{
    if (v.kind != VALUE_CELL)
        return v.kind < VALUE_CELL;
    return !v.len ||
           (v.flags & VALUE_MARKERS && UNLIKELY((uint8_t)(v.bytes[0] - '-') > '9' - '-') &&
            text_is_marker((struct str){ v.bytes, v.len }));
}

static inline bool value_has_text(struct value v)
{
    return v.kind < VALUE_INT;
}

/* The text of a value that has some. */
static inline struct str value_str(struct value v)
{
    return (struct str){ v.bytes, v.len };
}

/* Of two values that have text. Most need no call. */
static inline bool texts_equal(struct value a, struct value b)
{
    uint64_t counted = b.len < 8 ? (UINT64_C(1) << 8 * b.len) - 1 : UINT64_MAX;
    bool alike = (a.len == b.len) & !((load_u64(a.bytes) ^ load_u64(b.bytes)) & counted);

    return b.len > 8 ? alike && !memcmp(a.bytes, b.bytes, b.len) : alike;
}

/* Print any value into padded room for v.len + NUMBER_TEXT_MAX bytes; return the end. */
static inline char *value_print(char *to, struct value v)
{
    if (LIKELY(value_has_text(v)))
        return copy_padded(to, v.bytes, v.len);
    if (v.kind == VALUE_INT)
        return print_int(to, v.integer);
    return v.flags & VALUE_ROUND_TRIP ? print_round_trip(to, v.real)
                                      : print_number(to, value_computed(v));
}

struct number_text {
    char bytes[NUMBER_TEXT_MAX + PADDING];
};

/* The text of any value. That of a computed number is put in room. */
static inline struct str value_text(struct value v, struct number_text *room)
{
    return value_has_text(v) ? value_str(v) : str_between(room->bytes, value_print(room->bytes, v));
}

/* The EDN spelling of a value flagged VALUE_EDN_TWIN. */
static inline struct str value_edn_twin(struct value v)
{
    uint32_t len;

    memcpy(&len, v.bytes + v.len, sizeof len);
    return (struct str){ v.bytes + v.len + sizeof len, len };
}

/* How many bytes a copy of the value must take with it. */
static inline size_t value_extent(struct value v)
{
    if (UNLIKELY(v.flags & VALUE_EDN_TWIN))
        return v.len + sizeof(uint32_t) + value_edn_twin(v).len;
    return v.len;
}

/* Whether one or more values all have the same kind and flags. */
bool values_are_alike(const struct value *values, size_t count);

/* Each of these gives a column in arena, or NULL where memory runs out. */

const struct value *values_copy(struct arena *arena, const struct value *values, size_t count);
const struct value *values_repeat(struct arena *arena, struct value value, size_t count);
/* With computed numbers printed as numerals, and times as strings; values itself if it has none. */
const struct value *values_as_text(struct arena *arena, const struct value *values, size_t count);

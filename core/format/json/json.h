/*
 * JSON as values. A record, a list or a map is its own JSON text, with no space between tokens.
 * Where it came from EDN that JSON cannot spell, it has a twin, which all of this carries along.
 * Of two equal keys the last counts. Functions give false, unless they say otherwise, only where
 * memory runs out.
 */
#pragma once

#include "base/buf.h"
#include "base/simd/lanes.h"
#include "batch/batch.h"
#include "batch/schema.h"

/* Paths */

#define JSON_NO_INDEX INT64_MIN

/* A step takes its key from a map and its index from a list: /0 has both, [0] only the index. */
struct json_step {
    struct str key; /* decoded; NULL bytes if none */
    int64_t index;  /* from the end if negative; or JSON_NO_INDEX */
};

/* With no steps, it is the whole record. */
struct json_path {
    const struct json_step *steps;
    size_t count;
    struct str spelled; /* a key, such as "a.b", that wins over the steps; or NULL bytes */
};

bool json_path_of_key(struct json_path *path, struct arena *arena, struct str key);
/* RFC 6901: /user/name, with ~0 and ~1. */
bool json_path_of_pointer(struct json_path *path, struct arena *arena, struct str pointer);

/*
 * What is at a path in each row of a batch of JSON text, as a column that is cut on demand: see
 * batch_resolve. VALUE_MISSING where it is not there. Rows that have lost their index are scanned
 * again, once; the error names a row that is not JSON. The path must outlive the batch.
 */
bool json_column(struct batch *batch, const struct json_path *path, struct column *column,
                 struct error *err);

/* Only that scan, where it is needed: see json_index_of. */
bool json_index_rows(struct batch *batch, struct error *err);

/* What is at a path in one value: missing unless it is a list or a map that has the path. */
bool json_get(struct arena *arena, struct value from, const struct json_path *path,
              struct value *found);

/* Reading */

/* The value that a row of records spells: a string loses its quotes, null is nil. */
bool json_decode(struct arena *arena, struct value row, struct value *value);

/* Any text that is one JSON value. Else false, with an error that says what is wrong. */
bool json_parse(struct arena *arena, const struct simd *simd, struct str text, struct value *value,
                struct error *err);

/*
 * The same for values[selection[0 … count)] in place, and far quicker. False, with nothing changed,
 * where one is broken or has several lines; the caller then parses each alone.
 */
bool json_parse_lines(struct arena *arena, const struct simd *simd, struct value *values,
                      const uint32_t *selection, size_t count);

/* The length of the JSON number that text starts with, or 0. */
size_t json_number_length(struct str text);

/* Of padded text. A few digits with at most a point among them take no loop. */
static inline bool json_is_number(struct str text)
{
    if (!text.len || (!is_digit(text.bytes[0]) && text.bytes[0] != '-'))
        return false;

    lanes bytes = lanes_load(text.bytes);
    unsigned others = lanes_bits_before(~lanes_within(bytes, '0', '9'), text.len);
    unsigned points = lanes_bits_before(lanes_equal(bytes, '.'), text.len - 1);

    if (text.len > LANES || others != (points & -points))
        return json_number_length(text) == text.len;
    return (text.bytes[0] != '0') | (text.len == 1) | (points == 2);
}

/* The members of a list, a map or a row of records, in order. Any other value has none. */
struct json_walk {
    struct value key; /* a string; missing in a list */
    struct value value;
    bool failed; /* memory ran out */

    struct arena *arena;
    struct str rest, twin;
    bool map;
};

struct json_walk json_walk(struct arena *arena, struct value container);
bool json_next(struct json_walk *walk); /* false at the end */
size_t json_length(struct value container);

/*
 * Append bytes that are the same for values that match: scalars by their text, and maps whatever
 * the order of their keys, with nil as good as a key that is not there.
 */
bool json_canonical(struct buf *out, struct arena *arena, struct value value);

/* Writing */

/* A cell is a number where its text is a JSON number, null where it is empty, else a string. */
void json_print(struct buf *out, struct value value);
void json_print_string(struct buf *out, struct str text);

/* A value as a row of records, the inverse of json_decode. */
bool json_encode(struct arena *arena, struct value value, struct value *row);

/*
 * Replace the columns of a batch with rows of JSON text: an object for each, which leaves out
 * missing values unless `missing_as_null`. batch_text then gives JSON Lines.
 */
bool json_objects(struct batch *batch, const struct str *names, size_t width, bool missing_as_null);

/* Makes lists and maps. A zeroed builder is ready, and may make one value after another. */
struct json_builder {
    struct buf json, edn;
    bool map, twinned;
};

void json_begin(struct json_builder *builder, enum value_kind list_or_map);
void json_add(struct json_builder *builder, struct value item);
/* key is a walk's, or value_of_text(VALUE_STRING, name) of a padded name. */
void json_add_member(struct json_builder *builder, struct value key, struct value value);
bool json_end(struct json_builder *builder, struct arena *arena, struct value *made);
void json_builder_release(struct json_builder *builder);

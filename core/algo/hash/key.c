#include "algo/hash/key.h"

#include "base/digits.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a short key is read as its own text");

static struct key long_key(struct str text)
{
    uint32_t hash = (uint32_t)XXH3_64bits(text.bytes, text.len);

    return (struct key){ .bytes = text.bytes,
                         .tail = 1ULL << 63 | (uint64_t)text.len << 32 | hash };
}

static inline struct key make_key(struct str text)
{
    static const uint64_t window[4] = { UINT64_MAX, UINT64_MAX, 0, 0 };

    if (text.len > KEY_SHORT_MAX)
        return long_key(text);

    const char *mask = (const char *)window + 16 - text.len;

    return (struct key){ .head = load_u64(text.bytes) & load_u64(mask),
                         .tail = (load_u64(text.bytes + 8) & load_u64(mask + 8)) |
                                 (uint64_t)text.len << 56 };
}

struct key key_of_text(struct str text)
{
    return make_key(text);
}

struct value key_part(struct value value)
{
    const char *digits = value.bytes + (value.len && (*value.bytes == '-' || *value.bytes == '+'));
    const char *end = value.bytes + value.len, *mark = digits;

    while (mark < end && is_digit(*mark))
        mark++;
    if (mark == digits || end - mark < 2 || value.flags & VALUE_EDN_TWIN ||
        *mark != (value.flags & VALUE_DECIMAL_COMMA ? ',' : '.'))
        return value;
    for (const char *p = mark + 1; p < end; p++)
        if (*p != '0')
            return value;
    value.len = (uint32_t)(mark - value.bytes);
    return value;
}

/* A marker of nil ends in a letter, as the numbers and booleans beside it seldom do. */
static inline bool may_be_marker(const struct value *value)
{
    return value->flags & VALUE_MARKERS && value->len &&
           (value->bytes[value->len - 1] > '9' || value->kind == VALUE_NIL);
}

const struct value *key_parts(struct arena *arena, const struct value *values, size_t count)
{
    size_t first = 0;

    while (first < count && value_has_text(values[first]) &&
           !(may_be_marker(&values[first]) && value_is_nil(values[first])) &&
           (LIKELY(!may_end_in_zero_fraction(values[first])) ||
            key_part(values[first]).len == values[first].len))
        first++;
    if (first == count)
        return values;

    const struct value *texts = values_as_text(arena, values, count);
    struct value *parts = ARENA_ARRAY(arena, struct value, count);

    if (!texts || !parts)
        return NULL;
    for (size_t i = 0; i < count; i++)
        parts[i] = value_is_nil(texts[i])               ? value_nil()
                   : may_end_in_zero_fraction(texts[i]) ? key_part(texts[i])
                                                        : texts[i];
    return parts;
}

static __attribute__((noinline)) struct key key_of_unusual(const struct value *value)
{
    return value_is_nil(*value) ? KEY_NIL : make_key(value_str(key_part(*value)));
}

static inline bool is_small_integer(struct value value)
{
    return value.kind == VALUE_INT && (uint64_t)value.integer < 100000000;
}

/*
 * Most columns of keys hold only small integers, or only texts that fit a word, and each of those
 * has a loop that stops at the first value of another sort and gives how many keys it made. As
 * neither loop resumes, a mixed column costs no mispredicted branches.
 */

static size_t keys_of_small_integers(const struct value *values, size_t count, struct key *keys)
{
    for (size_t i = 0; i < count; i++) {
        if (UNLIKELY(!is_small_integer(values[i]))) {
            if (values[i].kind > VALUE_NIL || values[i].len)
                return i;
            keys[i] = KEY_NIL;
            continue;
        }

        uint64_t len;

        keys[i].head = up_to_eight_digits((uint64_t)values[i].integer, &len);
        keys[i].tail = len << 56;
    }
    return count;
}

/* The texts are all of the first one's kind and flags, so that one test covers their lengths too.
 */
static ALWAYS_INLINE size_t keys_of_words(const struct value *values, size_t count,
                                          enum key_matching matching, struct key *keys)
{
    if (!count || values->kind == VALUE_NIL)
        return 0;

    const struct value *value = values;
    uint64_t shortest = load_u64(&values->len) - values->len + 1;
    uint64_t last_unmarked =
        values->flags & VALUE_MARKERS ? ((uint64_t)('9' + 1) << 56) - 1 : UINT64_MAX;

    for (; value < values + count; value++, keys++) {
        uint64_t len = load_u64(&value->len); /* beneath the kind and flags, which shifts drop */

        if (len - shortest >= sizeof keys->head)
            break;

        unsigned spare_bits = -8 * len % 64;
        uint64_t word = load_u64(value->bytes) << spare_bits;

        if (matching == KEYS_BY_TEXT &&
            UNLIKELY(may_be_zero_fraction(word) || word > last_unmarked))
            *keys = key_of_unusual(value);
        else
            *keys = (struct key){ .head = word >> spare_bits, .tail = len << 56 };
    }
    return (size_t)(value - values);
}

/* False if a value has no text, unless it is among leading small integers. */
static ALWAYS_INLINE bool keys_of_values(const struct value *values, size_t count,
                                         enum key_matching matching, struct key *keys)
{
    size_t done = keys_of_small_integers(values, count, keys);

    done += keys_of_words(values + done, count - done, matching, keys + done);
    keys += done;
    for (const struct value *value = values + done; value < values + count; value++, keys++) {
        if (UNLIKELY(!value->len)) {
            if (!value_has_text(*value))
                return false;
            *keys = value_is_nil(*value) ? KEY_NIL : KEY_EMPTY;
        } else if (matching == KEYS_BY_TEXT &&
                   UNLIKELY(may_end_in_zero_fraction(*value) || may_be_marker(value))) {
            *keys = key_of_unusual(value);
        } else {
            *keys = make_key(value_str(*value));
        }
    }
    return true;
}

static bool keys_of_column(const struct value *values, size_t count, enum key_matching matching,
                           struct key *keys)
{
    return matching == KEYS_BY_TEXT ? keys_of_values(values, count, KEYS_BY_TEXT, keys)
                                    : keys_of_values(values, count, KEYS_BY_BYTES, keys);
}

/* Write one column's part of a key as a varstr, and give the end. */
static inline char *put_part(char *to, struct value value, enum key_matching matching)
{
    _Static_assert((int)NUMBER_TEXT_MAX < VARSTR_NIL, "a number's length takes one byte");
    if (is_small_integer(value)) {
        uint64_t len, text = up_to_eight_digits((uint64_t)value.integer, &len);

        memcpy(to + 1, &text, sizeof text);
        return varstr_put_length(to, len) + len;
    }
    if (!value_has_text(value)) {
        char *end = value_print(to + 1, value);

        varstr_put_length(to, (size_t)(end - to - 1));
        return end;
    }
    if (UNLIKELY(may_end_in_zero_fraction(value)) && matching == KEYS_BY_TEXT)
        value = key_part(value);
    return varstr_put_value(to, value);
}

static bool keys_of_columns(struct arena *arena, const struct value *const *columns, size_t width,
                            size_t count, enum key_matching matching, struct key *keys)
{
    size_t room = count * width * VARSTR_OVERHEAD;

    for (size_t c = 0; c < width; c++)
        for (size_t i = 0; i < count; i++)
            room += value_has_text(columns[c][i]) ? columns[c][i].len : NUMBER_TEXT_MAX;

    char *to = arena_alloc(arena, room);

    if (!to)
        return false;
    /* Two passes, since a load that spans several recent stores must wait for them all. */
    for (size_t i = 0; i < count; i++) {
        keys[i].bytes = to;
        for (size_t c = 0; c < width; c++)
            to = put_part(to, columns[c][i], matching);
        keys[i].tail = (uint64_t)(to - keys[i].bytes);
        if (keys[i].tail > INT32_MAX)
            return false;
    }
    arena_trim(arena, to);
    for (size_t i = 0; i < count; i++)
        keys[i] = make_key((struct str){ keys[i].bytes, keys[i].tail });
    return true;
}

const struct key *keys_of(struct arena *arena, const struct value *const *columns, size_t width,
                          size_t count, enum key_matching matching)
{
    struct key *keys = ARENA_ARRAY(arena, struct key, count);

    if (!keys)
        return NULL;
    if (width != 1)
        return keys_of_columns(arena, columns, width, count, matching, keys) ? keys : NULL;
    if (keys_of_column(columns[0], count, matching, keys))
        return keys;

    const struct value *texts = values_as_text(arena, columns[0], count);

    return texts && keys_of_column(texts, count, matching, keys) ? keys : NULL;
}

const struct key *keys_pick(struct arena *arena, const struct key *keys, const uint32_t *selection,
                            size_t count)
{
    struct key *picked = ARENA_ARRAY(arena, struct key, count);

    for (size_t i = 0; picked && i < count; i++)
        picked[i] = keys[selection[i]];
    return picked;
}

void key_split(const struct key *key, size_t width, struct value *out)
{
    const char *from = key_text(key).bytes;

    for (size_t c = 0; c < width; c++)
        out[c] = width == 1 ? key_column(key, 1, 0) : varstr_take(&from);
}

bool key_keep(struct key *key, struct arena *arena)
{
    if (!key_is_long(*key))
        return true;

    struct str text = key_text(key);
    char *copy = arena_alloc(arena, text.len);

    if (!copy)
        return false;
    copy_padded(copy, text.bytes, text.len);
    key->bytes = copy;
    return true;
}

void key_serialize(const struct key *key, struct buf *out)
{
    uint32_t hash = key_hash(*key);
    char *to = buf_reserve(out, sizeof hash + VARSTR_OVERHEAD + key_text(key).len);

    if (to)
        out->len = (size_t)(key_put_varstr(mempcpy(to, &hash, sizeof hash), key) - out->bytes);
}

struct key key_deserialize(struct str *bytes)
{
    const char *from = bytes->bytes + sizeof(uint32_t);
    struct value part = varstr_take(&from);

    *bytes = str_after(*bytes, (size_t)(from - bytes->bytes));
    return value_is_nil(part) ? KEY_NIL : make_key(value_str(part));
}

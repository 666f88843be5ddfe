/*
 * A keyed row as it lies in memory and in scratch files, with no alignment, in padded blocks:
 *
 *     key_len  row_len  key…  [position]  row…
 *
 * The position is big-endian and counts as part of the key, so that bytes alone order records.
 */
#pragma once

#include "batch/row_codec.h"

#include <endian.h>

struct __attribute__((packed, may_alias)) record {
    uint32_t key_len, row_len;
    char bytes[];
};

enum { POSITION_BYTES = sizeof(uint64_t) };

static inline size_t record_size(const struct record *record)
{
    return sizeof *record + record->key_len + record->row_len;
}

static inline const struct record *record_at(const char *bytes)
{
    return (const struct record *)bytes;
}

static inline struct value record_row(const struct record *record)
{
    return value_cell((struct str){ record->bytes + record->key_len, record->row_len });
}

static inline struct value record_key(const struct record *record, bool positioned)
{
    return value_cell((struct str){ record->bytes, record->key_len - positioned * POSITION_BYTES });
}

static inline size_t record_size_for(const struct keyed_rows *rows, size_t i, bool positioned)
{
    return sizeof(struct record) + (rows->keys ? rows->keys[i].len : 0) +
           (size_t)positioned * POSITION_BYTES + (rows->rows ? rows->rows[i].len : 0);
}

/* Write row i into padded room for record_size_for it. */
static inline void record_write(char *room, const struct keyed_rows *rows, size_t i,
                                bool positioned)
{
    struct record *record = (struct record *)room;
    char *end = record->bytes;

    if (rows->keys)
        end = copy_padded(end, rows->keys[i].bytes, rows->keys[i].len);
    if (positioned) {
        uint64_t position = htobe64(keyed_position(rows, i));

        memcpy(end, &position, POSITION_BYTES);
        end += POSITION_BYTES;
    }
    record->key_len = end - record->bytes;
    record->row_len = rows->rows ? rows->rows[i].len : 0;
    if (rows->rows)
        copy_padded(end, rows->rows[i].bytes, rows->rows[i].len);
}

/* How records are ordered. Masks, so that no loop branches on them. */
struct order {
    uint32_t with_row; /* all ones if the row follows the key as more of it */
    uint64_t reversed; /* all ones, or none */
};

static inline struct str record_compared(const struct record *record, struct order order)
{
    return (struct str){ record->bytes,
                         (size_t)record->key_len + (record->row_len & order.with_row) };
}

static inline bool record_after(const struct record *a, const struct record *b, struct order order)
{
    int sign = str_compare(record_compared(a, order), record_compared(b, order));

    return order.reversed ? sign < 0 : sign > 0;
}

/*
 * Records are compared a word at a time. A word holds seven bytes from some depth, and then how
 * many of them there were, or 8 if more follow. So a record comes before a longer one that it
 * starts, whatever bytes they hold.
 */
enum { WORD_BYTES = 7 };

static inline uint64_t record_word(const struct record *record, size_t depth, struct order order)
{
    static const uint64_t kept[] = { 0,           ~0ULL << 56, ~0ULL << 48,
                                     ~0ULL << 40, ~0ULL << 32, ~0ULL << 24,
                                     ~0ULL << 16, ~0ULL << 8,  ~0ULL << 8 };
    size_t left = min_size(record_compared(record, order).len - depth, WORD_BYTES + 1);

    return ((be64toh(load_u64(record->bytes + depth)) & kept[left]) | left) ^ order.reversed;
}

static inline bool word_goes_on(uint64_t word, struct order order)
{
    return ((word ^ order.reversed) & 0xff) > WORD_BYTES;
}

/* Partitioning decides which reducer a line goes to, and in what order. */
#include "algo/hash/md5.h"
#include "algo/sort/sort_key.h"
#include "cluster/job.h"

#include <utf8proc.h>

/* The offset of the nth separator from 1, or text.len if there are fewer. */
static size_t nth_separator(struct str text, struct str separator, unsigned nth)
{
    for (size_t from = 0;; nth--) {
        const char *found =
            separator.len == 1
                ? memchr(text.bytes + from, separator.bytes[0], text.len - from)
                : memmem(text.bytes + from, text.len - from, separator.bytes, separator.len);

        if (!found || nth <= 1)
            return found ? (size_t)(found - text.bytes) : text.len;
        from = (size_t)(found - text.bytes) + separator.len;
    }
}

static size_t field_start(struct str key, struct str separator, unsigned field)
{
    return field > 1 ? min_size(nth_separator(key, separator, field - 1) + separator.len, key.len)
                     : 0;
}

static struct str range_of(struct str key, struct str separator, const struct key_range *range)
{
    size_t start = min_size(
        field_start(key, separator, range->first_field) + range->first_character - 1, key.len);
    size_t end =
        !range->last_field ? key.len
        : range->last_character
            ? min_size(field_start(key, separator, range->last_field) + range->last_character,
                       key.len)
            : nth_separator(key, separator, range->last_field);

    return (struct str){ key.bytes + start, end > start ? end - start : 0 };
}

/* Find the keys, and put a tab after each. A key with no tab after it is followed by its newline.
 */
static const struct value *cut_keys(const struct job *job, struct batch *batch)
{
    struct str text = batch_text(batch);
    struct value *keys = ARENA_ARRAY(batch->arena, struct value, batch->count);
    char *start = arena_alloc(batch->arena, text.len), *to = start;

    if (!text.bytes || !keys || !start)
        return NULL;
    for (size_t row = 0; row < batch->count; row++) {
        struct str line = str_between(text.bytes, rawmemchr(text.bytes, '\n'));
        struct str key = { to, nth_separator(line, job->separator, job->key_fields) };

        keys[row] = value_cell(key);
        to = copy_padded(to, line.bytes, key.len);
        if (key.len < line.len) {
            struct str rest = str_after(line, key.len + job->separator.len);

            *to++ = '\t';
            to = copy_padded(to, rest.bytes, rest.len);
        }
        *to++ = '\n';
        text = str_after(text, line.len + 1);
    }
    batch_replace_text(batch, str_between(start, to));
    return keys;
}

/* madoop partitions by the key's MD5, read as one number. */
static bool digest_keys(const struct job *job, const struct value *keys, size_t count,
                        uint32_t *partitions, struct arena *arena)
{
    const struct digest *digests = md5_each(arena, keys, count, STR(""));
    uint64_t wrap = (UINT64_MAX % job->reducers + 1) % job->reducers; /* what 2^64 leaves */

    for (size_t row = 0; digests && row < count; row++) {
        uint64_t high = __builtin_bswap64(load_u64(digests[row].bytes)),
                 low = __builtin_bswap64(load_u64(digests[row].bytes + 8));

        partitions[row] =
            (uint32_t)((high % job->reducers * wrap + low % job->reducers) % job->reducers);
    }
    return digests;
}

/* The same, but only the keys that the table lacks are hashed. It overwrites `keys`. */
static bool digest_new_keys(const struct job *job, struct key_table *known, struct value *keys,
                            size_t count, uint32_t *partitions, struct arena *arena)
{
    const struct value *column = keys;
    const struct key *exact = keys_of(arena, &column, 1, count, KEYS_BY_BYTES);
    uint32_t *ids = ARENA_ARRAY(arena, uint32_t, count);
    size_t first = known->count, fresh = 0;

    known->payload = sizeof(uint64_t);
    if (!exact || !ids || !key_table_add(known, exact, count, ids))
        return false;
    for (size_t row = 0; row < count; row++)
        if (ids[row] == first + fresh)
            keys[fresh++] = keys[row];
    if (!digest_keys(job, keys, fresh, partitions, arena))
        return false;
    for (size_t i = 0; i < fresh; i++)
        *(uint32_t *)key_table_payload(known, first + i) = partitions[i];
    for (size_t row = 0; row < count; row++)
        partitions[row] = *(const uint32_t *)key_table_payload(known, ids[row]);
    return true;
}

/* A line that is all key keeps its newline. */
static bool partition_by_digest(const struct job *job, struct key_table *known, struct batch *batch,
                                const struct value *keys, uint32_t *partitions)
{
    struct value *hashed = ARENA_ARRAY(batch->arena, struct value, batch->count);

    if (!hashed)
        return false;
    for (size_t row = 0; row < batch->count; row++) {
        hashed[row] = keys[row];
        hashed[row].len += keys[row].bytes[keys[row].len] == '\n';
    }
    return known ? digest_new_keys(job, known, hashed, batch->count, partitions, batch->arena)
                 : digest_keys(job, hashed, batch->count, partitions, batch->arena);
}

/* Java's String.hashCode, which is of UTF-16 units. A byte that is not UTF-8 counts as U+FFFD. */
static uint32_t hash_as_string(struct str text)
{
    uint32_t hash = 0;

    while (text.len) {
        int32_t code;
        utf8proc_ssize_t len = utf8proc_iterate((const utf8proc_uint8_t *)text.bytes,
                                                (utf8proc_ssize_t)text.len, &code);
        uint32_t unit = len < 0 ? 0xfffd : (uint32_t)code;

        if (unit > 0xffff) {
            hash = 31 * hash + 0xd800 + ((unit - 0x10000) >> 10);
            unit = 0xdc00 + (unit & 0x3ff);
        }
        hash = 31 * hash + unit;
        text = str_after(text, len < 0 ? 1 : (size_t)len);
    }
    return hash;
}

/* Hadoop's KeyFieldBasedPartitioner hashes the signed bytes of the ranges, or else the key's text.
 */
static uint32_t partition_by_fields(const struct job *job, struct str key)
{
    const struct key_ranges *ranges = &job->partition_ranges;
    uint32_t hash = ranges->count ? 0 : hash_as_string(key);

    for (size_t i = 0; i < ranges->count; i++) {
        struct str part = range_of(key, job->key_separator, &ranges->items[i]);

        for (size_t at = 0; at < part.len; at++)
            hash = 31 * hash + (uint32_t)(int8_t)part.bytes[at];
    }
    return (hash & INT32_MAX) % job->reducers;
}

static bool read_answers(const struct job *job, struct str answers, size_t count,
                         uint32_t *partitions, struct error *err)
{
    const char *name = job->partitioner.name;
    size_t row = 0;

    for (; answers.len; row++) {
        const char *end = memchr(answers.bytes, '\n', answers.len);
        struct str answer = { answers.bytes, end ? (size_t)(end - answers.bytes) : answers.len };
        struct number n = number_read(str_trim(answer));

        if (n.kind != NUMBER_INT || n.integer < 0 || n.integer >= job->reducers)
            return error_failed(
                err, "the partitioner %s answered \"%.*s\", which is not a number from 0 to %u",
                name, (int)min_size(answer.len, 80), answer.bytes, job->reducers - 1);
        if (row < count)
            partitions[row] = (uint32_t)n.integer;
        answers = str_after(answers, min_size(answer.len + 1, answers.len));
    }
    return row == count ||
           error_failed(err, "the partitioner %s gave %zu answers for %zu lines", name, row, count);
}

static bool partition_by_program(const struct job *job, struct context *context,
                                 struct batch *batch, uint32_t *partitions, struct error *err)
{
    struct task task = { job, &job->partitioner, batch->origin.file };
    struct buf answers = { 0 };
    bool ok = task_start(&task, context, err) &&
              process_complete(&task.process, batch_text(batch), &answers, err) &&
              read_answers(job, buf_str(&answers), batch->count, partitions, err);

    task_release(&task);
    buf_release(&answers);
    return ok;
}

static const struct value *order_keys(const struct job *job, struct batch *batch,
                                      const struct value *keys)
{
    const struct key_ranges *ranges = &job->sort_ranges;
    struct key_column *columns = ARENA_ARRAY(batch->arena, struct key_column, ranges->count);

    for (size_t i = 0; columns && i < ranges->count; i++) {
        const struct key_range *range = &ranges->items[i];
        struct value *parts = ARENA_ARRAY(batch->arena, struct value, batch->count);

        if (!parts)
            return NULL;
        for (size_t row = 0; row < batch->count; row++)
            parts[row] = value_cell(range_of(value_str(keys[row]), job->key_separator, range));
        columns[i] = (struct key_column){ parts, range->numeric ? COLLATE_DECIMAL : COLLATE_BYTES,
                                          range->reversed };
    }
    return columns ? sort_keys(batch->arena, columns, ranges->count, batch->count) : NULL;
}

bool job_place(const struct job *job, struct context *context, struct batch *batch,
               struct key_table *known, struct placing *placing, struct error *err)
{
    const struct value *keys = cut_keys(job, batch);

    *placing = (struct placing){ ARENA_ZEROS(batch->arena, uint32_t, batch->count) };
    if (!keys || !placing->partitions)
        return error_memory(err);
    if (job->sort_ranges.count) {
        placing->orders = order_keys(job, batch, keys);
        if (!placing->orders)
            return error_memory(err);
    }
    if (job->partitioner.argv)
        return partition_by_program(job, context, batch, placing->partitions, err);
    if (job->reducers == 1)
        return true;
    if (!job->partitions_by_fields)
        return partition_by_digest(job, known, batch, keys, placing->partitions) ||
               error_memory(err);
    for (size_t row = 0; row < batch->count; row++)
        placing->partitions[row] = partition_by_fields(job, value_str(keys[row]));
    return true;
}

#include "format/parquet/read/column.h"

#include "base/civil.h"

enum {
    MEMOIZED_ENTRIES_MAX = 1 << 18,
    MEMO_BYTES_PER_ENTRY = 1024, /* an allowance, since a memo is not charged to the budget */
    ENTRIES_PER_ROW = 4,
};

/* As many of the wanted rows, from some place among them, as lie in one page. */
struct run {
    const struct page *page;
    size_t start, count; /* among the wanted rows */
    /* Of their values, as in a page. If NULL, the values follow one another from `first`. */
    const uint32_t *indices;
    uint32_t first;
};

static bool gather_indices(struct run *run, struct wanted_rows rows, struct arena *arena)
{
    const struct page *page = run->page;
    const uint32_t *selection = rows.selection + run->start;
    uint64_t shift = rows.first - page->first_row; /* which may wrap, and wraps back */
    size_t count = 1;

    while (run->start + count < rows.count && selection[count] + shift < page->rows)
        count++;

    uint32_t *indices = ARENA_ARRAY(arena, uint32_t, count);

    for (size_t i = 0; indices && i < count; i++)
        indices[i] = page_index(page, selection[i] + shift);
    run->count = count;
    run->indices = indices;
    return indices;
}

/* Move a run, which starts zeroed, on to the next wanted rows. There must be some. */
static bool next_run(struct page_window *window, struct wanted_rows rows, struct arena *arena,
                     struct run *run)
{
    size_t start = run->start + run->count;
    struct page *page = window_find(window, wanted_row(rows, start));

    if (!page || !window_load(window, page))
        return false;
    *run = (struct run){ page, start };
    if (rows.selection)
        return gather_indices(run, rows, arena) || error_memory(window->source->error);
    run->first = (uint32_t)(rows.first + start - page->first_row);
    run->count = min_size(rows.count - start, page->rows - run->first);
    run->indices = page->indices ? page->indices + run->first : NULL;
    return true;
}

static bool has_more(const struct run *run, struct wanted_rows rows)
{
    return run->start + run->count < rows.count;
}

static inline size_t run_index(const struct run *run, size_t i)
{
    return run->indices ? run->indices[i] : run->first + i;
}

/* Values */

static void read_strings(struct run run, struct value *restrict out)
{
    const struct plain_values values = *run.page->values;

    if (!run.indices) {
        for (size_t i = 0; i < run.count; i++)
            out[i] = value_of_text(VALUE_STRING, plain_array(&values, run.first + i));
        return;
    }
    for (size_t i = 0; i < run.count; i++)
        out[i] = run.indices[i] == values.count
                     ? value_nil()
                     : value_of_text(VALUE_STRING, plain_array(&values, run.indices[i]));
}

static ALWAYS_INLINE int64_t load_signed(const char *plain, size_t width)
{
    return width == sizeof(int32_t) ? (int32_t)load_u32(plain) : (int64_t)load_u64(plain);
}

static ALWAYS_INLINE void read_integers(struct run run, size_t width, struct value *restrict out)
{
    const struct plain_values values = *run.page->values;

    for (size_t i = 0; i < run.count; i++) {
        size_t index = run_index(&run, i);

        out[i] = index == values.count
                     ? value_nil()
                     : value_int(load_signed(values.bytes + index * width, width));
    }
}

static void read_booleans(struct run run, struct value *restrict out)
{
    const struct plain_values values = *run.page->values;

    for (size_t i = 0; i < run.count; i++) {
        size_t index = run_index(&run, i);

        out[i] = index == values.count ? value_nil() : value_bool(values.bytes[index] & 1);
    }
}

static bool read_run(const struct page_window *window, struct run run, struct arena *arena,
                     struct value *out)
{
    const struct parquet_leaf *leaf = window->leaf;
    const struct plain_values *values = run.page->values;
    bool is_signed = leaf->declared->kind == DECLARED_INTEGER && !leaf->declared->is_unsigned;

    if (leaf_is_text(leaf) && !leaf->width) {
        read_strings(run, out);
    } else if (leaf->declared->kind == DECLARED_BOOLEAN) {
        read_booleans(run, out);
    } else if (is_signed && leaf->type == PARQUET_INT32) {
        read_integers(run, sizeof(int32_t), out);
    } else if (is_signed) {
        read_integers(run, sizeof(int64_t), out);
    } else {
        for (size_t i = 0; i < run.count; i++) {
            size_t index = run_index(&run, i);

            if (index == values->count)
                out[i] = value_nil();
            else if (!convert_value(window, plain_value(values, index), arena, &out[i]))
                return false;
        }
    }
    return true;
}

bool flat_values(struct page_window *window, struct wanted_rows rows, struct arena *arena,
                 struct value *out)
{
    for (struct run run = { 0 }; has_more(&run, rows);)
        if (!next_run(window, rows, arena, &run) || !read_run(window, run, arena, out + run.start))
            return false;
    return true;
}

/* Dictionaries */

/* Entries must have text. The last is nil, so that a page's indices are codes as they are. */
static bool make_entries(struct page_window *window)
{
    struct page *dictionary = &window->dictionary;
    size_t count = dictionary->own.count;
    struct value *entries = ARENA_ARRAY(&dictionary->arena, struct value, count + 1);

    if (!entries)
        return error_memory(window->source->error);
    if (!read_run(window, (struct run){ dictionary, .count = count }, &dictionary->arena, entries))
        return false;
    entries[count] = value_nil();
    window->entries = values_as_text(&dictionary->arena, entries, count + 1);
    window->memo.arena = &dictionary->arena;
    return window->entries || error_memory(window->source->error);
}

static bool has_codes(const struct page_window *window, const struct run *run)
{
    return run->indices && run->page->values == &window->dictionary.own;
}

/*
 * Work for each entry pays where there are fewer entries than rows. With a memo, the rows of later
 * batches count too; but a filter may leave few of them, so that is judged by the rows so far.
 */
static bool codes_pay(struct page_window *window, size_t rows, unsigned types)
{
    const struct context *context = window->source->decompressor.context;
    size_t entries = window->dictionary.own.count;
    size_t most =
        min_size(MEMOIZED_ENTRIES_MAX, context->memory / context->threads / MEMO_BYTES_PER_ENTRY);

    window->coded_rows += rows;
    return entries < rows || (types & VECTOR_MEMOIZED && entries < most &&
                              entries < ENTRIES_PER_ROW * window->coded_rows);
}

static bool read_codes(struct page_window *window, struct wanted_rows rows, unsigned types,
                       struct arena *arena, struct vector *out)
{
    struct run run = { 0 };

    if (!next_run(window, rows, arena, &run) || !has_codes(window, &run) ||
        !codes_pay(window, rows.count, types) || (!window->entries && !make_entries(window)))
        return false;
    *out =
        (struct vector){ VECTOR_DICTIONARY, .codes = run.indices, .entries = window->entries,
                         .entry_count = window->dictionary.own.count + 1, .memo = &window->memo };
    if (!has_more(&run, rows))
        return true;

    uint32_t *codes = ARENA_ARRAY(arena, uint32_t, rows.count);

    if (!codes)
        return error_memory(window->source->error);
    out->codes = codes;
    for (;;) {
        memcpy(codes + run.start, run.indices, run.count * sizeof *codes);
        if (!has_more(&run, rows))
            return true;
        if (!next_run(window, rows, arena, &run) || !has_codes(window, &run))
            return false;
    }
}

/* Numbers and times. A null reads the zeros after the values. */

static ALWAYS_INLINE void copy_words(struct run run, size_t width, int64_t *restrict out)
{
    const char *bytes = run.page->values->bytes;

    if (run.indices) {
#pragma GCC unroll 4
        for (size_t i = 0; i < run.count; i++)
            out[i] = load_signed(bytes + run.indices[i] * width, width);
    } else if (width == sizeof *out) {
        memcpy(out, bytes + run.first * width, run.count * width);
    } else {
#pragma GCC unroll 4
        for (size_t i = 0; i < run.count; i++)
            out[i] = load_signed(bytes + (run.first + i) * width, width);
    }
}

/* False if a decimal has more than 64 bits. */
static bool copy_converted(const struct parquet_leaf *leaf, struct run run, int64_t *out)
{
    const struct plain_values values = *run.page->values;
    bool is_float = leaf->declared->kind == DECLARED_FLOAT;

    for (size_t i = 0; i < run.count; i++) {
        size_t index = run_index(&run, i);

        if (index == values.count)
            out[i] = 0;
        else if (is_float)
            memcpy(&out[i],
                   &(double){ plain_real(values.bytes + index * values.width, values.width) },
                   sizeof(double));
        else if (!plain_digits(plain_value(&values, index), &out[i]))
            return false;
    }
    return true;
}

static bool stores_words(const struct parquet_leaf *leaf)
{
    return leaf->type == PARQUET_INT64 || leaf->type == PARQUET_DOUBLE;
}

static bool copy_run(const struct parquet_leaf *leaf, struct run run, int64_t *out)
{
    if (leaf->type == PARQUET_INT32)
        copy_words(run, sizeof(int32_t), out);
    else if (stores_words(leaf))
        copy_words(run, sizeof(int64_t), out);
    else
        return copy_converted(leaf, run, out);
    return true;
}

/* A bit for each of eight indices that is a null's. */
static inline unsigned null_bits(const uint32_t *indices, uint32_t null)
{
    quad bits = (quad)(*(const quad *)indices == null) & (quad){ 1, 2, 4, 8 };

    bits |= (quad)(*(const quad *)(indices + 4) == null) & (quad){ 16, 32, 64, 128 };
    bits |= (quad){ bits[2], bits[3] };
    return bits[0] | bits[1];
}

static void mark_nulls(struct run run, uint8_t *restrict validity)
{
    uint32_t null = run.page->values->count;

    for (size_t i = 0, row, done; i < run.count; i += done) {
        row = run.start + i;
        done = row % 8 || run.count - i < 8 ? 1 : 8;
        validity[row / 8] ^= (uint8_t)(done == 8 ? null_bits(run.indices + i, null)
                                                 : (unsigned)(run.indices[i] == null) << row % 8);
    }
}

static bool all_within(const int64_t *words, size_t count, int64_t least, int64_t most)
{
    bool within = true;

    for (size_t i = 0; i < count; i++)
        within &= (uint64_t)words[i] - (uint64_t)least <= (uint64_t)most - (uint64_t)least;
    return within;
}

/* Turn stored integers of 32 bits into a vector's. */
static void adjust_words(const struct declared_type *type, int64_t *words, size_t count)
{
    for (size_t i = 0; type->is_unsigned && i < count; i++)
        words[i] = (uint32_t)words[i];
    for (size_t i = 0; type->kind == DECLARED_DATE && i < count; i++)
        words[i] *= DAY;
}

/* False if some value has to be spelled instead. */
static bool words_fit(const struct declared_type *type, const int64_t *words, size_t count)
{
    if (type->is_unsigned)
        return all_within(words, count, 0, INT64_MAX);
    if (type->kind != DECLARED_DATE && (type->kind != DECLARED_TIMESTAMP || type->scale > 6))
        return true;

    int64_t unit = integer_powers_of_ten[type->scale];

    return all_within(words, count, EARLIEST_SECOND * unit, (LATEST_SECOND + 1) * unit - 1);
}

/* Copy the rows, from a run that is their first on. */
static bool gather_words(struct page_window *window, struct wanted_rows rows, struct run run,
                         struct arena *arena, struct vector *out)
{
    size_t bitmap_bytes = rows.count / 8 + 1;
    int64_t *words = ARENA_ARRAY(arena, int64_t, rows.count);
    uint8_t *validity = ARENA_ARRAY(arena, uint8_t, bitmap_bytes);

    if (!words || !validity)
        return error_memory(window->source->error);
    memset(validity, 0xff, bitmap_bytes);
    for (;;) {
        if (!copy_run(window->leaf, run, words + run.start))
            return false;
        if (run.indices && run.page->has_nulls) {
            mark_nulls(run, validity);
            out->validity = validity;
        }
        if (!has_more(&run, rows))
            break;
        if (!next_run(window, rows, arena, &run))
            return false;
    }
    if (window->leaf->type == PARQUET_INT32)
        adjust_words(window->leaf->declared, words, rows.count);
    out->integers = words;
    return true;
}

/* Words that follow one another in a page are used where they lie. */
static bool read_words(struct page_window *window, struct wanted_rows rows, struct arena *arena,
                       struct vector *out)
{
    struct run run = { 0 };

    if (!next_run(window, rows, arena, &run))
        return false;

    const char *bytes = run.page->values->bytes;

    if (stores_words(window->leaf) && !run.indices && !has_more(&run, rows) &&
        (uintptr_t)bytes % sizeof(int64_t) == 0)
        out->data = bytes + run.first * sizeof(int64_t);
    else if (!gather_words(window, rows, run, arena, out))
        return false;
    return words_fit(window->leaf->declared, out->integers, rows.count);
}

bool flat_vector(struct page_window *window, struct wanted_rows rows, unsigned types,
                 struct arena *arena, struct vector *out)
{
    *out = leaf_vector(window->leaf);
    if (!rows.count)
        return false;
    if (out->type & types)
        return read_words(window, rows, arena, out);
    return types & VECTOR_DICTIONARY && read_codes(window, rows, types, arena, out);
}

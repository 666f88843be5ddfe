/* Keeping a window's rows, and reading them back. */
#include "base/os/file.h"
#include "session/session.h"

#include <sys/statvfs.h>

enum {
    SURVEYED_ROWS = 20000,
    DISK_CHECK_BYTES = 32 << 20,
    DISK_SPARED = 8, /* a window leaves free at least an eighth as much as it takes */
};

void window_lock(const struct result_window *window)
{
    pthread_mutex_lock(&window->weir->windows.lock);
}

void window_unlock(const struct result_window *window)
{
    pthread_cond_broadcast(&window->weir->windows.changed);
    pthread_mutex_unlock(&window->weir->windows.lock);
}

/* Declared types are left out: only writers need them. */
static bool copy_schema(struct arena *arena, const struct schema *from, struct schema *to)
{
    struct str *names = ARENA_ARRAY(arena, struct str, from->width + 1);
    struct column_type *types = ARENA_ARRAY(arena, struct column_type, from->width + 1);

    *to = (struct schema){ from->shape, .width = from->width };
    if (!names || !types)
        return false;
    if (!from->names)
        return true;
    for (size_t i = 0; i < from->width; i++) {
        names[i] = arena_str(arena, from->names[i]);
        types[i] = schema_type(from, i);
        types[i].declared = NULL;
        if (!names[i].bytes)
            return false;
    }
    to->names = names;
    to->types = types;
    return true;
}

bool window_set_schema(struct result_window *window, const struct schema *schema, struct error *err)
{
    if (!copy_schema(&window->arena, schema, &window->schema) ||
        !sample_start(&window->sample, schema, SIZE_MAX))
        return error_memory(err);
    window->spool = spool_open(&window->weir->windows.context, &window->schema, err);
    return window->spool;
}

/* The end of an endless source may be asked for, which must not fill the disk. */
static bool check_disk(const struct result_window *window, size_t more, struct error *err)
{
    struct statvfs disk;

    if (window->bytes / DISK_CHECK_BYTES == (window->bytes + more) / DISK_CHECK_BYTES ||
        statvfs(scratch_folder(), &disk) ||
        (uint64_t)disk.f_bavail * disk.f_frsize > window->bytes / DISK_SPARED + DISK_CHECK_BYTES)
        return true;
    (void)error_failed(err, "more rows would fill %s", scratch_folder());
    return error_hint(err, "set TMPDIR to a folder with free space");
}

bool window_keep(struct result_window *window, struct batch *batch, struct str encoded,
                 struct error *err)
{
    if (!check_disk(window, encoded.len, err) ||
        !spool_add_encoded(window->spool, batch, encoded, window->kept, err))
        return false;
    window->kept += batch->count;
    window->bytes += encoded.len;
    window->reached = max_size(window->reached, window->kept);
    return true;
}

uint64_t window_kept(const struct result_window *window)
{
    window_lock(window);

    uint64_t kept = window->kept;

    window_unlock(window);
    return kept;
}

bool window_fetch(struct result_window *window, uint64_t row, struct batch *batch, uint64_t *first,
                  struct error *err)
{
    window_lock(window);

    size_t nth = spool_find(window->spool, row);
    bool ok = spool_read(window->spool, nth, batch, err);

    *first = spool_position(window->spool, nth);
    window_unlock(window);
    return ok;
}

/* The keys of the first records are columns from the start, and in the order in which they came. */
static bool survey_keys(struct result_window *window, struct arena *arena, struct error *err)
{
    struct sample *sample = &window->sample;
    uint64_t end = sample->keyed ? min_size(window_kept(window), SURVEYED_ROWS) : 0, first;
    bool ok = true;

    sample->limit = 0;
    sample->key_limit = SURVEYED_ROWS;
    while (ok && window->surveyed < end) {
        struct batch batch = { arena, window->weir->settings.simd };

        arena_reset(arena);
        sample->total = window->surveyed;
        ok = window_fetch(window, window->surveyed, &batch, &first, err) &&
             (sample_add(sample, &batch) || error_memory(err));
        window->surveyed += batch.count;
    }
    sample->limit = SIZE_MAX;
    sample->key_limit = 0;
    return ok;
}

bool window_sample_rows(struct result_window *window, uint64_t row, size_t count, struct error *err)
{
    uint64_t end = min_size(row + count, window_kept(window)), first;
    struct arena arena = { 0 };
    bool ok = survey_keys(window, &arena, err);

    sample_forget_rows(&window->sample);
    while (ok && row < end) {
        struct batch batch = { &arena, window->weir->settings.simd };

        arena_reset(&arena);
        ok = window_fetch(window, row, &batch, &first, err);
        if (ok && !(batch_slice(&batch, row - first, min_size(end, first + batch.count) - row) &&
                    sample_add(&window->sample, &batch)))
            ok = error_memory(err);
        row += batch.count;
    }
    arena_release(&arena);
    return ok;
}

struct str window_column_name(const struct result_window *window, size_t column,
                              struct arena *arena)
{
    return window->sample.names ? window->sample.names[column] : column_letters(arena, column);
}

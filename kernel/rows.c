/* The rows of a result, a page at a time, for the tables that the extension scrolls and sorts. */
#include "kernel.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    PAGE_ROWS_MAX = 1000,
    PROGRESS_MILLISECONDS = 200,
    WHOLE_BYTES_MAX = 2000, /* of a cell's text, in its tooltip */
};

struct reading {
    const struct job *job;
    struct kernel *kernel;
    uint64_t window;
    const json_t *order; /* or NULL */
    char key[24];        /* of the window, among the kernel's sorts */
};

static struct reading reading_of(const struct job *job)
{
    const json_t *order = json_object_get(job->data, "order");
    struct reading reading = { job, job->kernel, member_count(job->data, "window", SIZE_MAX),
                               json_is_object(order) ? order : NULL };

    snprintf(reading.key, sizeof reading.key, "%" PRIu64, reading.window);
    return reading;
}

static void close_sort(const struct reading *reading)
{
    const json_t *sort = json_object_get(reading->kernel->sorts, reading->key);

    if (sort)
        weir_window_close(reading->kernel->weir, member_count(sort, "window", SIZE_MAX));
    json_object_del(reading->kernel->sorts, reading->key);
}

/* This also turns the window away from any rows that it was working towards. */
static bool is_open(struct weir *weir, uint64_t window)
{
    return weir_window_read(weir, window, &(struct weir_range){ .columns = 1 },
                            &(struct weir_page){ 0 }, &(struct weir_error){ 0 });
}

static size_t column_in(const struct weir_page *page, const json_t *order)
{
    const char *name = member_text(order, "name");
    size_t column = member_count(order, "column", SIZE_MAX);

    if (column < page->columns && !strcmp(page->heads[column].name, name))
        return column;
    for (column = 0; column < page->columns; column++)
        if (!strcmp(page->heads[column].name, name))
            return column;
    return SIZE_MAX;
}

/* A window learns the keys of JSON as its rows are read, so this may have to read on. */
static size_t find_column(const struct reading *reading)
{
    struct weir_range range = { .rows = 1, .wait_ms = PROGRESS_MILLISECONDS };
    struct weir_page page;

    while (job_is_wanted(reading->job) &&
           weir_window_read(reading->kernel->weir, reading->window, &range, &page,
                            &(struct weir_error){ 0 })) {
        size_t column = column_in(&page, reading->order);
        bool ended = !page.pending && page.row + page.rows < range.row + range.rows;

        if (column != SIZE_MAX || ended)
            return column;
        range.row = page.pending ? range.row : page.row + page.rows;
        range.rows = PAGE_ROWS_MAX;
    }
    return SIZE_MAX;
}

/* A result keeps its latest sorted window. Gives 0 on failure. */
static uint64_t sorted_window(const struct reading *reading, struct weir_error *error)
{
    struct kernel *kernel = reading->kernel;
    const json_t *sort = json_object_get(kernel->sorts, reading->key);
    uint64_t window = member_count(sort, "window", SIZE_MAX);

    if (json_equal(json_object_get(sort, "order"), reading->order) && is_open(kernel->weir, window))
        return window;
    close_sort(reading);

    bool descending = json_is_true(json_object_get(reading->order, "descending"));

    window = weir_window_refine(kernel->weir, reading->window,
                                descending ? WEIR_SORT_DESCENDING : WEIR_SORT, find_column(reading),
                                0, error);
    if (window)
        json_object_set_new(
            kernel->sorts, reading->key,
            json_pack("{sO sI}", "order", reading->order, "window", (json_int_t)window));
    return window;
}

static json_t *value_of(const struct weir_value *value)
{
    if (value->nil)
        return json_null();

    bool differs = strcmp(value->shown, value->whole);

    return json_pack("{so so*}", "shown", json_words(value->shown), "whole",
                     differs ? json_text(value->whole, strnlen(value->whole, WHOLE_BYTES_MAX))
                             : NULL);
}

static json_t *page_of(const struct weir_page *page)
{
    json_t *heads = json_array(), *rows = json_array();

    for (size_t i = 0; i < page->columns; i++)
        json_array_append_new(heads, json_pack("{so sb}", "name", json_words(page->heads[i].name),
                                               "numeric", page->heads[i].numeric));
    for (size_t row = 0; row < page->rows; row++) {
        json_t *cells = json_array();

        for (size_t i = 0; i < page->columns; i++)
            json_array_append_new(cells, value_of(&page->cells[row * page->columns + i]));
        json_array_append_new(rows, cells);
    }
    return json_pack("{sI so so sI sb so*}", "row", (json_int_t)page->row, "heads", heads, "rows",
                     rows, "reached", (json_int_t)page->reached, "counted", page->counted,
                     "problem", page->problem ? json_words(page->problem) : NULL);
}

/* Tell of progress until the rows have come. */
static bool send_page(const struct job *job, uint64_t window, struct weir_error *error)
{
    struct weir_range range = { member_count(job->data, "row", INT64_MAX),
                                member_count(job->data, "rows", PAGE_ROWS_MAX),
                                .wait_ms = PROGRESS_MILLISECONDS, .whole = true };
    struct weir_page page = { .pending = true };

    while (page.pending && job_is_wanted(job)) {
        if (!weir_window_read(job->kernel->weir, window, &range, &page, error))
            return false;
        job_answer(job, page.pending
                            ? json_pack("{so}", "progress", json_words(page.progress.summary))
                            : json_pack("{so}", "page", page_of(&page)));
    }
    return true;
}

static void send_rows(const struct job *job)
{
    struct reading reading = reading_of(job);
    struct weir_error error;

    if (!is_open(job->kernel->weir, reading.window)) {
        close_sort(&reading);
        job_answer(job, json_pack("{sb}", "gone", true));
        return;
    }

    uint64_t window = reading.order ? sorted_window(&reading, &error) : reading.window;

    if (!window || !send_page(job, window, &error))
        job_answer(job, json_pack("{so}", "error", json_words(error.message)));
}

static void abandon_rows(const struct job *job)
{
    struct reading reading = reading_of(job);

    if (reading.order)
        close_sort(&reading);
    is_open(job->kernel->weir, reading.window);
}

const struct job_type rows_job = { "rows", send_rows, abandon_rows };

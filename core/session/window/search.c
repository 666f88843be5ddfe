/* Finding text in the cells of a window. Few rows are cut into cells: their text rules them out. */
#include "base/regex/regex.h"
#include "session/session.h"

#include <utf8proc.h>

struct finder {
    struct result_window *window;
    struct weir_search *search;
    bool may_be_escaped; /* the text has a character with an escape of its own */
    struct regex *regex;
    struct regex_matcher *matcher;
    struct arena arena;
    struct error *error; /* once it is set, nothing more is found */
};

static bool has_capital(struct str text)
{
    for (int32_t code; text.len;) {
        utf8proc_ssize_t used =
            utf8proc_iterate((const uint8_t *)text.bytes, (utf8proc_ssize_t)text.len, &code);

        if (used > 0 && utf8proc_isupper(code))
            return true;
        text = str_after(text, used > 0 ? (size_t)used : 1);
    }
    return false;
}

static struct regex *compile(struct str text, struct error *err)
{
    struct buf pattern = { 0 };
    struct regex *regex = NULL;

    buf_add_text(&pattern, has_capital(text) ? "" : "(?i)");
    for (size_t i = 0; i < text.len; i++) {
        buf_repeat(&pattern, '\\', strchr("\\^$.|?*+()[]{}", text.bytes[i]) != NULL);
        buf_add_byte(&pattern, text.bytes[i]);
    }
    if (buf_text(&pattern))
        regex = regex_compile(buf_str(&pattern), REGEX_UTF8, NO_SPAN, err);
    else
        error_memory(err);
    buf_release(&pattern);
    return regex;
}

static bool holds(struct finder *finder, struct str text)
{
    return regex_match(finder->regex, &finder->matcher, text, 0, finder->error) == REGEX_HIT;
}

/* The text of rows differs from that of their cells only where it has an escape. */
static bool may_hold(struct finder *finder, struct str rows)
{
    const struct result_window *window = finder->window;

    if (finder->may_be_escaped && memchr(rows.bytes, '\\', rows.len))
        return true;
    return (window->schema.shape == SHAPE_RECORDS && memmem(rows.bytes, rows.len, "\\u", 2)) ||
           holds(finder, rows);
}

static bool find_in_row(struct finder *finder, const struct batch *batch, size_t row)
{
    struct weir_search *search = finder->search;
    struct sample *sample = &finder->window->sample;
    struct batch one = *batch;

    if (!window_sample_rows(finder->window, 0, 0, finder->error))
        return false;
    if (!batch_slice(&one, row, 1) || !sample_add(sample, &one))
        return error_memory(finder->error);
    for (size_t i = 0; i < sample->width; i++) {
        size_t column = search->backward ? sample->width - 1 - i : i;
        bool passed = search->backward ? column > search->column : column < search->column;

        if (!passed && holds(finder, value_str(sample_cell(sample, 0, column)))) {
            search->column = column;
            search->outcome = WEIR_FOUND;
            return true;
        }
    }
    return false;
}

static void move_past(struct weir_search *search, uint64_t row)
{
    if (search->backward && !row)
        search->outcome = WEIR_NOT_FOUND;
    else
        search->row = search->backward ? row - 1 : row + 1;
    search->column = search->backward ? SIZE_MAX : 0;
}

/* Search the rest of the batch that has the search's row. */
static bool find_in_batch(struct finder *finder)
{
    struct weir_search *search = finder->search;
    struct batch batch = { &finder->arena, finder->window->weir->settings.simd };
    uint64_t first;

    arena_reset(&finder->arena);
    if (!window_fetch(finder->window, search->row, &batch, &first, finder->error))
        return false;

    struct str text = batch_text(&batch);

    if (text.bytes && !may_hold(finder, text)) {
        move_past(search, search->backward ? first : first + batch.count - 1);
        return !finder->error->kind;
    }

    const struct value *rows = text.bytes ? batch_rows(&batch) : NULL;

    if (!rows)
        return error_memory(finder->error);
    while (search->outcome == WEIR_SEARCHING && search->row - first < batch.count &&
           !finder->error->kind) {
        size_t row = search->row - first;

        if (!may_hold(finder, value_str(rows[row])) || !find_in_row(finder, &batch, row))
            move_past(search, search->row);
    }
    return !finder->error->kind;
}

static bool find(struct finder *finder)
{
    struct weir_search *search = finder->search;
    struct result_window *window = finder->window;
    uint64_t deadline = clock_now() + search->wait_ms * MILLISECOND;

    search->outcome = WEIR_SEARCHING;
    do {
        if (!window_await(window, search->row + (search->row < UINT64_MAX), deadline))
            return true;

        uint64_t kept = window_kept(window);

        if (search->row >= kept && search->backward)
            move_past(search, kept);
        else if (search->row >= kept)
            search->outcome = WEIR_NOT_FOUND;
        else if (!find_in_batch(finder))
            return false;
    } while (search->outcome == WEIR_SEARCHING && clock_now() < deadline &&
             !window->weir->cancelled);
    return true;
}

bool weir_window_find(struct weir *weir, uint64_t id, struct weir_search *search,
                      struct weir_error *error)
{
    struct error err = { 0 };
    struct finder finder = { window_by_id(weir, id, &err), search, .error = &err };

    finder.may_be_escaped = strpbrk(search->text, "\"\\/\b\f\n\r\t");
    if (finder.window)
        finder.regex = compile(str_of(search->text), &err);

    bool ok = finder.regex && find(&finder);

    regex_matcher_free(finder.matcher);
    regex_free(finder.regex);
    arena_release(&finder.arena);
    return ok || error_publish(&err, STR(""), error);
}

/* Adding a stage to a window's spell. Names and values are quoted, so data never becomes code. */
#include "batch/coerce.h"
#include "expr/expr.h"
#include "session/names/scalars.h"
#include "session/session.h"
#include "view/text.h"

#include <utf8proc.h>

enum {
    LETTERS = 26,
    SMALL_BYTES = 64 << 20, /* a result that is kept whole in this much is not computed again */
    LITERAL_BYTES_MAX = 4096,
};

static bool is_spellable(struct str name)
{
    return name.len && text_is_printable(name);
}

static bool add_string(struct buf *out, struct str text, struct error *err)
{
    if (!str_is_utf8(text))
        return error_failed(err, "this text is not UTF-8, so a spell cannot quote it");
    if (text.len > LITERAL_BYTES_MAX)
        return error_failed(err, "this text is too long to quote in a spell");
    buf_add_byte(out, '"');
    for (int32_t code; text.len;) {
        struct str character = { text.bytes,
                                 (size_t)utf8proc_iterate((const uint8_t *)text.bytes,
                                                          (utf8proc_ssize_t)text.len, &code) };

        buf_repeat(out, '\\', code == '"' || code == '\\');
        if (text_is_printable(character))
            buf_add_str(out, character);
        else if (code == '\n' || code == '\t')
            buf_add_text(out, code == '\n' ? "\\n" : "\\t");
        else
            buf_printf(out, "\\u%04x", (unsigned)code);
        text = str_after(text, character.len);
    }
    buf_add_byte(out, '"');
    return true;
}

static bool is_let(struct weir *weir, struct str name)
{
    struct error ignored;
    struct run run;
    bool found = run_start(&run, weir, NULL, &ignored);

    run.passive = true;
    found = found && scalar_find(&run, name);
    run_end(&run);
    return found;
}

static void add_name(struct buf *out, struct weir *weir, struct str name)
{
    bool bare = is_identifier(name) && !expr_is_reserved(name, false) && !is_let(weir, name);

    buf_repeat(out, '`', !bare);
    for (size_t i = 0; i < name.len; i++)
        buf_repeat(out, name.bytes[i], name.bytes[i] == '`' ? 2 : 1);
    buf_repeat(out, '`', !bare);
}

static bool is_map(struct result_window *window, uint64_t row)
{
    struct arena arena = { 0 };
    struct batch batch = { &arena, window->weir->settings.simd };
    struct error ignored;
    uint64_t first;
    bool fetched = row < window_kept(window) && window_fetch(window, row, &batch, &first, &ignored);
    const struct value *rows = fetched ? batch_rows(&batch) : NULL;
    bool found = rows && str_starts_with(value_str(rows[row - first]), STR("{"));

    arena_release(&arena);
    return found;
}

/* Whether it is the sample's column for records that are no maps, and this row is one of those. */
static bool is_whole_row(struct result_window *window, size_t column, uint64_t row)
{
    const struct sample *sample = &window->sample;

    return sample->keyed && sample->names && str_is(sample->names[column], "_") &&
           !is_map(window, row);
}

static bool add_column(struct buf *out, struct result_window *window, size_t column, uint64_t row,
                       struct error *err)
{
    const struct sample *sample = &window->sample;
    struct str name = sample->names ? sample->names[column] : STR("");
    char letter[PADDING] = { (char)('A' + column) };

    if (!sample->names && column < LETTERS)
        name = (struct str){ letter, 1 };
    if (is_whole_row(window, column, row)) {
        buf_add_byte(out, '_');
    } else if (is_spellable(name)) {
        add_name(out, window->weir, name);
    } else if (!sample->keyed) {
        buf_printf(out, "$%zu", column + 1);
    } else {
        buf_add_text(out, "_[");
        if (!add_string(out, name, err))
            return false;
        buf_add_byte(out, ']');
    }
    return true;
}

/* Whether a cell's text, as a literal, is surely the number that the cell stands for. */
static bool is_plain_number(struct value cell)
{
    struct number_text room;
    struct number number;

    return cell.kind != VALUE_STRING && value_number(cell, &number) == READING_NUMBER &&
           number.kind == NUMBER_INT &&
           str_equal(value_text(value_of_number(number), &room), value_str(cell));
}

/* A computed fraction may have more digits than it prints, so its text is compared. */
static bool add_condition(struct buf *out, struct result_window *window, const char *relation,
                          size_t column, uint64_t row, struct error *err)
{
    if (!window_sample_rows(window, row, 1, err))
        return false;
    if (!window->sample.count)
        return error_failed(err, "there is no such row");

    struct value cell = sample_cell(&window->sample, 0, column);
    bool bare = value_is_nil(cell) || is_plain_number(cell);
    bool as_text = !bare && cell.kind == VALUE_NUMERAL;

    buf_add_text(out, as_text ? "where str(" : "where ");
    if (!add_column(out, window, column, row, err))
        return false;
    buf_printf(out, "%s %s ", as_text ? ")" : "", relation);
    if (!bare)
        return add_string(out, value_str(cell), err);
    buf_add_str(out, value_is_nil(cell) ? STR("nil") : value_str(cell));
    return true;
}

static bool add_stage(struct buf *out, struct result_window *window,
                      enum weir_refinement refinement, size_t column, uint64_t row,
                      struct error *err)
{
    if (column >= window->sample.width)
        return error_failed(err, "there is no such column");
    if (refinement == WEIR_KEEP_LIKE || refinement == WEIR_DROP_LIKE)
        return add_condition(out, window, refinement == WEIR_KEEP_LIKE ? "==" : "!=", column, row,
                             err);
    if (refinement == WEIR_HIDE && window->sample.width == 1)
        return error_failed(err, "this is the only column");
    if (refinement == WEIR_HIDE && is_whole_row(window, column, row))
        return error_failed(err, "this is a whole record, not a key");
    buf_add_text(out, refinement == WEIR_HIDE           ? "drop "
                      : refinement == WEIR_COUNT_VALUES ? "freq "
                                                        : "sort ");
    if (!add_column(out, window, column, row, err))
        return false;
    buf_add_text(out, refinement == WEIR_SORT_DESCENDING ? ":desc" : "");
    return true;
}

/* Otherwise the whole spell runs again, which lets the rules read only what the stage needs. */
static bool should_read_rows(const struct result_window *window)
{
    window_lock(window);

    bool small = window->ended && !window->problem.kind && window->bytes <= SMALL_BYTES;

    window_unlock(window);
    return small || window->costly || !window_is_repeatable(window);
}

static bool start_refined(struct result_window *refined, struct result_window *window,
                          const char *stage, struct error *err)
{
    struct arena *arena = &refined->arena;

    if (should_read_rows(window)) {
        refined->input = window;
        window->holders++;
        refined->program = arena_str(arena, str_of(stage)).bytes;
        /* A result has no producer until a row is wanted that it lacks. */
        if (!window_await(window, window_kept(window) + 1, 0) && !window->producer)
            return error_interrupted(err);
    } else {
        window_suspend(window); /* which frees its memory */
        refined->program = arena_printf(arena, "%s | %s", window->program, stage).bytes;
    }
    if (*window->spell)
        refined->spell = arena_printf(arena, "%s | %s", window->spell, stage).bytes;
    if (!refined->program || !refined->spell)
        return error_memory(err);
    return window_start(refined, NULL, err);
}

uint64_t weir_window_refine(struct weir *weir, uint64_t id, enum weir_refinement refinement,
                            size_t column, uint64_t row, struct weir_error *error)
{
    struct error err = { 0 };
    struct result_window *window = window_by_id(weir, id, &err), *refined = NULL;
    struct buf stage = { 0 };
    bool ok = window && add_stage(&stage, window, refinement, column, row, &err) &&
              (buf_text(&stage) || error_memory(&err));

    if (ok)
        refined = window_new(weir, &err);
    ok = refined && start_refined(refined, window, stage.bytes, &err);
    buf_release(&stage);
    if (ok)
        return refined->id;
    if (refined)
        weir_window_close(weir, refined->id);
    err.at = NO_SPAN;
    error_publish(&err, STR(""), error);
    return 0;
}

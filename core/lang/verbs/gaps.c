/*
 * gaps: rows for the steps that a sorted column skips. A window gives each row the value before it
 * in its key, so the step that adds the rows has no state, and nothing of its own to spill.
 */
#include "engine/drive.h"
#include "exec/edit_records.h"
#include "expr/functions/time.h"
#include "lang/ops.h"
#include "lang/verbs/select.h"
#include "lang/verbs/window.h"

enum { PIECE_ROWS = 2048 };

struct gaps {
    struct expr_list list, keys;
    const struct expr *column;
    const struct time_unit *unit; /* or NULL */
    struct number size;           /* of a step, unless the unit is of months */
};

/* The steps that are missing above a row. */
struct gap {
    struct number start; /* the value before them */
    uint64_t count;
    bool month_ends; /* both sides are the last days of their months */
};

/* Steps */

static __int128 floor_divide(__int128 n, __int128 divisor)
{
    return n / divisor - (n % divisor < 0);
}

static unsigned common_scale(struct number a, struct number b)
{
    return (unsigned)max_size(a.scale, b.scale);
}

static struct tm calendar_of(struct number t)
{
    return time_split((int64_t)floor_divide(t.integer, integer_powers_of_ten[t.scale]));
}

static bool is_month_end(struct number t)
{
    struct tm tm = calendar_of(t);

    return tm.tm_mday == days_in_month(tm.tm_year + 1900, tm.tm_mon + 1);
}

static int step_months(const struct gaps *gaps)
{
    return gaps->unit ? gaps->unit->months : 0;
}

/* The number of the bucket that holds x. */
static __int128 step_of(const struct gaps *gaps, struct number x)
{
    if (step_months(gaps)) {
        struct tm tm = calendar_of(x);

        return ((tm.tm_year + 1900) * 12 + tm.tm_mon) / step_months(gaps);
    }

    unsigned scale = common_scale(x, gaps->size);
    bool weeks = number_is_time(x) && !gaps->size.scale && gaps->size.integer % WEEK == 0;
    struct number origin = { NUMBER_INT, .integer = weeks ? FIRST_MONDAY : 0 };

    return floor_divide(digits_at_scale(x, scale) - digits_at_scale(origin, scale),
                        digits_at_scale(gaps->size, scale));
}

static struct number months_after(const struct gap *gap, int months)
{
    struct number t = gap->start;
    struct tm tm = calendar_of(t);
    int year = tm.tm_year + 1900, count = tm.tm_mon + months;
    int last = days_in_month(year + count / 12, count % 12 + 1);
    int day = gap->month_ends || tm.tm_mday > last ? last : tm.tm_mday;
    int64_t days = days_since_epoch(year + count / 12, count % 12 + 1, day) -
                   days_since_epoch(year, tm.tm_mon + 1, tm.tm_mday);

    t.integer += days * DAY * integer_powers_of_ten[t.scale];
    return t;
}

static struct number steps_after(const struct gaps *gaps, const struct gap *gap, uint64_t steps)
{
    if (step_months(gaps))
        return months_after(gap, (int)steps * step_months(gaps));

    struct number x = gap->start, size = gaps->size;
    unsigned scale = common_scale(x, size);
    __int128 digits = digits_at_scale(x, scale) + steps * digits_at_scale(size, scale);

    if (digits != (int64_t)digits)
        return (struct number){ NUMBER_REAL, .real = (double)digits / powers_of_ten[scale] };
    if (!number_is_time(x))
        return number_of_form((int64_t)digits, scale + 1);
    if (x.kind == NUMBER_DATE && (size.scale || size.integer % DAY))
        x.kind = NUMBER_TIME;
    return (struct number){ x.kind, scale, .integer = (int64_t)digits };
}

/* Finding the gaps */

/* A double is taken as it prints, so that 0.3 is three steps of 0.1. */
static struct number as_printed(struct number n)
{
    struct number_text room;

    return number_is_exact(n) ? n : number_read_exactly(value_text(value_of_number(n), &room));
}

static bool read_point(const struct gaps *gaps, struct eval *eval, size_t row, struct value value,
                       struct number *x)
{
    if (value_number(value, x) > READING_NIL)
        return (gaps->unit ? eval_not_time : eval_not_number)(eval, gaps->column, row, value);
    if (x->kind == NUMBER_NONE)
        return true;
    if (gaps->unit && !number_is_time(*x)) {
        eval_reject(eval, gaps->column, row, value, "which is a number, but the step is for times");
        return error_hint(eval->error, "time(x) and date(x) convert it to a time");
    }
    *x = as_printed(*x);
    return (x->kind != NUMBER_NONE && number_is_exact(*x)) ||
           eval_reject(eval, gaps->column, row, value, "which has too many digits to step from");
}

static bool find_gap(const struct gaps *gaps, struct eval *eval, size_t row, struct value before,
                     struct value value, struct gap *gap)
{
    struct number end;

    *gap = (struct gap){ 0 };
    if (!read_point(gaps, eval, row, value, &end) ||
        !read_point(gaps, eval, row, before, &gap->start))
        return false;
    if (end.kind == NUMBER_NONE || gap->start.kind == NUMBER_NONE)
        return true;
    if (exact_compare(end, gap->start) < 0) {
        eval_reject(eval, gaps->column, row, value, "which is less than the one before it");
        return error_hint(eval->error,
                          "gaps needs ascending values: sort %.*s first, or give --by KEYS",
                          STR_ARG(expr_text(gaps->column)));
    }
    if (number_is_time(end) != number_is_time(gap->start))
        return eval_reject(eval, gaps->column, row, value, "but numbers and times are mixed");

    __int128 missing = step_of(gaps, end) - step_of(gaps, gap->start) - 1;

    gap->count = missing < 0 ? 0 : missing > INT64_MAX ? INT64_MAX : (uint64_t)missing;
    gap->month_ends = step_months(gaps) && is_month_end(gap->start) && is_month_end(end);
    return true;
}

/* Adding the rows */

/* Some of the output. An added row starts as a copy of the row below it, which has its keys. */
struct piece {
    size_t count;
    uint32_t rows[PIECE_ROWS];
    struct value added[PIECE_ROWS]; /* missing in a row of the input */
};

static bool is_added(const struct piece *piece, size_t row)
{
    return piece->added[row].kind != VALUE_MISSING;
}

static bool is_listed(const struct expr_list *list, size_t column)
{
    for (size_t i = 0, place; i < list->count; i++)
        if (expr_is_column(list->items[i].expr, &place) && place == column)
            return true;
    return false;
}

static bool blank_columns(const struct gaps *gaps, const struct piece *piece, struct batch *batch)
{
    struct column *columns = ARENA_ARRAY(batch->arena, struct column, batch->width);
    size_t stepped;

    expr_is_column(gaps->column, &stepped);
    for (size_t c = 0; columns && c < batch->width; c++) {
        const struct value *own = batch_column(batch, c);
        struct value *values = ARENA_ARRAY(batch->arena, struct value, piece->count);
        bool is_stepped = c == stepped, is_key = is_listed(&gaps->keys, c);

        if (!own || !values)
            return false;
        for (size_t row = 0; row < piece->count; row++)
            values[row] = !is_added(piece, row) || is_key ? own[row]
                          : is_stepped                    ? piece->added[row]
                                                          : value_nil();
        columns[c] = (struct column){ .values = values };
    }
    if (columns)
        batch_replace_columns(batch, columns, batch->width);
    return columns;
}

/* The name of the map, at some depth, that a path such as user.id lies in; or NULL bytes. */
static struct str parent_at(const struct expr *path, size_t depth)
{
    struct str name = expr_name(path), key;

    for (size_t i = 0; i < name.len && !expr_is_key(path, &key); i++)
        if (name.bytes[i] == '.' && !depth--)
            return (struct str){ name.bytes, i };
    return (struct str){ 0 };
}

/* Start a batch of records that have only the empty maps in which the keys and the column lie. */
static bool start_records(const struct gaps *gaps, struct batch *made, size_t count,
                          struct error *err)
{
    static const char empty[PADDING + 2] = "{}";
    const struct value *maps =
        values_repeat(made->arena, value_of_text(VALUE_MAP, str_of(empty)), count);
    bool deeper = true;

    if (!maps)
        return error_memory(err);
    batch_set_rows(made, maps, count);
    for (size_t depth = 0; deeper; depth++) {
        deeper = false;
        for (size_t k = 0; k <= gaps->keys.count; k++) {
            const struct expr *path =
                k < gaps->keys.count ? gaps->keys.items[k].expr : gaps->column;
            struct edit edit = { EDIT_SET, parent_at(path, depth), .values = maps };

            deeper |= edit.name.bytes != NULL;
            if (edit.name.bytes && !records_edit(made, &edit, 1, err))
                return false;
        }
    }
    return true;
}

/* Records of only the keys and the column, for every row of the piece. */
static const struct value *new_records(const struct gaps *gaps, const struct piece *piece,
                                       struct eval *eval)
{
    struct batch made = { eval->batch->arena, eval->batch->simd };
    struct edit stepped = { EDIT_SET, gaps->list.items->name, .values = piece->added };

    if (!start_records(gaps, &made, piece->count, eval->error))
        return NULL;
    for (size_t k = 0; k < gaps->keys.count; k++) {
        const struct expr_item *key = &gaps->keys.items[k];
        struct edit edit = { EDIT_SET, key->name, .values = expr_values(eval, key->expr) };

        if (!edit.values || !records_edit(&made, &edit, 1, eval->error))
            return NULL;
    }
    if (!records_edit(&made, &stepped, 1, eval->error))
        return NULL;
    return eval_checked(eval, batch_rows(&made));
}

static bool blank_records(const struct gaps *gaps, const struct piece *piece, struct eval *eval)
{
    const struct value *made = new_records(gaps, piece, eval);
    const struct value *own = made ? eval_checked(eval, batch_rows(eval->batch)) : NULL;
    struct value *records = own ? EVAL_COLUMN(eval, struct value) : NULL;

    for (size_t row = 0; records && row < piece->count; row++)
        records[row] = is_added(piece, row) ? made[row] : own[row];
    if (records)
        batch_replace_rows(eval->batch, records);
    return records;
}

static enum flow emit_piece(struct step *step, struct worker *worker, const struct batch *batch,
                            struct piece *piece)
{
    const struct gaps *gaps = step->params;
    struct batch out = *batch;
    struct arena_mark mark = arena_mark(out.arena);
    struct eval eval = eval_start(&gaps->list, worker, &out);

    if (!context_check(step->context, &worker->error))
        return FLOW_FAILED;
    if (!batch_pick(&out, piece->rows, piece->count))
        return flow_if_memory(worker, false);

    bool ok = step->node->schema.names
                  ? blank_columns(gaps, piece, &out) || error_memory(&worker->error)
                  : blank_records(gaps, piece, &eval);
    enum flow flow = ok ? step_emit(step, worker, &out) : FLOW_FAILED;

    if (!ok)
        worker->error.row = 0; /* of the piece, which nothing can try again */
    arena_rewind(out.arena, mark);
    piece->count = 0;
    return flow;
}

static enum flow fill_gaps(struct step *step, struct worker *worker, struct batch *batch,
                           const struct gap *found)
{
    struct piece *piece = ARENA_NEW(batch->arena, struct piece);
    enum flow flow = flow_if_memory(worker, piece);

    for (uint32_t row = 0; flow == FLOW_MORE && row < batch->count; row++) {
        for (uint64_t nth = 1; flow == FLOW_MORE && nth <= found[row].count + 1; nth++) {
            bool is_own = nth > found[row].count;

            piece->rows[piece->count] = row;
            piece->added[piece->count++] =
                is_own ? value_missing()
                       : value_of_number(steps_after(step->params, &found[row], nth));
            if (piece->count == PIECE_ROWS || (is_own && row + 1 == batch->count))
                flow = emit_piece(step, worker, batch, piece);
        }
    }
    batch_clear(batch);
    return flow;
}

static enum flow gaps_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct gaps *gaps = step->params;
    const struct value *const *before = window_split(&gaps->list, batch);
    struct gap *found = ARENA_ARRAY(batch->arena, struct gap, batch->count);
    struct eval eval = eval_start(&gaps->list, worker, batch);
    bool any = false;

    if (!before || !found)
        return flow_if_memory(worker, false);

    const struct value *values = expr_values(&eval, gaps->column);

    if (!values)
        return FLOW_FAILED;
    for (size_t row = 0; row < batch->count; row++) {
        if (!find_gap(gaps, &eval, row, before[0][row], values[row], &found[row]))
            return FLOW_FAILED;
        any |= found[row].count > 0;
    }
    return any ? fill_gaps(step, worker, batch, found) : FLOW_MORE;
}

static void gaps_describe(const struct node *node, struct buf *out)
{
    const struct gaps *gaps = node->params;
    struct number_text room;
    struct str step =
        gaps->unit ? str_of(gaps->unit->name) : value_text(value_of_number(gaps->size), &room);

    buf_printf(out, "%.*s %.*s", STR_ARG(expr_text(gaps->column)), STR_ARG(step));
}

static const struct node_type gaps_node = { "gaps", .is_stateless = true, .push = gaps_push,
                                            .describe = gaps_describe };

/* Binding */

/* A unit may be bare, as a shell leaves "day". */
static bool bind_size(struct binder *binder, const struct word *word, struct gaps *gaps)
{
    struct expr_list list = { gaps->list.scope };
    struct value step = value_nil();
    struct str name;

    gaps->unit = time_unit_named(word->text);
    if (!gaps->unit) {
        if (!bind_exprs(binder, word, EXPR_SINGLE, &list))
            return false;
        if (expr_is_string(list.items->expr, &name))
            gaps->unit = time_unit_named(name);
        expr_is_constant(list.items->expr, &step);
    }
    if (gaps->unit)
        step = value_int(gaps->unit->seconds + gaps->unit->days * DAY);
    if (value_number(step, &gaps->size) == READING_NUMBER)
        gaps->size = as_printed(gaps->size);
    if (gaps->unit || (number_is_plain(gaps->size) && gaps->size.integer > 0))
        return true;
    error_set(binder->error, ERROR_SPELL, word->at, 0,
              "a step must be a number above 0, or a unit");
    return error_hint(binder->error,
                      "write 10, 5m, \"day\", \"week\", \"month\", \"quarter\" or \"year\"");
}

static bool bind_columns(struct binder *binder, const struct stage *stage, struct gaps *gaps)
{
    const struct argument *by = stage_option(stage, "--by");
    const struct word *word = &stage->arguments[0].word;

    if (!bind_lines_named(binder, word) ||
        (by->given && !bind_targets(binder, &by->word, 0, &gaps->keys)) ||
        !bind_targets(binder, word, 0, &gaps->list))
        return false;
    if (gaps->list.count > 1)
        return error_spell(binder->error, word->at, "gaps takes one column");

    /* Either list may have made the rows JSON text, so the keys are read again over the result. */
    gaps->keys = (struct expr_list){ gaps->list.scope };
    gaps->column = gaps->list.items->expr;
    return !by->given || bind_targets(binder, &by->word, 0, &gaps->keys);
}

static bool gaps_bind(struct binder *binder, const struct stage *stage)
{
    struct gaps *gaps = BINDER_NEW(binder, struct gaps);

    if (!gaps || !bind_columns(binder, stage, gaps) ||
        !bind_size(binder, &stage->arguments[1].word, gaps))
        return false;
    if (!expr_list_lift(&gaps->list, &window_previous))
        return error_memory(binder->error);
    return bind_windows(binder, &gaps->list, &gaps->keys) &&
           bind_node(binder, (struct node){ &gaps_node, gaps, .schema = gaps->list.scope->schema });
}

const struct op ops_gaps[] = {
    {
        .name = "gaps",
        .synopsis = "gaps COL STEP",
        .help = "Add a row for each missing step in an ascending column of numbers or times. STEP "
                "is as for bucket: 10, 5m or \"month\". Each new row is a whole number of steps "
                "after the previous row, and is nil except for COL and the keys. Follow it with "
                "fill to resample a time series.",
        .examples = { { "i[10 a] i[40 b] | gaps A 10", "A\tB\n10\ta\n20\t\n30\t\n40\tb\n" },
                      { "i[2024-01-01 5] i[2024-03-01 7] | gaps A \"month\" | fill B --with 0",
                        "A\tB\n2024-01-01\t5\n2024-02-01\t0\n2024-03-01\t7\n" } },
        .verb = true,
        .arguments = { { "COL", ARGUMENT_EXPRS }, { "STEP", ARGUMENT_EXPRS } },
        .options = { { "--by", ARGUMENT_EXPRS,
                       "treat each group of rows with the same keys separately" } },
        .bind = gaps_bind,
    },
    { 0 },
};

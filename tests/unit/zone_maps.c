/*
 * A filter keeps the same rows, and fails in the same way, over values in memory, over the vectors
 * of their checkpoint, and over a checkpoint that skips row groups by its predicates.
 */
#include "engine/drive.h"
#include "exec/lower.h"
#include "store/checkpoint.h"
#include "support/sandbox.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

enum { GROUPS = 3, ROWS = 2048, TABLES = 75, CONDITIONS = 30, STYLES = 15, PREDICATES = 3 };

static const struct str names[] = { { "id", 2 }, { "x", 1 }, { "y", 1 } };

#define WIDTH COUNT_OF(names)

struct table {
    struct arena arena;
    struct context context;
    struct binding binding;
    struct error error;
    atomic_bool damaged;
    uint64_t seed;
    struct value cells[GROUPS][WIDTH][ROWS];
    struct node in_memory;
    const struct rel *stored;
};

static int below(struct table *table, int limit)
{
    return (int)(next_random(&table->seed) % (uint64_t)limit);
}

#define ONE_OF(table, array) ((array)[below(table, COUNT_OF(array))])
#define CELL(table, ...) value_cell(arena_printf(&(table)->arena, __VA_ARGS__))

static struct value as_kind(struct value v, enum value_kind kind, unsigned flags)
{
    v.kind = kind;
    v.flags = (uint16_t)flags;
    return v;
}

static struct value usual_value(struct table *table, int style, int n)
{
    switch (style) {
    case 0:
        return CELL(table, "%d", n);
    case 1:
        return CELL(table, "%.2f", n / 4.0);
    case 2:
        return CELL(table, "%g", n / 4.0);
    case 3:
        return as_kind(CELL(table, "%d,5", n), VALUE_CELL, VALUE_DECIMAL_COMMA);
    case 4:
        return CELL(table, "%lld", 9007199254740992LL + n);
    case 5:
        return CELL(table, "92233720368547758%02d", n + 20);
    case 6:
        return CELL(table, "9007199254740.%03d", 970 + n / 2);
    case 7:
        return value_int(n);
    case 8:
        return value_real(n / 3.0);
    case 9:
        return CELL(table, "%03d", n);
    case 10:
        return CELL(table, "2024-03-%02d", n + 20);
    case 11:
        return CELL(table, "2024-03-%02dT10:00:%04d", n / 9 + 20, below(table, 9999));
    case 12:
        return CELL(table, "\xc3\xa9%d", n);
    case 13:
        return as_kind(CELL(table, "%d", n), VALUE_STRING, 0);
    default:
        return as_kind(CELL(table, "%d.5", n), VALUE_NUMERAL, 0);
    }
}

static struct value odd_value(struct table *table, unsigned flags)
{
    static const char *const texts[] = { "", "", "", "", "NA", "w", "1,234", " 7", "1e2", "-0" };
    const struct value others[] = { value_nil(),
                                    value_missing(),
                                    value_bool(true),
                                    value_real(__builtin_nan("")),
                                    value_real(__builtin_inf()),
                                    as_kind(value_nil(), VALUE_STRING, 0) };

    if (!below(table, 3))
        return ONE_OF(table, others);
    return as_kind(CELL(table, "%s", ONE_OF(table, texts)), VALUE_CELL, flags);
}

/* The values of a group lie close together, and some groups have one or many that are odd. */
static void fill_column(struct table *table, int style, struct value *cells)
{
    int least = below(table, 50) - 20, spread = 1 + below(table, 10), oddity = below(table, 6);

    for (size_t row = 0; row < ROWS; row++)
        cells[row] = usual_value(table, style, least + below(table, spread));

    struct value odd = odd_value(table, cells->flags);

    for (int left = oddity == 0 ? 1 : oddity == 1 ? ROWS / 4 : 0; left; left--)
        cells[below(table, ROWS)] = odd;
}

static bool drive_groups(struct step *step, struct error *err)
{
    const struct table *table = step->params;

    for (size_t group = 0; group < GROUPS; group++) {
        struct column columns[WIDTH];
        struct batch batch = { .count = ROWS, .columns = columns, .width = WIDTH };

        for (size_t column = 0; column < WIDTH; column++)
            columns[column] = (struct column){ table->cells[group][column] };
        if (!step_drive_batch(step, &batch, err))
            return false;
    }
    return true;
}

static enum flow ignore(UNUSED void *arg, UNUSED struct worker *worker, UNUSED struct batch *batch)
{
    return FLOW_MORE;
}

static void store_table(struct table *table, enum shape shape)
{
    static const struct node_type groups_node = { "groups", .finish = drive_groups };
    FILE *file = tmpfile();

    assert_non_null(file);
    table->context = (struct context){ 1, 1 << 20, 1 << 30, .simd = simd_available(0) };
    table->binding = (struct binding){ &table->context, &table->arena };
    table->in_memory = (struct node){ &groups_node, table, .schema = { shape, names, WIDTH } };

    struct recording recording = { fileno(file), .durable = true };
    struct binder binder = binder_start(&table->binding, &table->error);

    assert_true(bind_node(&binder, table->in_memory) && bind_recording(&binder, &recording) &&
                binder_visit(&binder, true, ignore, NULL));
    binder.head = NULL;

    const struct checkpoint *checkpoint =
        checkpoint_open(&binder, fileno(file), "t", &table->damaged);

    assert_true(checkpoint && bind_checkpoint(&binder, checkpoint));
    assert_int_equal(fclose(file), 0);
    table->stored = binder.head;
}

static void make_table(struct table *table, enum shape shape, int x_style, int y_style)
{
    for (size_t group = 0; group < GROUPS; group++) {
        for (size_t row = 0; row < ROWS; row++)
            table->cells[group][0][row] = value_int((int64_t)(group * ROWS + row));
        fill_column(table, x_style, table->cells[group][1]);
        fill_column(table, y_style, table->cells[group][2]);
    }
    store_table(table, shape);
}

static void release_table(struct table *table)
{
    binding_release(&table->binding);
    arena_release(&table->arena);
}

/* Mostly a value that the column has, as a string or as a number. */
static struct str make_literal(struct table *table, size_t column)
{
    static const char *const others[] = { "nil", "nil",   "\"\"", "\"NA\"", "0",
                                          "2.3", "-1e30", "1e30", "true" };
    struct value cell = table->cells[below(table, GROUPS)][column][below(table, ROWS)];
    struct number_text room;
    struct number n;

    if (!below(table, 4))
        return str_of(ONE_OF(table, others));
    if (value_number(cell, &n) != READING_NUMBER || !below(table, 6) || number_real(n) > 1e300)
        return arena_printf(&table->arena, "\"%.*s\"", STR_ARG(value_text(cell, &room)));
    if (n.kind == NUMBER_INT && below(table, 4))
        return arena_printf(&table->arena, "%lld", 0LL + n.integer);
    return arena_printf(&table->arena, below(table, 2) ? "%.17g" : "%.0f", number_real(n));
}

static struct str make_condition(struct table *table)
{
    static const char *const operators[] = { "==", "!=", "<", "<=", ">", ">=" };
    static const char *const computed[] = { "x + y", "x * 2", "id - x", "x / y", "abs(y)" };
    struct str all = STR("");

    for (int left = 1 + below(table, PREDICATES); left; left--) {
        size_t column = 1 + (size_t)below(table, 2), reversed = !below(table, 4);
        struct str sides[] = { below(table, 8) ? names[column] : str_of(ONE_OF(table, computed)),
                               make_literal(table, column) };

        all = arena_printf(&table->arena, "%.*s%s%.*s %s %.*s", STR_ARG(all),
                           !all.len           ? ""
                           : below(table, 10) ? " and "
                                              : " or ",
                           STR_ARG(sides[reversed]), ONE_OF(table, operators),
                           STR_ARG(sides[!reversed]));
    }
    return all;
}

static struct expr_list parse(struct table *table, struct str text)
{
    struct expr_list list = { ARENA_NEW(&table->arena, struct expr_scope) };
    struct expr_source source = { arena_str(&table->arena, text),
                                  ARENA_ZEROS(&table->arena, uint32_t, text.len + 1) };

    *list.scope = (struct expr_scope){ &table->arena, table->stored->schema };
    if (!expr_parse(&list, source, EXPR_SINGLE, &table->error))
        fail_msg("%s: %s", text.bytes, table->error.message);
    return list;
}

struct filtered {
    const struct expr_list *condition;
    uint64_t ids; /* a hash of those that were kept */
    size_t groups;
    struct error error;
};

static enum flow filter_batch(void *arg, struct worker *worker, struct batch *batch)
{
    struct filtered *result = arg;
    struct eval eval = { result->condition->scope, batch, &worker->error };
    size_t count;
    const uint32_t *rows = expr_filter(&eval, result->condition->items->expr, &count);
    const struct value *ids = batch_column(batch, 0);

    result->groups++;
    for (size_t i = 0; i < count; i++)
        result->ids = result->ids * 1000003 + (uint64_t)ids[rows[i]].integer + 1;
    return flow_of(rows);
}

static struct filtered filter(struct table *table, const struct node *plan,
                              const struct expr_list *condition)
{
    struct filtered result = { condition };

    plan_visit(&table->context, plan, true, filter_batch, &result, &result.error);
    return result;
}

static const struct node *scan(struct table *table, const struct predicate *predicates,
                               size_t count)
{
    struct binder binder = binder_start(&table->binding, &table->error);
    struct rel *rel = BINDER_NEW(&binder, struct rel);
    const struct node *node;

    *rel = *table->stored;
    rel->scan.predicates = predicates;
    rel->scan.predicate_count = count;
    binder.head = rel;
    assert_true(binder_lower(&binder, &node));
    return node;
}

static struct filtered filter_skipping(struct table *table, const struct expr_list *condition)
{
    struct predicate predicates[PREDICATES];
    size_t count = expr_leading_predicates(condition->items->expr, predicates, PREDICATES);

    return filter(table, scan(table, predicates, count), condition);
}

static void assert_alike(struct str text, const struct filtered *a, const struct filtered *b)
{
    if (a->ids != b->ids || a->error.kind != b->error.kind || a->error.row != b->error.row)
        fail_msg("%s: [%s] against [%s]", text.bytes, a->error.message, b->error.message);
}

static void skipping_changes_no_rows_and_no_failure(UNUSED void **state)
{
    static struct table table = { .seed = 1 };
    size_t skipped = 0, failures = 0, matches = 0;

    for (int round = 0; round < TABLES; round++) {
        make_table(&table, below(&table, 3) ? SHAPE_TABLE : SHAPE_RECORDS, round % STYLES,
                   below(&table, STYLES));
        for (int i = 0; i < CONDITIONS; i++) {
            struct str text = make_condition(&table);
            struct expr_list condition = parse(&table, text);
            struct filtered plain = filter(&table, &table.in_memory, &condition);
            struct filtered whole = filter(&table, scan(&table, NULL, 0), &condition);
            struct filtered skipping = filter_skipping(&table, &condition);

            assert_alike(text, &plain, &whole);
            assert_alike(text, &plain, &skipping);
            skipped += whole.groups - skipping.groups;
            failures += plain.error.kind != ERROR_NONE;
            matches += plain.ids != 0;
        }
        release_table(&table);
    }
    assert_true(skipped > TABLES * CONDITIONS / 3);
    assert_true(failures > TABLES * CONDITIONS / 20);
    assert_true(matches > TABLES * CONDITIONS / 4);
}

/* x rises by quarters from 0, with decimal commas, and y is a day for each group. */
static void make_sorted_table(struct table *table)
{
    for (int group = 0; group < GROUPS; group++)
        for (int row = 0, n = group * ROWS; row < ROWS; row++, n++) {
            table->cells[group][0][row] = value_int(n);
            table->cells[group][1][row] =
                as_kind(CELL(table, "%d,%02d", n / 4, n % 4 * 25), VALUE_CELL, VALUE_DECIMAL_COMMA);
            table->cells[group][2][row] = CELL(table, "2024-03-0%d", group + 1);
        }
    store_table(table, SHAPE_TABLE);
}

static void only_groups_that_may_match_are_read(UNUSED void **state)
{
    static const struct {
        const char *condition;
        size_t groups;
    } cases[] = {
        { "id == 2048", 1 },
        { "id < 2048", 1 },
        { "2048 >= id", 2 },
        { "x > 511.75", 2 },
        { "x >= 511.75", 3 },
        { "x == nil", 0 },
        { "y == \"2024-03-02\"", 1 },
        { "y >= \"2024-03-02\" and id < 3000", 1 },
        { "id < 0 and len(y) > 3", 0 },
        { "len(y) > 3 and id < 0", 3 },
        { "y == 5", 0 },
        { "y > \"2 March 2024 10:00\"", 1 },
        { "y == 1e12 and id < 0", 3 },
        { "id < 0 or id < 0", 3 },
    };
    static struct table table;

    make_sorted_table(&table);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct expr_list condition = parse(&table, str_of(cases[i].condition));
        size_t groups = filter_skipping(&table, &condition).groups;

        if (groups != cases[i].groups)
            fail_msg("%s reads %zu groups", cases[i].condition, groups);
    }
    release_table(&table);
}

static void stored_columns_keep_their_types(UNUSED void **state)
{
    static struct table table;

    make_sorted_table(&table);
    assert_int_equal(schema_type(&table.stored->schema, 2).kind, COLUMN_TIMES);
    assert_int_equal(schema_type(&table.stored->schema, 1).kind, COLUMN_NUMBERS);
    assert_int_equal(schema_type(&table.stored->schema, 1).flags, VALUE_DECIMAL_COMMA);
    release_table(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(skipping_changes_no_rows_and_no_failure),
        cmocka_unit_test(only_groups_that_may_match_are_read),
        cmocka_unit_test(stored_columns_keep_their_types),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

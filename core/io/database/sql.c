/*
 * The filter still runs above a scan, so the database need only leave out rows that the filter
 * would neither keep nor fail on. Wherever the two might disagree, as over rounding, time zones or
 * a value of an unexpected kind, the condition errs towards keeping the row.
 */
#include "io/database/sql.h"

#include "batch/times.h"
#include "expr/functions/compare.h"

#include <inttypes.h>
#include <math.h>

void sql_add_quoted(struct buf *sql, struct str text, char quote)
{
    buf_add_byte(sql, quote);
    for (size_t i = 0; i < text.len; i++)
        buf_repeat(sql, text.bytes[i], text.bytes[i] == quote ? 2 : 1);
    buf_add_byte(sql, quote);
}

const char *sql_name(struct arena *arena, struct str name)
{
    struct buf sql = { 0 };

    sql_add_quoted(&sql, name, '"');

    const char *quoted = sql.failed ? NULL : arena_str(arena, buf_str(&sql)).bytes;

    buf_release(&sql);
    return quoted;
}

void sql_add_select(struct buf *sql, const struct database_table *table,
                    const struct schema *schema)
{
    size_t count = 0;

    buf_add_text(sql, "SELECT ");
    for (size_t i = 0; i < table->width; i++)
        if (sql_selects(table, schema, i))
            buf_printf(sql, "%s%s", count++ ? ", " : "", table->columns[i].selected);
    buf_printf(sql, "%s FROM %s", count ? "" : "NULL", table->from);
}

/* Conditions. Each function gives false, and adds nothing, for one that it cannot translate. */

static bool add_nil_test(struct buf *sql, const struct table_column *column, enum comparison op)
{
    if (op == UNEQUAL)
        buf_printf(sql, "%s IS NOT NULL", column->name);
    else if (op == EQUAL && column->compares == COMPARES_TEXT)
        buf_printf(sql, "(%s IS NULL OR %s = '')", column->name, column->compared);
    else if (op == EQUAL && column->compares == COMPARES_INTEGERS)
        buf_printf(sql, "%s IS NULL", column->name);
    else
        return false;
    return true;
}

/* A literal beyond ASCII might not be in the database's encoding. */
static bool is_plain_text(struct str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (text.bytes[i] < ' ' || text.bytes[i] > '~' || text.bytes[i] == '\\')
            return false;
    return text.len;
}

/* Only equality is sent: collations order text in other ways, and weir orders times by instant. */
static bool add_text_test(struct buf *sql, const struct table_column *column,
                          const struct predicate *test)
{
    if (test->op != EQUAL || test->constant.kind != VALUE_STRING ||
        literal_may_be_time(test->constant) || !is_plain_text(value_str(test->constant)))
        return false;
    buf_printf(sql, "%s = ", column->compared);
    sql_add_quoted(sql, value_str(test->constant), '\'');
    return true;
}

/* Test against a constant that is only known to lie between two literals. */
static bool add_bounds(struct buf *sql, const struct table_column *column, enum comparison op,
                       const char *low, const char *high)
{
    if (op == UNEQUAL)
        return false;
    if (op == EQUAL)
        buf_printf(sql, "%s BETWEEN %s AND %s", column->compared, low, high);
    else
        buf_printf(sql, "%s %s %s", column->compared,
                   op & LESS ? "<=" : ">=", op & LESS ? high : low);
    return true;
}

static bool add_number_test(struct buf *sql, const struct table_column *column,
                            const struct predicate *test)
{
    static const char *const signs[] = {
        [LESS] = "<",    [LESS | EQUAL] = "<=",    [EQUAL] = "=",
        [GREATER] = ">", [GREATER | EQUAL] = ">=",
    };
    struct number number;

    if (test->constant.kind == VALUE_STRING ||
        value_number(test->constant, &number) != READING_NUMBER || number_is_time(number))
        return false;

    double real = number_real(number);

    if (column->compares == COMPARES_INTEGERS && number.kind == NUMBER_INT && fabs(real) < 0x1p53) {
        if (test->op == UNEQUAL)
            buf_printf(sql, "coalesce(%s <> %" PRId64 ", 1 = 1)", column->compared, number.integer);
        else
            buf_printf(sql, "%s %s %" PRId64, column->compared, signs[test->op], number.integer);
        return true;
    }
    if (!(fabs(real) < 1e30))
        return false;

    double slack = fabs(real) * 1e-6 + 1e-30; /* more than a float's rounding */
    char low[NUMBER_TEXT_MAX + 1], high[NUMBER_TEXT_MAX + 1];

    *print_real(low, real - slack) = '\0';
    *print_real(high, real + slack) = '\0';
    return add_bounds(sql, column, test->op, low, high);
}

static void print_date_literal(char *to, int64_t seconds)
{
    *to = '\'';
    to = print_number(to + 1,
                      (struct number){ NUMBER_DATE, .integer = floor_multiple(seconds, DAY) });
    memcpy(to, "'", 2);
}

/* A date two days off is a bound for dates and timestamps alike, in any time zone. */
static bool add_time_test(struct buf *sql, const struct table_column *column,
                          const struct predicate *test)
{
    enum { SLACK = 2 * DAY };
    char low[NUMBER_TEXT_MAX + 3], high[NUMBER_TEXT_MAX + 3];
    struct instant time;

    if (test->constant.kind != VALUE_STRING || value_time(test->constant, &time) != TIME_READ ||
        !is_in_calendar(time.seconds - SLACK) || !is_in_calendar(time.seconds + SLACK))
        return false;
    print_date_literal(low, time.seconds - SLACK);
    print_date_literal(high, time.seconds + SLACK);
    return add_bounds(sql, column, test->op, low, high);
}

static bool add_test(struct buf *sql, const struct table_column *column,
                     const struct predicate *test)
{
    if (column->compares == COMPARES_NOTHING)
        return false;
    if (value_is_nil(test->constant))
        return add_nil_test(sql, column, test->op);
    if (column->compares == COMPARES_TEXT)
        return add_text_test(sql, column, test);
    return (column->compares == COMPARES_TIMES ? add_time_test : add_number_test)(sql, column,
                                                                                  test);
}

/*
 * Add `doubtful OR test AND (…)` for each predicate, up to the first that cannot be translated, as
 * that one may fail on a row which a later one rules out. Gives how many there were.
 */
static size_t add_tests(struct buf *sql, const struct scan *scan)
{
    enum { MOST_TESTS = 8 }; /* SQLite's parser has a small stack */
    const struct database_table *table = scan->table;
    size_t count = 0;

    for (; table->is_stored && count < min_size(scan->predicate_count, MOST_TESTS); count++) {
        const struct table_column *column = &table->columns[scan->predicates[count].column];
        size_t start = sql->len;

        buf_add_text(sql, " AND (");
        if (column->doubtful)
            buf_printf(sql, "%s OR ", column->doubtful);
        if (!add_test(sql, column, &scan->predicates[count])) {
            sql->len = start;
            break;
        }
    }
    buf_repeat(sql, ')', count);
    return count;
}

void sql_add_where(struct buf *sql, const struct scan *scan)
{
    buf_add_text(sql, " WHERE 1 = 1");
    add_tests(sql, scan);
}

bool scan_is_lookup(const struct scan *scan)
{
    const struct database_table *table = scan->table;
    struct buf sql = { 0 };
    size_t count = table->row_id ? add_tests(&sql, scan) : 0;

    buf_release(&sql);
    for (const struct predicate *test = scan->predicates; count--; test++)
        if (test->op == EQUAL && table->columns[test->column].is_indexed)
            return true;
    return false;
}

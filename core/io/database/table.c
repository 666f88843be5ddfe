#include "io/database/table.h"

#include "batch/typed_value.h"
#include "io/typed/source.h"

/* Describing */

struct database_table *table_requested(struct binder *binder, const struct stage *open)
{
    struct database_table *table = BINDER_NEW(binder, struct database_table);

    if (!table || !open)
        return table;
    for (size_t i = 0; i < VERB_OPTIONS_MAX; i++) {
        const char *option = open->op->options[i].name;

        if (!open->options[i].given)
            continue;
        if (!strcmp(option, "--table")) {
            table->name = open->options[i].word.text.bytes;
        } else if (!strcmp(option, "--query")) {
            table->query = open->options[i].word.text.bytes;
        } else {
            (void)error_spell(binder->error, NO_SPAN, "%s is not for a database", option);
            return NULL;
        }
    }
    if (!table->name || !table->query)
        return table;
    (void)error_spell(binder->error, NO_SPAN, "give --table or --query, not both");
    return NULL;
}

bool table_set_width(struct binder *binder, struct database_table *table, size_t width)
{
    if (!width && table->query)
        return error_spell(binder->error, NO_SPAN, "the query gives no columns") ||
               error_hint(binder->error, "--query takes one SELECT, and changes nothing");
    if (!width)
        return error_failed(binder->error, "%s has no columns", table->name);
    table->width = width;
    table->columns = BINDER_ARRAY(binder, struct table_column, width);
    table->types = BINDER_ARRAY(binder, struct declared_type, width);
    return table->columns && table->types;
}

bool table_not_found(const struct database_table *table, const char *names, struct error *err)
{
    if (!*names)
        return error_spell(err, NO_SPAN, "%s has no tables", table->shown);
    if (table->name)
        return error_spell(err, NO_SPAN, "%s has no table %s, but it has %s", table->shown,
                           table->name, names);
    return error_spell(err, NO_SPAN, "choose a table of %s: %s", table->shown, names) ||
           error_hint(err, "add --table NAME, or --query SQL");
}

bool bind_table_scan(struct binder *binder, const struct connector *connector,
                     struct database_table *table, unsigned effects)
{
    struct declared_type row = { DECLARED_STRUCT, .children = table->types,
                                 .child_count = table->width };
    struct layout layout = { .path = table->shown };

    if (!layout_declare(&layout, NULL, &row, binder->arena, binder->error))
        return false;
    for (size_t i = 0; i < table->width; i++)
        if (table->types[i].kind == DECLARED_NULL)
            layout.types[i].declared = NULL;
    return bind_scan(
        binder, (struct scan){ connector, table },
        (struct schema){ SHAPE_TABLE, layout.names, layout.width, .types = layout.types }, effects);
}

void explain_table(const void *described, struct buf *out)
{
    const struct database_table *table = described;

    buf_printf(out, "%s %s, %s %s", table->kind, table->shown, table->query ? "query" : "table",
               table->query ? table->query : table->name);
}

/* Fetching */

size_t rows_per_batch(const struct step *step)
{
    enum { MOST_ROWS = 8192 };
    size_t width = step->node->schema.width;

    return min_size(step->context->chunk_bytes / (4 * width) + 1, MOST_ROWS);
}

bool fetched_rows_start(struct fetched_rows *rows, const struct schema *schema, size_t room,
                        struct arena *arena)
{
    *rows =
        (struct fetched_rows){ ARENA_ZEROS(arena, struct value *, schema->width), schema->width };
    for (size_t i = 0; rows->columns && i < schema->width; i++) {
        if (!schema_needs(schema, i))
            continue;
        rows->columns[i] = ARENA_ARRAY(arena, struct value, room);
        if (!rows->columns[i])
            return false;
    }
    return rows->columns;
}

/* The vector that would hold the values, still without data; or one of type 0. */
static struct vector vector_for(const struct value *values, size_t count)
{
    static const enum vector_type types[] = {
        [VALUE_INT] = VECTOR_INTEGER,     [VALUE_REAL] = VECTOR_DOUBLE,
        [VALUE_DECIMAL] = VECTOR_DECIMAL, [VALUE_DATE] = VECTOR_DATE,
        [VALUE_TIME] = VECTOR_TIME,       [VALUE_LOCAL_TIME] = VECTOR_LOCAL_TIME,
    };
    size_t first = 0;

    while (first < count && values[first].kind == VALUE_NIL)
        first++;
    if (first == count || value_has_text(values[first]))
        return (struct vector){ 0 };
    for (size_t i = first; i < count; i++)
        if (values[i].kind != VALUE_NIL && value_tag(values[i]) != value_tag(values[first]))
            return (struct vector){ 0 };
    return (struct vector){ types[values[first].kind], value_computed(values[first]).scale };
}

static bool fill_vector(struct vector *vector, const struct value *values, size_t count,
                        struct arena *arena)
{
    int64_t *words = ARENA_ARRAY(arena, int64_t, count);
    uint8_t *validity = ARENA_ARRAY(arena, uint8_t, count / 8 + 1);

    if (!words || !validity)
        return false;
    memset(validity, 0xff, count / 8 + 1);
    vector->integers = words;
    for (size_t i = 0; i < count; i++) {
        words[i] = values[i].integer;
        if (UNLIKELY(values[i].kind == VALUE_NIL)) {
            words[i] = 0;
            validity[i / 8] &= (uint8_t) ~(1U << i % 8);
            vector->validity = validity;
        }
    }
    return true;
}

/* Give a value the spelling that it would have from a vector. */
static bool spell(struct value *value, struct arena *arena)
{
    if (value->kind <= VALUE_INT)
        return true;
    if (value->kind == VALUE_REAL) {
        *value = value_of_double(value->real);
        return true;
    }

    struct number number = value_computed(*value);

    if (value->kind != VALUE_DECIMAL)
        return value_of_time(arena, number, value);
    return vector_values(
        &(struct vector){ VECTOR_DECIMAL, number.scale, .integers = &number.integer }, 1, value,
        arena);
}

static bool make_column(struct value *values, size_t count, struct arena *arena,
                        struct column *column)
{
    struct vector vector = vector_for(values, count);

    if (vector.type) {
        if (fill_vector(&vector, values, count, arena))
            column->reader = typed_vector_reader(vector, arena);
        return column->reader;
    }
    for (size_t i = 0; i < count; i++)
        if (!spell(&values[i], arena))
            return false;
    column->values = values;
    return true;
}

bool fetched_rows_finish(const struct fetched_rows *rows, size_t count, struct batch *batch)
{
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, rows->width);

    if (!columns)
        return false;
    for (size_t i = 0; i < rows->width; i++) {
        if (!rows->columns[i])
            columns[i] = column_missing();
        else if (!make_column(rows->columns[i], count, batch->arena, &columns[i]))
            return false;
    }
    batch_set_columns(batch, columns, rows->width, count);
    return true;
}

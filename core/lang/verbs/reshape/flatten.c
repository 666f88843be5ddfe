/* flatten, mapcat and unpivot, which make many rows of one. They pass them on in pieces. */
#include "batch/derived.h"
#include "engine/drive.h"
#include "exec/edit_records.h"
#include "format/json/json.h"
#include "lang/ops.h"
#include "lang/verbs/select.h"

enum { PIECE_ROWS = 2048, PIECE_BYTES = 4 << 20 };

struct spreading;

/* Make a piece, which has the rows that its values came from, into the output. */
typedef bool piece_maker(struct spreading *spreading, struct batch *piece, struct error *err);

struct spreading {
    struct step *step;
    struct worker *worker;
    struct batch *batch;
    const struct value *records; /* the rows, where they are JSON text */
    piece_maker *make;

    size_t count, bytes;
    uint32_t *rows;
    struct value *values, *names;
};

static bool spreading_start(struct spreading *spreading)
{
    struct batch *batch = spreading->batch;

    /* What the pieces share is made first, as each one's memory is given back. */
    if (!batch->columns && !(spreading->records = batch_rows(batch)))
        return false;
    spreading->rows = ARENA_ARRAY(batch->arena, uint32_t, PIECE_ROWS);
    spreading->values = ARENA_ARRAY(batch->arena, struct value, PIECE_ROWS);
    spreading->names = ARENA_ARRAY(batch->arena, struct value, PIECE_ROWS);
    return spreading->rows && spreading->values && spreading->names;
}

static enum flow spreading_flush(struct spreading *spreading)
{
    struct worker *worker = spreading->worker;
    struct batch piece = *spreading->batch;
    struct arena_mark mark = arena_mark(piece.arena);

    if (!spreading->count)
        return FLOW_MORE;
    if (!batch_pick(&piece, spreading->rows, spreading->count))
        return flow_if_memory(worker, false);
    if (!spreading->make(spreading, &piece, &worker->error)) {
        worker->error.row = 0; /* of the piece, which nothing can try again */
        return FLOW_FAILED;
    }

    enum flow flow = step_emit(spreading->step, worker, &piece);

    arena_rewind(piece.arena, mark);
    spreading->count = spreading->bytes = 0;
    return flow;
}

static inline enum flow spreading_add(struct spreading *spreading, size_t row, struct value value)
{
    spreading->rows[spreading->count] = (uint32_t)row;
    spreading->values[spreading->count++] = value;
    spreading->bytes += spreading->records ? spreading->records[row].len : 0;
    return spreading->count < PIECE_ROWS && spreading->bytes < PIECE_BYTES
               ? FLOW_MORE
               : spreading_flush(spreading);
}

static enum flow spreading_end(struct spreading *spreading, enum flow flow)
{
    if (flow == FLOW_MORE)
        flow = spreading_flush(spreading);
    batch_clear(spreading->batch);
    return flow == FLOW_DONE ? FLOW_MORE : flow;
}

/* nil has no elements, and any other value that is no list is its own only one. */
static enum flow spread_elements(struct spreading *spreading, const struct value *lists)
{
    const struct batch *batch = spreading->batch;
    const struct value *revived = values_parse_nested(batch, lists);
    enum flow flow = flow_if_memory(spreading->worker, revived && spreading_start(spreading));

    for (size_t row = 0; revived && flow == FLOW_MORE && row < batch->count; row++) {
        struct value list = revived[row];

        if (list.kind != VALUE_LIST) {
            flow = value_is_nil(list) ? flow : spreading_add(spreading, row, lists[row]);
            continue;
        }

        struct json_walk walk = json_walk(batch->arena, list);

        while (flow == FLOW_MORE && json_next(&walk))
            flow = spreading_add(spreading, row, walk.value);
        if (walk.failed)
            flow = flow_if_memory(spreading->worker, false);
    }
    return spreading_end(spreading, flow);
}

/* The piece's values, as its shape holds them. */
static const struct value *piece_values(struct spreading *spreading, struct batch *piece)
{
    return spreading->step->node->schema.shape == SHAPE_RECORDS
               ? spreading->values
               : values_as_cells(piece->arena, spreading->values, piece->count);
}

static bool set_key(struct batch *batch, const struct expr *key, const struct value *values,
                    struct error *err)
{
    return records_edit(batch, &(struct edit){ EDIT_SET, expr_name(key), .values = values }, 1,
                        err);
}

static bool flatten_piece(struct spreading *spreading, struct batch *piece, struct error *err)
{
    const struct expr *expr = ((const struct expr_list *)spreading->step->params)->items->expr;
    const struct value *values = piece_values(spreading, piece);
    size_t column;

    if (values && !expr_is_column(expr, &column))
        return set_key(piece, expr, values, err);
    return (values && batch_replace_column(piece, column, values)) || error_memory(err);
}

/* Keep the records that have a value, and empty it, or each element would carry all the others. */
static bool hollow(struct batch *batch, const struct expr *key, const struct value **lists,
                   struct error *err)
{
    uint32_t *rows = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    const struct value *nils = values_repeat(batch->arena, value_nil(), batch->count);
    size_t count = 0;

    for (size_t row = 0; rows && row < batch->count; row++)
        if (!value_is_nil((*lists)[row]))
            rows[count++] = (uint32_t)row;
    if (!rows || !nils || !batch_pick(batch, rows, count) ||
        !(*lists = batch_resolve(batch, &(struct column){ *lists, .selection = rows })))
        return error_memory(err);
    return !count || set_key(batch, key, nils, err);
}

static enum flow flatten_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct expr_list *list = step->params;
    struct eval eval = eval_start(list, worker, batch);
    const struct value *lists = expr_values(&eval, list->items->expr);

    if (!lists || (schema_is_json(&step->node->schema) &&
                   !hollow(batch, list->items->expr, &lists, eval.error)))
        return FLOW_FAILED;
    return spread_elements(&(struct spreading){ step, worker, batch, .make = flatten_piece },
                           lists);
}

static const struct node_type flatten_node = { "flatten", .push = flatten_push,
                                               .describe = list_describe };

static bool flatten_bind(struct binder *binder, const struct stage *stage)
{
    struct expr_list *list = BINDER_NEW(binder, struct expr_list);

    if (!list || !bind_targets(binder, &stage->arguments[0].word, 0, list))
        return false;
    if (list->count > 1)
        return error_spell(binder->error, list->items[1].at, "flatten takes one column at a time");
    return bind_step(binder, &flatten_node, list);
}

static bool mapcat_piece(struct spreading *spreading, struct batch *piece, struct error *err)
{
    struct value *values = spreading->values;

    if (spreading->step->node->schema.shape == SHAPE_LINES) {
        struct column *column = ARENA_NEW(piece->arena, struct column);

        if (!column)
            return error_memory(err);
        column->values = values;
        batch_replace_columns(piece, column, 1);
        return true;
    }
    for (size_t i = 0; i < piece->count; i++)
        if (!json_encode(piece->arena, values[i], &values[i]))
            return error_memory(err);
    batch_replace_rows(piece, values);
    return true;
}

static enum flow mapcat_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct expr_list *list = step->params;
    struct eval eval = eval_start(list, worker, batch);
    const struct value *lists = expr_values(&eval, list->items->expr);

    if (!lists)
        return FLOW_FAILED;
    batch_replace_columns(batch, &(struct column){ .values = lists }, 1);
    return spread_elements(&(struct spreading){ step, worker, batch, .make = mapcat_piece }, lists);
}

static const struct node_type mapcat_node = { "mapcat", .is_stateless = true, .push = mapcat_push,
                                              .describe = list_describe };

static bool mapcat_bind(struct binder *binder, const struct stage *stage)
{
    struct expr_list *list = BINDER_NEW(binder, struct expr_list);

    if (!list || !bind_exprs(binder, &stage->arguments[0].word, EXPR_SINGLE, list))
        return false;

    struct schema lines = { SHAPE_LINES, .width = 1 };

    return bind_node(binder, (struct node){ &mapcat_node, list,
                                            .schema = binder_schema(binder)->shape == SHAPE_LINES
                                                          ? lines
                                                          : SCHEMA_RECORDS });
}

struct unpivot {
    struct expr_list list; /* first, for list_describe */
    size_t *kept;          /* the other columns */
    size_t kept_count;
    struct edit *drops; /* for records that have no names */
    struct str name, value;
};

static bool unpivot_piece(struct spreading *spreading, struct batch *piece, struct error *err)
{
    const struct unpivot *unpivot = spreading->step->params;
    const struct edit edits[] = { { EDIT_ADD, unpivot->name, .values = spreading->names },
                                  { EDIT_ADD, unpivot->value, .values = spreading->values } };
    size_t kept = unpivot->kept_count;

    if (unpivot->drops)
        return records_edit(piece, edits, COUNT_OF(edits), err);

    struct column *columns = ARENA_ZEROS(piece->arena, struct column, kept + 2);

    if (!columns || !(columns[kept + 1].values = piece_values(spreading, piece)))
        return error_memory(err);
    columns[kept].values = spreading->names;
    for (size_t i = 0; i < kept; i++)
        if (!batch_handle(piece, unpivot->kept[i], &columns[i]))
            return error_memory(err);
    batch_replace_columns(piece, columns, kept + 2);
    return true;
}

static enum flow unpivot_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct unpivot *unpivot = step->params;
    const struct expr_list *list = &unpivot->list;
    const struct value **columns = ARENA_ARRAY(batch->arena, const struct value *, list->count);
    struct spreading spreading = { step, worker, batch, .make = unpivot_piece };
    struct eval eval = eval_start(list, worker, batch);

    if (!columns)
        return flow_if_memory(worker, false);
    for (size_t i = 0; i < list->count; i++)
        if (!(columns[i] = expr_values(&eval, list->items[i].expr)))
            return FLOW_FAILED;
    if (unpivot->drops && !records_edit(batch, unpivot->drops, list->count, eval.error))
        return FLOW_FAILED;

    enum flow flow = flow_if_memory(worker, spreading_start(&spreading));

    for (size_t row = 0; flow == FLOW_MORE && row < batch->count; row++)
        for (size_t i = 0; flow == FLOW_MORE && i < list->count; i++) {
            if (unpivot->drops && columns[i][row].kind == VALUE_MISSING)
                continue;
            spreading.names[spreading.count] = value_of_text(VALUE_STRING, list->items[i].name);
            flow = spreading_add(&spreading, row, columns[i][row]);
        }
    return spreading_end(&spreading, flow);
}

static const struct node_type unpivot_node = { "unpivot", .push = unpivot_push,
                                               .describe = list_describe };

static bool unpivot_keys(struct binder *binder, struct unpivot *unpivot)
{
    const struct expr_list *list = &unpivot->list;

    if (!(unpivot->drops = BINDER_ARRAY(binder, struct edit, list->count)))
        return false;
    for (size_t i = 0; i < list->count; i++)
        unpivot->drops[i] = (struct edit){ EDIT_DROP, list->items[i].name };
    return bind_step(binder, &unpivot_node, unpivot);
}

static bool unpivot_columns(struct binder *binder, struct unpivot *unpivot)
{
    const struct schema *input = binder_schema(binder);
    struct str *names = BINDER_ARRAY(binder, struct str, input->width + 2);
    const bool *listed = bind_listed(binder, &unpivot->list, input->width);
    size_t width = 0;

    if (!names || !listed || !(unpivot->kept = BINDER_ARRAY(binder, size_t, input->width)))
        return false;
    for (size_t column = 0; column < input->width; column++) {
        if (listed[column])
            continue;
        unpivot->kept[width] = column;
        names[width++] = input->names[column];
    }
    unpivot->kept_count = width;
    names[width++] = unpivot->name;
    names[width++] = unpivot->value;
    if (!names_make_unique(binder->arena, names, width))
        return error_memory(binder->error);
    return bind_node(
        binder, (struct node){ &unpivot_node, unpivot, .schema = { input->shape, names, width } });
}

static bool unpivot_bind(struct binder *binder, const struct stage *stage)
{
    const struct word *word = &stage->arguments[0].word;
    struct unpivot *unpivot = BINDER_NEW(binder, struct unpivot);

    if (!unpivot || !bind_lines_named(binder, word) ||
        !bind_targets(binder, word, 0, &unpivot->list))
        return false;
    unpivot->name = arena_str(binder->arena, STR("name"));
    unpivot->value = arena_str(binder->arena, STR("value"));
    if (!unpivot->name.bytes || !unpivot->value.bytes)
        return error_memory(binder->error);
    return (schema_is_json(binder_schema(binder)) ? unpivot_keys : unpivot_columns)(binder,
                                                                                    unpivot);
}

const struct op ops_flatten[] = {
    {
        .name = "flatten",
        .synopsis = "flatten COL",
        .help = "Output a row for each element of a list. The other columns are repeated. An empty "
                "list or nil produces no row, and a value that is not a list is unchanged.",
        .examples = { { "rows '{:id 1 :tags [\"a\" \"b\"]}' | flatten tags",
                        "{\"id\":1,\"tags\":\"a\"}\n{\"id\":1,\"tags\":\"b\"}\n" } },
        .verb = true,
        .arguments = { { "COL", ARGUMENT_EXPRS } },
        .bind = flatten_bind,
    },
    {
        .name = "mapcat",
        .synopsis = "mapcat EXPR",
        .help = "Replace each row with the elements of a list. The output is lines if the input is "
                "lines, and records otherwise.",
        .examples = { { "rows '{:items [{:n 1} {:n 2}]}' | mapcat items",
                        "{\"n\":1}\n{\"n\":2}\n" },
                      { "i[a:b] | mapcat split(A, \":\")", "a\nb\n" } },
        .verb = true,
        .arguments = { { "EXPR", ARGUMENT_EXPRS } },
        .bind = mapcat_bind,
    },
    {
        .name = "unpivot",
        .synopsis = "unpivot COLS",
        .help = "Output a row with a name and a value for each of these columns. The other columns "
                "are repeated.",
        .examples = { { "i[tea 3 5] | unpivot B,C", "A\tname\tvalue\ntea\tB\t3\ntea\tC\t5\n" } },
        .verb = true,
        .arguments = { { "COLS", ARGUMENT_EXPRS } },
        .bind = unpivot_bind,
    },
    { 0 },
};

/*
 * Rows wait in a spool until the input has ended. So the transaction is short, a spell that fails
 * never starts one, and a scan of the same database has let go of its locks.
 */
#include "io/database/save.h"

#include "algo/spill/spool.h"
#include "base/civil.h"
#include "batch/typed_value.h"
#include "engine/drive.h"
#include "format/typed/convert.h"
#include "io/database/sql.h"
#include "io/typed/typed.h"

struct save_params {
    const struct table_writer *writer;
    const char *address, *shown, *name;
    bool replaces, appends;
    struct schema source; /* with the types that the rows came with */
    struct declared_type row;
};

struct save {
    struct saving saving;
    struct spool *spool;
    struct declared_type row; /* as the rows are converted */
    struct array rows;
    struct buf sql;
};

/* Values */

static struct str spell_time(const struct declared_type *type, int64_t word, struct arena *arena)
{
    struct number time = { type->is_instant ? NUMBER_TIME : NUMBER_LOCAL_TIME, type->scale,
                           .integer = word };
    struct number_text room;
    struct value value;

    if (type->kind == DECLARED_DATE)
        time = (struct number){ NUMBER_DATE, .integer = word * DAY };
    if (!value_of_time(arena, time, &value))
        return (struct str){ 0 };
    return arena_str(arena, value_text(value, &room));
}

struct str array_spell(const struct array *array, size_t row, struct arena *arena)
{
    const struct declared_type *type = array->type;

    if (array->layout == ARRAY_BYTES)
        return array_bytes(array, row);

    uint64_t word = array_words(array)[row];

    if (type->kind == DECLARED_DATE || type->kind == DECLARED_TIMESTAMP)
        return spell_time(type, (int64_t)word, arena);

    char *text = arena_alloc(arena, NUMBER_TEXT_MAX);

    if (!text)
        return (struct str){ 0 };
    if (type->kind == DECLARED_FLOAT)
        return str_between(text,
                           print_round_trip(text, plain_real((const char *)&word, sizeof word)));
    return str_between(text, type->is_unsigned ? print_unsigned(text, word)
                                               : print_int(text, (int64_t)word));
}

/*
 * What is nested is sent as JSON, and what is spelled already as text. A typed source has spelled
 * its times and decimals, and so keeps a date such as infinity, and the scale of each value.
 */
static struct declared_type type_to_send(struct declared_type type, bool came_typed, bool into_text)
{
    if (type.kind == DECLARED_JSON || type.kind >= DECLARED_LIST)
        return (struct declared_type){ DECLARED_JSON, .name = type.name };
    if (into_text || type.kind == DECLARED_TIME || type.kind == DECLARED_UUID)
        return (struct declared_type){ DECLARED_STRING, .name = type.name };
    if (type.kind == DECLARED_DECIMAL ||
        (came_typed && (type.kind == DECLARED_DATE || type.kind == DECLARED_TIMESTAMP)))
        type.kind = DECLARED_STRING; /* a precision still shows that it is a decimal */
    return type;
}

/* The table */

bool saving_add_column(struct saving *saving, struct target_column column, struct error *err)
{
    struct arena *arena = &saving->arena;
    const char *nested_type = column.nested_type;

    column.name = arena_str(arena, column.name);
    column.nested_type = nested_type ? arena_str(arena, str_of(nested_type)).bytes : NULL;
    saving->columns = arena_grow(arena, saving->columns, saving->width, sizeof column);
    if (!column.name.bytes || (nested_type && !column.nested_type) || !saving->columns)
        return error_memory(err);
    saving->columns[saving->width++] = column;
    return true;
}

void sql_add_names(struct buf *sql, const struct target_column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buf_add_text(sql, i ? ", " : "");
        sql_add_quoted(sql, columns[i].name, '"');
    }
}

static struct saving saving_for(const struct save_params *params, struct context *context)
{
    return (struct saving){ context, .address = params->address, .shown = params->shown,
                            .name = params->name };
}

/* Call `end` afterwards, even if this fails. */
static bool begin(const struct save_params *params, struct saving *saving, struct error *err)
{
    saving->connection = arena_zalloc(&saving->arena, 1, params->writer->connection_size);
    if (!saving->connection)
        return error_memory(err);
    if (!params->writer->begin(saving, err))
        return false;
    if (saving->exists && !params->replaces && !params->appends)
        return error_failed(err, "%s already has a table %s", saving->shown, saving->name) ||
               error_hint(err, "add --replace or --append");
    return true;
}

static void end(const struct save_params *params, struct saving *saving)
{
    if (saving->connection)
        params->writer->close(saving);
    arena_release(&saving->arena);
}

/* Run the statement that has been built. */
static bool execute(struct step *step, struct error *err)
{
    const struct save_params *params = step->params;
    struct save *save = step->state;
    const char *sql = buf_text(&save->sql);

    save->sql.len = 0;
    return sql ? params->writer->execute(&save->saving, sql, err) : error_memory(err);
}

static bool create_table(struct step *step, struct error *err)
{
    const struct save_params *params = step->params;
    struct save *save = step->state;

    if (save->saving.exists) {
        buf_printf(&save->sql, "DROP TABLE %s", save->saving.table);
        if (!execute(step, err))
            return false;
    }
    buf_printf(&save->sql, "CREATE TABLE %s (", save->saving.table);
    for (size_t i = 0; i < params->row.child_count; i++) {
        buf_add_text(&save->sql, i ? ", " : "");
        sql_add_quoted(&save->sql, params->row.children[i].name, '"');
        buf_add_byte(&save->sql, ' ');
        params->writer->add_type(&save->sql, &params->row.children[i]);
    }
    buf_add_byte(&save->sql, ')');
    return execute(step, err);
}

/* Find the table's column for each of ours, as names are found elsewhere. */
static bool line_up(struct saving *saving, const struct declared_type *row,
                    struct target_column *found, struct error *err)
{
    struct str *names = ARENA_ZEROS(&saving->arena, struct str, saving->width + 1);
    bool *taken = ARENA_ZEROS(&saving->arena, bool, saving->width + 1);
    struct schema table = { SHAPE_TABLE, names, saving->width };

    if (!names || !taken)
        return error_memory(err);
    for (size_t i = 0; i < saving->width; i++)
        names[i] = saving->columns[i].name;
    for (size_t i = 0, column; i < row->child_count; i++) {
        if (!schema_find(&table, row->children[i].name, &column) || taken[column])
            return error_failed(err, "the table %s has no column %.*s", saving->name,
                                STR_ARG(row->children[i].name)) ||
                   error_hint(err, "drop or rename that column, or use --replace");
        taken[column] = true;
        found[i] = saving->columns[column];
    }
    return true;
}

static bool start_rows(struct step *step, bool appends, struct error *err)
{
    const struct save_params *params = step->params;
    struct save *save = step->state;
    struct saving *saving = &save->saving;
    size_t width = params->row.child_count;
    struct declared_type *types = ARENA_ZEROS(&saving->arena, struct declared_type, width);
    struct target_column *targets = ARENA_ZEROS(&saving->arena, struct target_column, width);

    if (!types || !targets)
        return error_memory(err);
    if (appends && !line_up(saving, &params->row, targets, err))
        return false;
    for (size_t i = 0; i < width; i++) {
        bool came_typed = schema_type(&params->source, i).declared;

        types[i] = type_to_send(params->row.children[i], came_typed, targets[i].is_text);
        if (!appends)
            targets[i].name = types[i].name;
    }
    save->row = (struct declared_type){ DECLARED_STRUCT, .children = types, .child_count = width };
    if (!array_open(&save->rows, &save->row))
        return error_memory(err);
    return params->writer->start_rows(saving, targets, &save->row, err);
}

static bool add_rows(struct step *step, struct error *err)
{
    const struct save_params *params = step->params;
    struct save *save = step->state;
    struct arena *arena = &save->saving.arena;
    struct arena_mark mark = arena_mark(arena);

    for (size_t nth = 0, count = spool_seal(save->spool); nth < count; nth++) {
        struct batch batch = { arena, step->context->simd };

        if (!context_check(step->context, err) || !spool_read(save->spool, nth, &batch, err) ||
            !batch_convert(&batch, &save->rows, err) ||
            !params->writer->add_rows(&save->saving, &save->rows, err))
            return false;
        arena_rewind(arena, mark);
    }
    return true;
}

static bool write_table(struct step *step, struct error *err)
{
    const struct save_params *params = step->params;
    struct saving *saving = step->state;

    if (!begin(params, saving, err))
        return false;

    bool appends = saving->exists && params->appends;

    if (!params->row.child_count)
        return appends || error_failed(err, "there are no columns to make a table of");
    return (appends || create_table(step, err)) && start_rows(step, appends, err) &&
           add_rows(step, err) && context_check(step->context, err) &&
           params->writer->commit(saving, err);
}

/* The executor */

static bool save_open(struct step *step, struct error *err)
{
    const struct save_params *params = step->params;
    struct save *save = step->state;

    save->spool = spool_open(step->context, &step->node->input->schema, err);
    if (save->spool)
        spool_keep_origins(save->spool);
    save->saving = saving_for(params, step->context);
    return save->spool;
}

static enum flow save_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct save *save = step->state;

    return flow_of(
        spool_add(save->spool, batch, worker_positions(worker, batch->count), &worker->error));
}

static bool save_finish(struct step *step, struct error *err)
{
    const struct save_params *params = step->params;
    struct save *save = step->state;

    bool ok = write_table(step, err);

    array_release(&save->rows); /* before the arena that holds its types */
    end(params, &save->saving);
    if (!ok)
        return false;
    save->sql.len = 0;
    path_print_row(&save->sql, params->shown);
    return save->sql.failed ? error_memory(err) : step_drive_text(step, buf_str(&save->sql), err);
}

static void save_close(struct step *step)
{
    struct save *save = step->state;

    spool_close(save->spool);
    buf_release(&save->sql);
}

static void save_describe(const struct node *node, struct buf *out)
{
    const struct save_params *params = node->params;

    buf_printf(out, "%s of %s", params->name, params->shown);
}

static const struct node_type save_node = {
    .name = "write the table",
    .state_size = sizeof(struct save),
    .is_sink = true,
    .drains = true,
    .open = save_open,
    .push = save_push,
    .finish = save_finish,
    .close = save_close,
    .describe = save_describe,
};

/* Binding */

static bool read_options(const struct stage *stage, struct save_params *params, struct error *err)
{
    const struct word *name = &stage_option(stage, "--table")->word;

    for (size_t i = 0; i < VERB_OPTIONS_MAX; i++)
        if (stage->options[i].given &&
            !str_in_list(str_of(stage->op->options[i].name), "--table --replace --append"))
            return error_spell(err, NO_SPAN, "%s is not for a database",
                               stage->op->options[i].name);
    params->name = name->text.bytes;
    params->replaces = stage_option(stage, "--replace")->given;
    params->appends = stage_option(stage, "--append")->given;
    if (!name->text.len)
        return error_spell(err, NO_SPAN, "a save to a database needs the name of a table") ||
               error_hint(err, "add --table NAME");
    return !params->replaces || !params->appends ||
           error_spell(err, NO_SPAN, "give --replace or --append, not both");
}

/* A database would cut such a name short. */
static bool check_names(const struct save_params *params, struct error *err)
{
    for (size_t i = 0; i < params->row.child_count; i++) {
        struct str name = params->row.children[i].name;

        if (memchr(name.bytes, 0, name.len))
            return error_failed(err, "the name of column %zu holds a NUL", i + 1);
        if (name.len > params->writer->longest_name)
            return error_failed(err, "the name of the column %.*s is longer than %zu bytes",
                                STR_ARG(name), params->writer->longest_name) ||
                   error_hint(err, "rename it");
    }
    return true;
}

/* A table that is in the way, or a server that is down, should not cost a read of the input. */
static bool check_target(struct binder *binder, const struct save_params *params)
{
    struct saving saving = saving_for(params, binder->context);

    saving.only_looks = true;

    bool ok = binder->binding->forbidden || begin(params, &saving, binder->error);

    end(params, &saving);
    return ok;
}

bool bind_table_save(struct binder *binder, const struct stage *save,
                     const struct table_writer *writer, const char *address, const char *shown)
{
    struct save_params *params = BINDER_NEW(binder, struct save_params);

    if (!params || !address || !shown)
        return error_memory(binder->error);
    *params = (struct save_params){ writer, address, shown };
    if (!read_options(save, params, binder->error) || !check_target(binder, params) ||
        !bind_as_rows(binder))
        return false;
    params->source = *binder_schema(binder);
    return bind_as_typed(binder, &params->row) && check_names(params, binder->error) &&
           bind_node(binder, (struct node){ &save_node, params, .schema = SCHEMA_LINES,
                                            .effects = EFFECT_WRITES });
}

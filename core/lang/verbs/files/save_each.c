/*
 * The rows are kept by the values that the path names. Each file is then written in turn, so only
 * one is open at a time, and all take their places at the end.
 */
#include "lang/verbs/files/save_each.h"

#include "base/os/draft_tree.h"
#include "base/os/file.h"
#include "base/remote/upload_set.h"
#include "exec/key_spool.h"
#include "exec/lower.h"
#include "exec/tabulate.h"
#include "format/json/json.h"
#include "io/open.h"
#include "io/partitions/template.h"
#include "io/remote/remote.h"
#include "io/typed/typed.h"
#include "lang/ni/streams/instance.h"
#include "plan/input/guard.h"

struct save_params {
    struct path_template template;
    struct file_content content;
    struct recipe *recipe; /* its input is what a file holds */
    bool were_lines;       /* the table was made of lines, so its names are no header */
    size_t *keys;          /* for each placeholder, its column; NULL for records of JSON text */
    size_t *kept;          /* for each column of a file, the input's */
};

struct saving {
    struct inlet inlet;
    struct key_spool rows;
    struct template_paths made;
    struct paths stale;
    struct draft_tree tree;
    struct upload_set uploads; /* in its place, on S3 */
    atomic_bool *met;          /* for each placeholder, whether some record has that key */
    struct arena arena;
};

/* Taking the values out of the rows */

/* A marker such as NA would be text in a path, and 1.234 beside decimal commas another number. */
static const struct value *spell_keys(struct batch *batch, size_t column)
{
    const struct value *cells = batch_column(batch, column);
    struct value *keys = ARENA_ARRAY(batch->arena, struct value, batch->count);

    if (!cells || !keys)
        return NULL;
    for (size_t row = 0; row < batch->count; row++)
        keys[row] = value_is_nil(cells[row]) ? value_nil() : cells[row];
    return values_respell(batch->arena, keys, batch->count);
}

static bool split_columns(const struct save_params *params, struct batch *batch,
                          const struct value **keys)
{
    size_t width = params->recipe->input.width;
    struct column *columns = ARENA_ARRAY(batch->arena, struct column, width);

    if (!columns)
        return false;
    for (size_t i = 0; i < params->template.count; i++) {
        keys[i] = spell_keys(batch, params->keys[i]);
        if (!keys[i])
            return false;
    }
    /* A column is read once for the batch, and not for each of its many pieces. */
    for (size_t i = 0; i < width; i++) {
        columns[i] = (struct column){ batch_column(batch, params->kept[i]) };
        if (!columns[i].values)
            return false;
    }
    batch_replace_columns(batch, columns, width);
    return true;
}

/* The value for placeholder i goes to keys[i][row]. */
static bool split_record(const struct step *step, struct json_builder *rest, struct arena *arena,
                         struct value *record, struct value **keys, size_t row)
{
    const struct path_template *template = &((const struct save_params *)step->params)->template;
    const struct saving *saving = step->state;
    struct json_walk walk = json_walk(arena, *record);
    struct value shorter;
    bool shortened = false;

    if (!walk.map)
        return true;
    json_begin(rest, VALUE_MAP);
    while (json_next(&walk)) {
        bool left_out = false;

        for (size_t i = 0; i < template->count; i++) {
            if (!str_equal(value_str(walk.key), template->items[i].name))
                continue;
            keys[i][row] = walk.value;
            left_out |= template->items[i].is_folder;
            if (!saving->met[i])
                saving->met[i] = true;
        }
        if (!left_out)
            json_add_member(rest, walk.key, walk.value);
        shortened |= left_out;
    }
    return !walk.failed && json_end(rest, arena, &shorter) &&
           (!shortened || json_encode(arena, shorter, record));
}

static bool split_records(const struct step *step, struct batch *batch, struct value **keys)
{
    const struct save_params *params = step->params;
    const struct value *old = batch_rows(batch);
    struct value *rows = ARENA_ARRAY(batch->arena, struct value, batch->count);
    struct json_builder rest = { 0 };
    bool ok = old && rows;

    for (size_t i = 0; ok && i < params->template.count; i++) {
        keys[i] = (struct value *)values_repeat(batch->arena, value_nil(), batch->count);
        ok = keys[i];
    }
    for (size_t row = 0; ok && row < batch->count; row++) {
        rows[row] = old[row];
        ok = split_record(step, &rest, batch->arena, &rows[row], keys, row);
    }
    json_builder_release(&rest);
    batch_replace_rows(batch, rows);
    return ok;
}

static bool save_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct save_params *params = step->params;
    size_t count = params->template.count;
    const struct value **keys = ARENA_ARRAY(batch->arena, const struct value *, count);
    bool ok = keys && (params->keys ? split_columns(params, batch, keys)
                                    : split_records(step, batch, (struct value **)keys));

    return (ok && key_groups_find(step_local(step, worker->id), batch, keys, count)) ||
           error_memory(&worker->error);
}

static enum flow save_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct saving *saving = step->state;

    return flow_of(
        key_spool_add(&saving->rows, step_local(step, worker->id), batch, &worker->error));
}

/* The paths */

static bool may_replace(const struct save_params *params, const char *path, struct error *err)
{
    if (!guard_permits(params->recipe->binding.guard, path, err))
        return false;
    if (!params->content.check)
        return true;

    struct instance instance;
    bool ok = params->content.check(instance_start(&instance, params->recipe, err), path);

    instance_release(&instance);
    return ok;
}

static bool name_files(const struct save_params *params, struct saving *saving, struct error *err)
{
    const struct path_template *template = &params->template;
    const struct key_table *keys = &saving->rows.keys;
    struct value *values = ARENA_ARRAY(&saving->arena, struct value, template->count);

    if (!values)
        return error_memory(err);
    for (size_t i = 0; keys->count && !params->keys && i < template->count; i++)
        if (!saving->met[i])
            return error_failed(err, "no record has the key %.*s",
                                STR_ARG(template->items[i].name));
    for (size_t key = 0; key < keys->count; key++) {
        key_split(key_table_key(keys, key), template->count, values);
        if (!context_check(saving->rows.context, err) ||
            !template_fill(template, values, &saving->made, err) ||
            !may_replace(params, saving->made.paths.items[key], err))
            return false;
    }
    return true;
}

static bool is_on_s3(const struct save_params *params)
{
    return str_starts_with(params->template.items->before, STR(S3_SCHEME));
}

static bool find_matches(struct saving *saving, const char *glob, struct paths *found,
                         struct error *err)
{
    if (!path_is_s3(glob))
        return !path_matches(glob) || paths_expand(found, &saving->arena, NULL, glob, err);

    struct remote *remote = remote_of(saving->rows.context, err);

    return remote && s3_glob(remote, found, &saving->arena, glob, err);
}

/* A path such as {city}.csv matches every CSV file of the current folder, whatever wrote it. */
static bool matches_any_name(const struct path_template *template)
{
    return template->count == 1 && !template->items->before.len &&
           str_starts_with(template->after, STR(".")) && !strchr(template->after.bytes, '/');
}

/* Files that match the path but that this save does not replace would pass for part of it. */
static bool find_stale(const struct save_params *params, struct saving *saving, struct error *err)
{
    const struct argument *choice = stage_option(params->recipe->stage, "--stale");
    const char *glob = template_glob(&params->template, &saving->arena);
    struct paths *stale = &saving->stale, found = { 0 };

    if (!glob)
        return error_memory(err);
    if (matches_any_name(&params->template) || (choice->given && str_is(choice->word.text, "keep")))
        return true;
    if (!find_matches(saving, glob, &found, err))
        return false;
    for (size_t i = 0; i < found.count; i++) {
        const char *path = found.items[i];

        if (template_paths_have(&saving->made, path) || path_is_folder(path))
            continue;
        if (choice->given && !guard_permits(params->recipe->binding.guard, path, err))
            return false;
        if (!paths_add(stale, &saving->arena, str_of(path), err))
            return false;
    }
    if (choice->given || !stale->count)
        return true;
    if (stale->count == 1)
        (void)error_failed(err, "%s would be left among the new files", stale->items[0]);
    else
        (void)error_failed(err, "%s and %zu more would be left among the new files",
                           stale->items[0], stale->count - 1);
    return error_hint(err, "add --stale keep or --stale remove, or save in another folder");
}

/* Set *other to the first file at or below some paths that this save did not write, if any is. */
static void find_other(struct saving *saving, struct paths paths, const char **other)
{
    for (size_t i = 0; !*other && i < paths.count; i++) {
        const char *path = paths.items[i], *slash = strrchr(path, '/');
        struct paths entries = { 0 };
        struct error ignored;

        if (name_is_hidden(slash ? slash + 1 : path) || template_paths_have(&saving->made, path))
            continue;
        if (!path_is_folder(path))
            *other = path;
        else if (paths_list(&entries, &saving->arena, NULL, path, &ignored))
            find_other(saving, entries, other);
    }
}

/* Files of other names are how a partitioned folder grows, so they are no error. */
static void note_other_files(const struct save_params *params, struct saving *saving)
{
    const struct placeholder *first = params->template.items;
    struct paths folders = { 0 };
    struct error ignored;
    const char *other = NULL;

    if (!first->is_folder || stage_option(params->recipe->stage, "--stale")->given)
        return;

    struct str root = { first->before.bytes, first->before.len - first->name.len - 1 };
    struct path_template any = { (struct placeholder[]){ { root }, { STR("=") } }, 2, STR("") };
    const char *glob = template_glob(&any, &saving->arena);

    if (glob && (is_on_s3(params) ? s3_expand(saving->rows.context->remote, &folders,
                                              &saving->arena, glob, &ignored)
                                  : paths_expand(&folders, &saving->arena, NULL, glob, &ignored)))
        find_other(saving, folders, &other);
    if (other)
        context_note(saving->rows.context,
                     "other files, such as %s, are still there, and will be read with these",
                     other);
}

/* Writing */

struct output {
    int fd;
    const char *path;
    struct upload *upload; /* in place of fd; or NULL */
};

static enum flow write_batch(void *arg, struct worker *worker, struct batch *batch)
{
    const struct output *output = arg;
    struct str text = batch_text(batch);

    if (!text.bytes)
        return flow_if_memory(worker, false);
    if (output->upload)
        return flow_of(upload_write(output->upload, text, &worker->error));
    return flow_of(fd_write(output->fd, text) ||
                   error_errno(&worker->error, "cannot write %s", output->path));
}

/* With no inlet and no output, this only tries whether the file's format takes such rows. */
static bool run_content(const struct save_params *params, struct inlet *inlet,
                        struct output *output, struct error *err)
{
    struct instance instance;
    struct binder *binder = instance_start(&instance, params->recipe, err);
    bool ok = bind_fed(binder, params->recipe, inlet) &&
              (!params->were_lines || bind_as_lines(binder)) &&
              params->content.bind(binder, params->recipe->stage) &&
              (!output || binder_visit(binder, true, write_batch, output));

    instance_release(&instance);
    return ok;
}

static bool write_file(const struct save_params *params, struct saving *saving, uint32_t key,
                       struct error *err)
{
    const char *path = saving->made.paths.items[key];
    struct output output = { draft_tree_create(&saving->tree, path, err), path };

    if (output.fd < 0)
        return false;
    key_spool_seek(&saving->rows, key);
    if (context_check(saving->rows.context, err) &&
        run_content(params, &saving->inlet, &output, err))
        return draft_tree_close(&saving->tree, output.fd, err);
    fd_close(&output.fd);
    return false;
}

static bool write_files(const struct save_params *params, struct saving *saving, struct error *err)
{
    if (!draft_tree_open(&saving->tree, params->template.items->before, err))
        return false;
    for (uint32_t key = 0; key < saving->rows.keys.count; key++)
        if (!write_file(params, saving, key, err))
            return false;
    if (!draft_tree_commit(&saving->tree, saving->stale, err))
        return false;
    draft_tree_release(&saving->tree);
    return true;
}

static bool upload_files(const struct save_params *params, struct saving *saving, struct error *err)
{
    struct context *context = saving->rows.context;

    for (uint32_t key = 0; key < saving->rows.keys.count; key++) {
        const char *path = saving->made.paths.items[key];
        struct output output = { -1, path, upload_set_add(&saving->uploads, context, path, err) };

        key_spool_seek(&saving->rows, key);
        if (!output.upload || !run_content(params, &saving->inlet, &output, err) ||
            !upload_set_close(&saving->uploads, err))
            return false;
    }
    return upload_set_commit(&saving->uploads, context, saving->stale, err);
}

static bool report_paths(struct step *step, struct paths written, struct error *err)
{
    struct buf rows = { 0 };

    for (size_t i = 0; i < written.count; i++) {
        context_wrote(step->context, written.items[i]);
        path_print_row(&rows, written.items[i]);
    }

    bool ok =
        rows.failed ? error_memory(err) : !rows.len || step_drive_text(step, buf_str(&rows), err);

    buf_release(&rows);
    return ok;
}

static bool save_finish(struct step *step, struct error *err)
{
    const struct save_params *params = step->params;
    struct saving *saving = step->state;

    if (!key_spool_seal(&saving->rows, err) || !name_files(params, saving, err) ||
        !find_stale(params, saving, err) ||
        !(is_on_s3(params) ? upload_files : write_files)(params, saving, err))
        return false;
    note_other_files(params, saving);
    return report_paths(step, saving->made.paths, err);
}

static enum flow next_rows(struct inlet *inlet, struct batch *into, struct error *err)
{
    return key_spool_next(&((struct saving *)inlet)->rows, into, err);
}

static bool save_open(struct step *step, struct error *err)
{
    const struct save_params *params = step->params;
    struct saving *saving = step->state;

    saving->inlet.next = next_rows;
    saving->met = ARENA_ZEROS(&saving->arena, atomic_bool, params->template.count);
    if (!saving->met)
        return error_memory(err);
    return key_spool_open(&saving->rows, step->context, &params->recipe->input, err);
}

static void save_close(struct step *step)
{
    struct saving *saving = step->state;

    for (unsigned worker = 0; worker < step->context->threads; worker++)
        key_table_release(&((struct key_groups *)step_local(step, worker))->keys);
    draft_tree_release(&saving->tree);
    upload_set_release(&saving->uploads);
    template_paths_release(&saving->made);
    key_spool_close(&saving->rows);
    arena_release(&saving->arena);
}

static void save_describe(const struct node *node, struct buf *out)
{
    buf_add_str(out,
                ((const struct save_params *)node->params)->recipe->stage->arguments[0].word.text);
}

static const struct node_type save_node = {
    .name = "write a file for each",
    .state_size = sizeof(struct saving),
    .local_size = sizeof(struct key_groups),
    .ordered = true,
    .is_sink = true,
    .is_blocking = true,
    .open = save_open,
    .prepare = save_prepare,
    .push = save_push,
    .finish = save_finish,
    .close = save_close,
    .describe = save_describe,
};

/* Binding */

static bool is_left_out(const struct save_params *params, size_t column)
{
    for (size_t i = 0; i < params->template.count; i++)
        if (params->keys[i] == column && params->template.items[i].is_folder)
            return true;
    return false;
}

/* `declared` has the type of each column, or is NULL. */
static bool choose_columns(struct binder *binder, struct save_params *params,
                           const struct declared_type *declared, struct span at)
{
    const struct schema *all = binder_schema(binder);
    struct str *names = BINDER_ARRAY(binder, struct str, all->width + 1);
    struct column_type *types = BINDER_ARRAY(binder, struct column_type, all->width + 1);
    size_t width = 0;

    params->keys = BINDER_ARRAY(binder, size_t, params->template.count);
    params->kept = BINDER_ARRAY(binder, size_t, all->width + 1);
    if (!names || !types || !params->keys || !params->kept)
        return false;
    for (size_t i = 0; i < params->template.count; i++)
        if (!schema_require(all, params->template.items[i].name, at, &params->keys[i],
                            binder->error))
            return false;
    for (size_t column = 0; column < all->width; column++) {
        if (is_left_out(params, column))
            continue;
        names[width] = all->names[column];
        types[width] = schema_type(all, column);
        if (declared)
            types[width].declared = &declared[column];
        params->kept[width++] = column;
    }
    params->recipe->input = (struct schema){ all->shape, names, width, .types = types };
    return width ||
           error_spell(binder->error, at,
                       "every column is in a folder name, so the files would have none") ||
           error_hint(binder->error, "write {name} in place of name={name} to keep one in them");
}

static bool read_template(struct binder *binder, const struct word *word,
                          struct path_template *template)
{
    const char *path = path_expand_home(binder->arena, word->text.bytes);

    if (!path || !template_parse(template, str_of(path), binder->arena))
        return error_memory(binder->error);
    if (!path_extension(template->after.bytes).len)
        return error_spell(binder->error, word->at,
                           "this path needs an extension, for the format") ||
               error_hint(binder->error,
                          "end it as in 'out/{city}.csv' or 'out/year={year}/data.parquet'");

    if (path_is_s3(path) && !strchr(template->items->before.bytes + strlen(S3_SCHEME), '/'))
        return error_spell(binder->error, word->at, "a {column} cannot choose the bucket");

    const char *rest = template->items->name.bytes;

    if (strstr(rest, "/../") || strstr(rest, "/./") || strstr(rest, "//"))
        return error_spell(binder->error, word->at,
                           "this path cannot have ., .. or // after a {column}");
    return true;
}

/* Here the data names the files, so even one that the spell reads by name is never meant. */
static bool guard_input(struct binder *binder)
{
    struct paths read = { 0 };

    return binder_list_files(binder, binder->head, &read) &&
           guard_matches(binder->binding->guard, "this spell's input", read.items, read.count,
                         binder->error);
}

static bool check_stale_option(struct binder *binder, const struct stage *save,
                               const struct path_template *template)
{
    const struct argument *choice = stage_option(save, "--stale");

    if (!choice->given || !str_is(choice->word.text, "remove") || !matches_any_name(template))
        return true;
    (void)error_spell(binder->error, choice->word.at, "this would remove every other %s file here",
                      template->after.bytes);
    return error_hint(binder->error, "give the files a folder of their own");
}

bool bind_save_each(struct binder *binder, const struct stage *save, struct file_content content)
{
    const struct word *word = &save->arguments[0].word;
    struct save_params *params = BINDER_NEW(binder, struct save_params);
    struct declared_type table = { 0 };

    if (!params || !read_template(binder, word, &params->template) ||
        !check_stale_option(binder, save, &params->template) || !bind_as_rows(binder))
        return false;
    if (content.is_typed && !(bind_as_typed(binder, &table) && bind_categories(binder, &table)))
        return false;
    params->were_lines = binder_schema(binder)->shape == SHAPE_LINES;
    if ((content.is_table || params->were_lines) && !bind_as_table(binder))
        return false;
    params->content = content;
    params->recipe = recipe_new(binder);
    if (!params->recipe || !guard_input(binder))
        return false;
    if (!schema_is_json(binder_schema(binder)) &&
        !choose_columns(binder, params, table.children, word->at))
        return false;
    return run_content(params, NULL, NULL, binder->error) &&
           bind_node(binder, (struct node){ &save_node, params, .schema = SCHEMA_LINES,
                                            .effects = EFFECT_WRITES });
}

/* Opening files, folders and URLs: which they are, and how their columns line up. */
#include "io/open.h"
#include "algo/hash/name_set.h"
#include "base/limits.h"
#include "base/os/platform.h"
#include "io/archive/inputs.h"
#include "io/database/database.h"
#include "io/remote/remote.h"
#include "io/text/read.h"
#include "io/typed/source.h"
#include "io/workbook/workbook.h"
#include "plan/input/files.h"
#include "plan/input/frame.h"
#include "plan/input/guard.h"

#include <stdio.h>
#include <xxhash.h>

/* Which files */

static bool add_path(struct binder *binder, struct inputs *inputs, const char *path,
                     const struct open_request *request, unsigned depth);

static bool add_folder(struct binder *binder, struct inputs *inputs, const char *folder,
                       const struct open_request *request, unsigned depth)
{
    struct paths entries = { 0 };

    if (depth > 32)
        return error_failed(binder->error, "folders nest too deeply at %s", folder);
    if (!paths_list(&entries, binder->arena, binder->context, folder, binder->error))
        return false;

    struct paths data = { entries.items };

    for (size_t i = 0; i < entries.count; i++)
        if (!name_is_hidden(strrchr(entries.items[i], '/') + 1))
            data.items[data.count++] = entries.items[i];
    if (!binder_matched(binder, &data, 0, folder))
        return false;
    for (size_t i = 0; i < data.count; i++)
        if (!add_path(binder, inputs, data.items[i], request, depth + 1))
            return false;
    return true;
}

static bool add_path(struct binder *binder, struct inputs *inputs, const char *path,
                     const struct open_request *request, unsigned depth)
{
    struct binder branch = binder_branch(binder);
    const struct object *object = object_named(binder->context, path);
    struct stat info = { .st_mode = S_IFREG };

    if (object && request->follow)
        return error_spell(binder->error, NO_SPAN, "--follow is not for objects, which never grow");
    if (object)
        info.st_size = (off_t)object->version.size;
    else if (stat(path, &info))
        return error_errno(binder->error, "cannot read %s", path);
    if (S_ISDIR(info.st_mode))
        return add_folder(binder, inputs, path, request, depth);

    struct read_input *input = inputs_add(binder, inputs, path, request);
    struct paths one = { 0 };

    if (input)
        input->size = (uint64_t)info.st_size;
    if (!input || (S_ISREG(info.st_mode) && !request->follow))
        return input;
    if (request->follow ? !bind_followed_file(&branch, path)
                        : !paths_add(&one, binder->arena, str_of(path), binder->error) ||
                              !bind_files(&branch, one))
        return false;
    input->bytes = branch.head;
    return true;
}

static bool add_url(struct binder *binder, struct inputs *inputs, const char *url,
                    const struct open_request *request)
{
    struct binder branch = binder_branch(binder);
    struct read_input *input =
        inputs_add(binder, inputs, url_for_display(binder->arena, url), request);
    bool has_ranges = false;

    if (!input || (input->typed && !request->follow &&
                   !url_try_ranges(binder, url, input->layout.path, &has_ranges)))
        return false;
    if (has_ranges) {
        input->size = object_named(binder->context, input->layout.path)->version.size;
        return true;
    }
    if (!bind_url(&branch, url))
        return false;
    input->bytes = branch.head;
    input->finite = !request->follow;
    return true;
}

static bool add_word(struct binder *binder, struct inputs *inputs, const struct word *word,
                     const struct open_request *request)
{
    size_t first = inputs->count, outer = archive_path_length(word->text.bytes);
    const char *path = outer
                           ? arena_str(binder->arena, (struct str){ word->text.bytes, outer }).bytes
                           : word->text.bytes;
    const char *pattern = outer ? word->text.bytes + outer + 1 : NULL;
    struct paths paths = { 0 };

    if (!path)
        return error_memory(binder->error);

    bool ok = is_url(word->text) ? add_url(binder, inputs, path, request)
                                 : binder_expand(binder, &paths, path);

    for (size_t i = 0; ok && i < paths.count; i++)
        ok = add_path(binder, inputs, paths.items[i], request, 0);
    ok = ok && inputs_unpack(binder, inputs, first, pattern, request);
    if (ok && pattern && inputs->count == first)
        ok = error_spell(binder->error, NO_SPAN, "no file in %s matches %s", path, pattern);
    if (!ok && !binder->error->at.end)
        binder->error->at = word->at;
    return ok;
}

bool binder_list_files(struct binder *binder, const struct rel *plan, struct paths *files)
{
    bool ok = true;

    for (; ok && plan; plan = plan->input) {
        const struct paths *paths = plan->params;
        bool is_typed =
            plan->kind == REL_SCAN && plan->scan.connector->explain == explain_typed_inputs;
        const struct read_params *typed = is_typed ? plan->scan.table : NULL;

        for (size_t i = 0; ok && plan->type == &files_node && i < paths->count; i++)
            ok = paths_add(files, binder->arena, str_of(paths->items[i]), binder->error);
        for (size_t i = 0; ok && typed && i < typed->count; i++)
            ok = paths_add(files, binder->arena, str_of(typed->inputs[i].layout.path),
                           binder->error);
        if (plan->type == &stdin_node)
            ok = paths_add(files, binder->arena, str_of(fd_path(*(const int *)plan->params).text),
                           binder->error);
        ok = ok && binder_list_files(binder, plan->side, files);
    }
    return ok;
}

/* Guard the files of the inputs, as their bad records will be left out. */
static bool guard_inputs(struct binder *binder, struct inputs inputs)
{
    struct guard *guard = binder_guard(binder);
    struct paths files = { 0 };
    bool ok = guard;

    for (struct read_input *in = inputs.items; ok && in < inputs.items + inputs.count; in++)
        ok = in->bytes && !in->is_sheet
                 ? binder_list_files(binder, in->bytes, &files)
                 : guard_skipping(guard, in->member ? in->member->container->path : in->layout.path,
                                  binder->error);
    for (size_t i = 0; ok && i < files.count; i++)
        ok = guard_skipping(guard, files.items[i], binder->error);
    return ok;
}

/* Their partitions */

/* One file always stays, to give the columns. */
static bool prune_inputs(struct binder *binder, struct inputs *inputs,
                         const struct partitions *partitions, const struct open_request *request)
{
    bool *wanted = BINDER_ARRAY(binder, bool, inputs->count);
    const struct format *format = inputs->items->layout.format;
    size_t kept = 0;

    if (!wanted)
        return false;
    memset(wanted, true, inputs->count);
    if (!request->prune(binder, partitions, inputs->count, format ? format->shape : SHAPE_TABLE,
                        wanted))
        return false;
    for (size_t i = 0; i < inputs->count; i++)
        if (wanted[i])
            inputs->items[kept++] = inputs->items[i];
    /* The rows now depend on later stages too, and must not pass for those of this stage alone. */
    inputs->pruned = kept < inputs->count;
    if (inputs->pruned)
        binder->binding->origin ^= XXH3_64bits(wanted, inputs->count);
    inputs->count = max_size(kept, 1);
    return true;
}

static bool find_partitions(struct binder *binder, struct inputs *inputs,
                            const struct open_request *request)
{
    const char **paths = BINDER_ARRAY(binder, const char *, inputs->count);
    struct partitions partitions;

    if (!paths)
        return false;
    for (size_t i = 0; i < inputs->count; i++)
        paths[i] = inputs->items[i].layout.path;
    if (!partitions_find(&partitions, paths, inputs->count, binder->arena))
        return error_memory(binder->error);
    if (!partitions.keys.width)
        return true;
    inputs->keys = partitions.keys;
    for (size_t i = 0; i < inputs->count; i++)
        inputs->items[i].partition = partition_of(&partitions, i);
    return !request->prune || prune_inputs(binder, inputs, &partitions, request);
}

/* Polars repeats a key in its typed files, but a text file's column may just share the name. */
static bool has_column_like_key(struct inputs inputs)
{
    for (const struct read_input *in = inputs.items; in < inputs.items + inputs.count; in++)
        for (size_t field = 0; !in->typed && field < in->layout.width; field++)
            for (size_t key = 0; key < inputs.keys.width; key++)
                if (str_equal(in->layout.names[field], inputs.keys.names[key]) &&
                    in->partition[key].kind != VALUE_MISSING)
                    return true;
    return false;
}

/* Their layouts */

static bool sniff_inputs(struct binder *binder, struct inputs inputs,
                         const struct read_options *options)
{
    if (!sniff_files(binder, inputs.items, inputs.count, options))
        return false;
    for (struct read_input *input = inputs.items; input < inputs.items + inputs.count; input++) {
        if (input->bytes && !input->typed &&
            !(input->is_sheet ? sniff_sheet : sniff_stream)(binder, input, options))
            return false;
        if (input->typed && !input_as_stream(binder, input))
            return false;
        if (input->typed && !input->described && !input->empty &&
            !input->typed->describe_stream(binder, input))
            return false;
        if (input->layout.titles)
            context_note(binder->context, "%s: skipped %llu title row%s above the header",
                         input->layout.path, 0ULL + input->layout.titles,
                         input->layout.titles > 1 ? "s" : "");
        if (input->layout.units_line)
            context_note(binder->context,
                         "%s: left out line %llu, which holds units or more of the header; "
                         "--footer 0 keeps it",
                         input->layout.path, 0ULL + input->layout.units_line);
    }
    return true;
}

/* A file with nothing in it has no say in the shape, unless all are so. */
static void drop_empty(struct inputs *inputs)
{
    size_t kept = 0;

    for (size_t i = 0; i < inputs->count; i++)
        if (!inputs->items[i].empty)
            inputs->items[kept++] = inputs->items[i];
    inputs->count = max_size(kept, 1);
}

static bool check_shapes(struct binder *binder, struct inputs inputs)
{
    const struct layout *first = &inputs.items->layout;

    for (size_t i = 1; i < inputs.count; i++) {
        const struct layout *other = &inputs.items[i].layout;

        if ((first->format == &format_lines) == (other->format == &format_lines))
            continue;
        (void)error_failed(binder->error, "%s reads as %s, but %s as %s", first->path,
                           first->format->name, other->path, other->format->name);
        if (inputs.items->member)
            return error_hint(binder->error,
                              "choose the files, as in open '%s/*.csv', or give --format",
                              inputs.items->member->container->path);
        return error_hint(binder->error, "choose the files with a glob, or give --format");
    }
    return true;
}

/* An option that no file heeds is an error. --nil speaks of every column, so all must heed it. */
static bool check_options(struct binder *binder, struct inputs inputs,
                          const struct open_request *request)
{
    const struct read_options *options = &request->options;
    size_t delimited = 0, text = 0, sheets = 0;
    const char *other = inputs.items->layout.path;

    for (const struct read_input *in = inputs.items; in < inputs.items + inputs.count; in++) {
        delimited += in->layout.separator != 0;
        text += !in->typed;
        sheets += in->is_sheet;
        if (!in->layout.separator)
            other = in->layout.path;
    }

    const struct {
        bool is_refused;
        const char *name, *formats;
    } checks[] = {
        { options->has_footer_rows && !delimited, "--footer", "CSV and TSV" },
        { options->decimal && !delimited, "--decimal", "CSV and TSV" },
        { options->separator && delimited == sheets, "--sep", "CSV and TSV" },
        { options->nils && delimited < inputs.count && !inputs.items->empty, "--nil",
          "CSV and TSV" },
        { options->dates && !text, "--dates", "text" },
        { options->no_header && !text, "--no-header", "text" },
        { options->skip && !text, "--skip", "text" },
        { options->encoding && text == sheets, "--encoding", "text" },
        { request->sheet.text.bytes && !sheets, "--sheet", "a workbook" },
        { request->range.text.bytes && !sheets, "--range", "a workbook" },
    };

    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (checks[i].is_refused)
            return error_spell(binder->error, NO_SPAN, "%s is only for %s, which %s is not",
                               checks[i].name, checks[i].formats, other);
    return true;
}

/* Their columns */

/* A name that is new but for its letter case is that of the earlier files, if it leaves one. */
static bool respell_names(struct arena *arena, const struct name_set *set, struct layout *layout)
{
    struct schema earlier = { SHAPE_TABLE, name_set_copy(set, arena, 0), set->table.count };
    struct schema own = { SHAPE_TABLE, layout->names, layout->width };
    struct lineup lineup;

    if (!earlier.names || !schemas_line_up(arena, &earlier, &own, &lineup))
        return false;
    for (size_t c = 0; c < earlier.width; c++)
        if (lineup.second[c] < own.width)
            layout->names[lineup.second[c]] = earlier.names[c];
    return true;
}

static bool add_names(struct binder *binder, struct name_set *set, struct layout *layout)
{
    bool novel = false;

    for (size_t i = 0; set->table.count && i < layout->width; i++)
        novel |= name_set_find(set, layout->names[i]) == KEY_ABSENT;
    if (novel && !respell_names(binder->arena, set, layout))
        return false;
    for (size_t i = 0; i < layout->width; i++)
        if (name_set_add(set, layout->names[i]) == NAME_SET_FAILED)
            return false;
    return true;
}

/* A key has the place of any column of its name that the files have. */
static bool add_keys(struct binder *binder, struct name_set *set, struct read_params *params)
{
    uint32_t *columns = BINDER_ARRAY(binder, uint32_t, params->keys.width + 1);

    params->key_columns = columns;
    for (size_t key = 0; columns && key < params->keys.width; key++) {
        columns[key] = name_set_add(set, params->keys.names[key]);
        if (columns[key] == NAME_SET_FAILED)
            return error_memory(binder->error);
    }
    return columns;
}

static bool name_columns(struct binder *binder, struct inputs inputs, struct name_set *set,
                         struct read_params *params)
{
    for (size_t i = 0; i < inputs.count; i++)
        if (!add_names(binder, set, &inputs.items[i].layout))
            return error_memory(binder->error);
    if (!add_keys(binder, set, params))
        return false;
    if (set->table.count > LIMIT_COLUMNS)
        return error_failed(binder->error, "the files have more than %d columns, the limit",
                            LIMIT_COLUMNS);

    size_t width = set->table.count + (params->source.text.bytes != NULL);
    struct str *names = name_set_copy(set, binder->arena, 1);

    if (names)
        names[set->table.count] = params->source.text;
    params->schema = (struct schema){ SHAPE_TABLE, names, width };
    return (names && names_make_unique(binder->arena, names, width)) || error_memory(binder->error);
}

static bool map_fields(struct binder *binder, struct read_input *input, struct name_set *set,
                       size_t width)
{
    uint32_t *fields = BINDER_ARRAY(binder, uint32_t, width);
    bool alike = input->layout.width == width;

    if (!fields)
        return false;
    memset(fields, 0xff, width * sizeof *fields);
    for (uint32_t i = 0; i < input->layout.width; i++) {
        uint32_t column = name_set_add(set, input->layout.names[i]);

        if (column == NAME_SET_FAILED)
            return error_memory(binder->error);
        fields[column] = i;
        alike &= column == i;
    }
    input->fields = alike ? NULL : fields;
    return true;
}

/* A column's type is what all the files that have it agree on. */
static bool merge_types(struct binder *binder, struct read_params *params)
{
    size_t width = params->schema.width;
    struct column_type *types = BINDER_ARRAY(binder, struct column_type, width);
    bool *seen = BINDER_ARRAY(binder, bool, width);

    if (!types || !seen)
        return false;
    for (const struct read_input *input = params->inputs; input < params->inputs + params->count;
         input++) {
        for (size_t column = 0; input->layout.types && column < width; column++) {
            size_t field = input->fields ? input->fields[column] : column;

            if (field >= input->layout.width)
                continue;

            struct column_type type = input->layout.types[field];

            types[column] = seen[column] ? column_types_merge(types[column], type) : type;
            seen[column] = true;
        }
    }
    for (size_t key = 0; key < params->keys.width; key++)
        if (!seen[params->key_columns[key]])
            types[params->key_columns[key]] = params->keys.types[key];
    params->schema.types = types;
    return true;
}

/* The type of a column in a file of text that has it; else NULL. */
static struct column_type *type_in(const struct read_input *input, size_t column)
{
    size_t field = input->fields ? input->fields[column] : column;

    return !input->typed && input->layout.types && field < input->layout.width
               ? &input->layout.types[field]
               : NULL;
}

/*
 * A column has one currency, the first that any file shows. Where a file shows nothing but markers,
 * they are nil if they are so in another.
 */
static void settle_across_files(struct inputs inputs, size_t column)
{
    unsigned currency = 0, markers = 0;

    for (size_t i = 0; i < inputs.count; i++) {
        const struct column_type *type = type_in(&inputs.items[i], column);

        if (type && !currency)
            currency = type->flags & VALUE_UNIT;
        markers |= type ? type->flags & VALUE_MARKERS : 0;
    }
    for (size_t i = 0; i < inputs.count; i++) {
        struct column_type *type = type_in(&inputs.items[i], column);

        if (type)
            type->flags = (uint16_t)((type->flags & ~VALUE_UNIT) | currency |
                                     (type->kind == COLUMN_UNKNOWN ? markers : 0));
    }
}

static bool line_up(struct binder *binder, struct inputs inputs, struct read_params *params)
{
    struct name_set set = { 0 };
    bool ok = name_columns(binder, inputs, &set, params);

    for (size_t i = 0; ok && i < inputs.count; i++)
        if (inputs.items[i].layout.format->shape == SHAPE_TABLE)
            ok = map_fields(binder, &inputs.items[i], &set, params->schema.width);
    for (size_t column = 0; ok && inputs.count > 1 && column < params->schema.width; column++)
        settle_across_files(inputs, column);
    name_set_release(&set);
    return ok;
}

/* The plan */

/* Regular files in a row that have one shape are one source, unless their readers differ. */
static size_t group_length(const struct read_input *inputs, size_t count)
{
    size_t len = 1;

    while (len < count && !inputs->bytes && !inputs[len].bytes &&
           inputs[len].typed == inputs->typed && !inputs[len].member == !inputs->member &&
           inputs[len].layout.format->shape == inputs->layout.format->shape)
        len++;
    return len;
}

static bool bind_group(struct binder *branch, struct read_params group, const char *encoding)
{
    struct read_params *params = BINDER_NEW(branch, struct read_params);
    struct paths paths = { BINDER_ARRAY(branch, const char *, group.count), group.count };
    enum shape shape = group.inputs->layout.format->shape;

    if (!params || !paths.items)
        return false;
    *params = group;
    if (shape != SHAPE_TABLE)
        params->schema = (struct schema){ shape };
    else if (!merge_types(branch, params))
        return false;
    if (group.inputs->typed)
        return group.inputs->typed->bind(branch, params);
    for (size_t i = 0; i < group.count; i++)
        paths.items[i] = group.inputs[i].layout.path;
    branch->head = group.inputs->bytes;
    if (branch->head)
        return bind_read(branch, params);
    return (group.inputs->member ? bind_members(branch, group.inputs, group.count)
                                 : bind_files(branch, paths)) &&
           bind_recode(branch, encoding) && bind_read(branch, params);
}

static bool bind_inputs(struct binder *binder, struct inputs inputs,
                        const struct open_request *request)
{
    struct read_params params = { .keys = inputs.keys,
                                  .skip_bad = request->options.skip_bad,
                                  .dates = request->options.dates,
                                  .source = request->source };
    struct binder all = binder_branch(binder);
    bool records = false;

    if ((params.skip_bad && !guard_inputs(binder, inputs)) ||
        !sniff_inputs(binder, inputs, &request->options))
        return false;
    drop_empty(&inputs);
    if (!check_shapes(binder, inputs) || !check_options(binder, inputs, request) ||
        !line_up(binder, inputs, &params))
        return false;
    for (size_t i = 0; i < inputs.count; i++)
        records |= inputs.items[i].layout.format->shape == SHAPE_RECORDS;
    for (size_t i = 0; i < inputs.count; i += params.count) {
        struct binder branch = binder_branch(binder);

        params.inputs = inputs.items + i;
        params.count = group_length(params.inputs, inputs.count - i);
        if (!bind_group(&branch, params, request->options.encoding) ||
            (records && !bind_as_records(&branch)) || !bind_append(&all, branch.head))
            return false;
    }
    return bind_append(binder, all.head);
}

bool bind_open_with(struct binder *binder, const struct word *paths, size_t count,
                    const struct open_request *request)
{
    struct inputs inputs = { 0 };

    if (!request->options.format && path_is_sqlite(binder->arena, paths->text.bytes))
        return bind_open_sqlite(binder, paths, count, request->stage);
    for (size_t i = 0; i < count; i++)
        if (!add_word(binder, &inputs, &paths[i], request))
            return false;
    if (!inputs.count)
        return error_spell(binder->error, paths->at, "there are no files to read in %s",
                           paths->text.bytes);
    if (request->follow && (inputs.count > 1 || inputs.items->typed))
        return error_spell(binder->error, NO_SPAN, "--follow reads one file of text");

    const struct rel *before = binder->head;
    uint64_t origin = binder->binding->origin;
    bool ok = find_partitions(binder, &inputs, request) && bind_inputs(binder, inputs, request);

    binder->binding->origin = origin;
    if (!ok || !inputs.pruned || !has_column_like_key(inputs))
        return ok;

    struct open_request unpruned = *request;

    unpruned.prune = NULL;
    binder->head = before;
    return bind_open_with(binder, paths, count, &unpruned);
}

bool bind_open(struct binder *binder, const struct word *paths, size_t count)
{
    return bind_open_with(binder, paths, count, &(struct open_request){ 0 });
}

bool path_opens_itself(const char *path)
{
    return path_has_extension(path, "csv json jsonl ndjson edn") || path_names_workbook(path) ||
           path_names_archive(path) || typed_reader_for_path(path);
}

static bool is_file(int fd)
{
    struct stat info;

    return !fstat(fd, &info) && S_ISREG(info.st_mode);
}

/* Files that are all the plan so far are opened one by one, so that each has its own header. */
bool bind_parse(struct binder *binder, const struct open_request *request)
{
    const struct rel *plan = binder->head;
    struct inputs inputs = { 0 };

    if (plan && plan->params == &line_framer)
        binder->head = plan = plan->input;
    if (plan && plan->type == &files_node) {
        const struct paths *paths = plan->params;

        for (size_t i = 0; i < paths->count; i++)
            if (!add_path(binder, &inputs, paths->items[i], request, 0))
                return false;
    }
    if (!inputs.count) {
        const char *name = plan && plan->type == &stdin_node ? "standard input" : "the input";
        struct read_input *input = inputs_add(binder, &inputs, name, request);

        if (!input || !(plan ? bind_as_text(binder) : bind_files(binder, (struct paths){ 0 })))
            return false;
        input->bytes = binder->head;
        input->finite = plan && plan->type == &stdin_node && is_file(*(const int *)plan->params);
    }
    binder->head = NULL;
    if (request->container && !inputs_unpack(binder, &inputs, 0, NULL, request))
        return false;
    if (!inputs.count)
        return error_failed(binder->error, "there are no files to read in the archive");
    return bind_inputs(binder, inputs, request);
}

bool bind_as_records(struct binder *binder)
{
    const struct schema *schema = binder_schema(binder);

    if (schema->names || schema->shape == SHAPE_TABLE)
        return bind_as_objects(binder);
    return schema->shape == SHAPE_RECORDS ||
           bind_parse(binder, &(struct open_request){ .options.format = &format_jsonl });
}

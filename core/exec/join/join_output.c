#include "exec/join/join_output.h"

#include "batch/row_codec.h"
#include "format/json/json.h"

static bool find_shared(struct row_key left, struct row_key right, bool by_name,
                        struct shared_key *key)
{
    if (by_name)
        return expr_is_key(left.expr, &key->left_name) && expr_is_key(right.expr, &key->right_name);
    return row_key_is_column(left, &key->left) && row_key_is_column(right, &key->right);
}

static bool name_columns(struct binder *binder, struct join_output *output)
{
    struct str *names = BINDER_ARRAY(binder, struct str, output->left.width + output->right.width);

    if (!names)
        return false;
    memcpy(names, output->left.names, output->left.width * sizeof *names);
    for (size_t c = 0; c < output->right.width; c++)
        if (!join_output_drops(output, c))
            names[output->both.width++] = output->right.names[c];
    output->both.names = names;
    return names_make_unique(binder->arena, names, output->both.width) ||
           error_memory(binder->error);
}

static bool name_keys(struct binder *left, struct binder *right, struct join_output *output)
{
    output->clashes = bind_key_clashes(left, right);
    for (size_t k = 0; output->clashes && k < output->shared_count; k++)
        if (!key_clashes_share(output->clashes, output->shared[k].left_name,
                               output->shared[k].right_name))
            return error_memory(left->error);
    return output->clashes;
}

bool bind_join_output(struct binder *left, const struct row_keys *left_keys, struct binder *right,
                      const struct row_keys *right_keys, struct join_output *output)
{
    output->both = output->left = *binder_schema(left);
    output->right = *binder_schema(right);
    output->shared = BINDER_ARRAY(left, struct shared_key, left_keys->count);
    if (!output->shared)
        return false;
    for (size_t k = 0; k < left_keys->count; k++) {
        struct shared_key *key = &output->shared[output->shared_count];

        if (find_shared(left_keys->items[k], right_keys->items[k], schema_is_json(&output->left),
                        key)) {
            output->shared_count++;
            output->reach = max_size(output->reach, key->right + 1);
        }
    }
    output->dropped = BINDER_ARRAY(left, bool, output->reach);
    if (!output->dropped)
        return false;
    for (size_t k = 0; k < output->shared_count; k++)
        output->dropped[output->shared[k].right] = true;
    if (output->left.names)
        return name_columns(left, output);
    output->both.width = 0;
    return !schema_is_json(&output->left) || name_keys(left, right, output);
}

/* Lines */

/* Append the fields of a line that are not dropped, each after a tab. */
static inline char *put_fields(const struct join_output *output, char *to, struct value line)
{
    const char *from = line.bytes, *end = from + line.len;

    for (size_t column = 0; column < output->reach; column++) {
        const char *tab = memchr(from, '\t', end - from);

        if (!output->dropped[column]) {
            *to++ = '\t';
            to = copy_padded(to, from, (tab ? tab : end) - from);
        }
        if (!tab)
            return to;
        from = tab + 1;
    }
    *to++ = '\t';
    return copy_padded(to, from, end - from);
}

static bool pair_lines(const struct join_output *output, size_t right_width, struct batch *batch,
                       const struct value *rights)
{
    const struct value *lefts = batch_rows(batch);
    size_t blanks = right_width, room = 0;

    for (size_t c = 0; c < min_size(right_width, output->reach); c++)
        blanks -= output->dropped[c];
    for (size_t i = 0; lefts && i < batch->count; i++)
        room += lefts[i].len + (rights[i].kind == VALUE_MISSING ? blanks : rights[i].len + 1) + 1;
    char *text = lefts ? arena_alloc(batch->arena, room) : NULL;
    char *to = text;

    if (!text)
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        char *joint = copy_padded(to, lefts[i].bytes, lefts[i].len);

        if (rights[i].kind == VALUE_MISSING)
            to = (char *)memset(joint, '\t', blanks) + blanks;
        else
            to = put_fields(output, joint, rights[i]);
        if (to == joint && output->always_tab)
            *to++ = '\t';
        *to++ = '\n';
    }
    batch_replace_text(batch, str_between(text, to));
    return true;
}

/* Columns */

bool pair_columns(const struct join_output *output, struct batch *batch, struct batch *right)
{
    struct column *columns = ARENA_ARRAY(batch->arena, struct column, output->both.width);
    size_t width = 0;

    if (!columns)
        return false;
    for (size_t c = 0; c < output->left.width; c++)
        if (!batch_handle(batch, c, &columns[width++]))
            return false;
    for (size_t c = 0; c < output->right.width; c++)
        if (!join_output_drops(output, c) && !batch_handle(right, c, &columns[width++]))
            return false;
    batch_replace_columns(batch, columns, width);
    return true;
}

/* Fill the batch with stand-in left rows for unmatched right ones: nil, except for the keys. */
static bool make_up_columns(const struct join_output *output, size_t width, struct batch *batch,
                            struct batch *right)
{
    const struct value *nils = values_repeat(batch->arena, value_nil(), right->count);

    for (size_t k = 0; k < output->shared_count && !output->left.names; k++)
        width = max_size(width, output->shared[k].left + 1);
    struct column *columns = ARENA_ARRAY(batch->arena, struct column, width);

    if (!nils || !columns)
        return false;
    for (size_t c = 0; c < width; c++)
        columns[c] = (struct column){ .values = nils };
    for (size_t k = 0; k < output->shared_count; k++) {
        const struct shared_key *key = &output->shared[k];
        struct value *keys = ARENA_ARRAY(batch->arena, struct value, right->count);
        const struct value *theirs = batch_column(right, key->right);

        if (!keys || !theirs)
            return false;
        for (size_t i = 0; i < right->count; i++)
            keys[i] = theirs[i].kind == VALUE_MISSING ? value_nil() : theirs[i];
        columns[key->left].values = keys;
    }
    batch_set_columns(batch, columns, width, right->count);
    return true;
}

/* Records */

static const struct shared_key *shared_by_name(const struct join_output *output, struct str name)
{
    for (size_t k = 0; k < output->shared_count; k++)
        if (str_equal(output->shared[k].right_name, name))
            return &output->shared[k];
    return NULL;
}

/* Start a record with the left record's members, which can usually be copied without parsing. */
static bool add_left(struct json_builder *builder, struct arena *arena, struct value left)
{
    struct json_walk walk = json_walk(arena, left);

    if (!(left.flags & VALUE_EDN_TWIN) && !memchr(left.bytes, '\\', left.len)) {
        buf_add(&builder->json, left.bytes + 1, left.len - 2);
        return true;
    }
    while (json_next(&walk))
        json_add_member(builder, walk.key, walk.value);
    return !walk.failed;
}

/* With no left record, the keys of the right stand in for it, under the left's names. */
static bool add_stand_in(const struct join_output *output, struct json_builder *builder,
                         struct json_walk right)
{
    while (json_next(&right)) {
        const struct shared_key *key = shared_by_name(output, value_str(right.key));

        if (key && !str_equal(key->left_name, key->right_name))
            right.key = value_of_text(VALUE_STRING, key->left_name);
        if (key)
            json_add_member(builder, right.key, right.value);
    }
    return !right.failed;
}

static bool build_record(const struct join_output *output, struct json_builder *builder,
                         struct arena *arena, const struct value *left, struct value right,
                         struct value *row)
{
    struct json_walk walk = json_walk(arena, right);
    struct value map;

    json_begin(builder, VALUE_MAP);
    if (left ? !add_left(builder, arena, *left) : !add_stand_in(output, builder, walk))
        return false;
    while (json_next(&walk)) {
        struct value key = key_clashes_rename(output->clashes, walk.key);

        if (key.kind != VALUE_MISSING)
            json_add_member(builder, key, walk.value);
    }
    return !walk.failed && json_end(builder, arena, &map) && json_encode(arena, map, row);
}

static bool is_map(struct value row)
{
    return row.len && row.bytes[0] == '{';
}

static bool pair_record(const struct join_output *output, struct json_builder *builder,
                        struct arena *arena, const struct value *left, struct value right,
                        struct value *row, struct error *err)
{
    *row = left ? *left : right;
    if (!right.len || (!is_map(right) && str_equal(value_str(*row), value_str(right))))
        return true;
    if (!is_map(*row) || !is_map(right)) {
        (void)error_failed(err, "only maps can be merged, and a record here is not one");
        return error_hint(err, "give it a name first, as in: select 'value = _'");
    }
    return build_record(output, builder, arena, left, right, row) || error_memory(err);
}

/* NULL, with the error set, on failure. With no lefts, the right records stand alone. */
static const struct value *pair_records(const struct join_output *output, const struct value *lefts,
                                        struct batch *right, struct error *err)
{
    struct json_builder builder = { 0 };
    struct value *rows = ARENA_ARRAY(right->arena, struct value, right->count);
    const struct value *rights = batch_rows(right);
    bool ok = (rows && rights) || error_memory(err);

    for (size_t i = 0; ok && i < right->count; i++)
        ok = pair_record(output, &builder, right->arena, lefts ? &lefts[i] : NULL, rights[i],
                         &rows[i], err);
    json_builder_release(&builder);
    return ok ? rows : NULL;
}

bool pair_rows(const struct join_output *output, struct line_widths widths, struct batch *batch,
               const struct value *rights, struct error *err)
{
    struct batch right = { batch->arena, batch->simd };

    if (output->left.shape == SHAPE_LINES)
        return pair_lines(output, widths.right, batch, rights) || error_memory(err);
    if (!rows_decode(&right, &output->right, rights, batch->count))
        return error_memory(err);
    if (output->left.names)
        return pair_columns(output, batch, &right) || error_memory(err);
    const struct value *rows = batch_rows(batch);

    if (!rows)
        return error_memory(err);
    rows = pair_records(output, rows, &right, err);
    batch_replace_rows(batch, rows);
    return rows;
}

bool pair_orphans(const struct join_output *output, struct line_widths widths, struct batch *batch,
                  const struct value *rights, size_t count, struct error *err)
{
    struct batch right = { batch->arena, batch->simd };

    if (!rows_decode(&right, &output->right, rights, count))
        return error_memory(err);
    if (schema_is_json(&output->left)) {
        const struct value *rows = pair_records(output, NULL, &right, err);

        batch_set_rows(batch, rows, count);
        return rows;
    }
    size_t width = output->left.names ? output->left.width : widths.left;

    if (!make_up_columns(output, width, batch, &right))
        return error_memory(err);
    return pair_rows(output, widths, batch, rights, err);
}

/*
 * Editing JSON records as text. A record is rebuilt member by member, and the members that no edit
 * names are copied as they were spelled, without being parsed. A dotted name edits a nested map.
 */
#include "exec/edit_records.h"

#include "batch/coerce.h"
#include "batch/name_index.h"
#include "format/json/json.h"
#include "format/json/scan.h"

enum { SEARCHED_EDITS = 8 }; /* more are looked up in a hash table */

/* Edits by name. Each number is one more than an edit's place. */
struct edit_index {
    struct name_index named;   /* the first edit of each name */
    struct name_index parents; /* an edit inside each map: user, for user.name */
    size_t *next;              /* of the same name */
};

struct editor {
    struct batch *batch;
    struct error *error;
    const struct edit *edits;
    size_t count;
    struct edit_index by_name; /* zeroed where the edits are few */
    size_t row;
    const struct json_index *index; /* or NULL */
    bool *met;                      /* for each edit, whether this row has had its member */
};

static bool edit_map(struct editor *editor, struct json_builder *builder, struct value map,
                     struct str prefix, struct value *result);

static bool adds(const struct edit *edit)
{
    return edit->kind <= EDIT_ADD;
}

static void add_named(struct json_builder *builder, struct str name, struct value value)
{
    json_add_member(builder, value_of_text(VALUE_STRING, name), value);
}

/* Give what follows the prefix and the key in a name; NULL bytes if it does not start with them. */
static inline struct str beyond(struct str name, struct str prefix, struct str key)
{
    if (name.len < prefix.len + key.len || (key.len && name.bytes[prefix.len] != key.bytes[0]) ||
        !str_starts_with(name, prefix) || !str_starts_with(str_after(name, prefix.len), key))
        return (struct str){ 0 };
    return str_after(name, prefix.len + key.len);
}

static bool edit_inner(struct editor *editor, struct json_builder *builder,
                       const struct json_walk *walk, struct str prefix)
{
    struct json_builder inner = { 0 };
    struct value edited;
    bool ok = edit_map(editor, &inner, walk->value, prefix, &edited);

    json_builder_release(&inner);
    if (ok)
        json_add_member(builder, walk->key, edited);
    return ok;
}

static bool index_edits(struct editor *editor)
{
    struct edit_index *index = &editor->by_name;
    struct arena *arena = editor->batch->arena;
    size_t points = 0;

    for (size_t i = 0; i < editor->count; i++)
        points += editor->batch->simd->count(editor->edits[i].name, '.');
    index->next = ARENA_ARRAY(arena, size_t, editor->count);
    if (!index->next || !name_index_start(&index->named, arena, editor->count, false) ||
        !name_index_start(&index->parents, arena, points, false))
        return false;
    for (size_t i = editor->count; i--;) {
        struct str name = editor->edits[i].name;
        size_t *first = name_index_put(&index->named, name);

        index->next[i] = *first;
        *first = i + 1;
        for (size_t len = 0; points && len < name.len; len++)
            if (name.bytes[len] == '.')
                *name_index_put(&index->parents, (struct str){ name.bytes, len }) = i + 1;
    }
    return true;
}

/* These walk the edits that may have a name, by their numbers; 0 is the end. */

static size_t first_edit(const struct editor *editor, struct str name)
{
    return editor->by_name.next ? name_index_get(&editor->by_name.named, name) : editor->count > 0;
}

static size_t next_edit(const struct editor *editor, size_t number)
{
    if (editor->by_name.next)
        return editor->by_name.next[number - 1];
    return number < editor->count ? number + 1 : 0;
}

/* Add the edited form of the walk's current member, or set *kept if the member is unchanged. */
static bool edit_member(struct editor *editor, struct json_builder *builder,
                        const struct json_walk *walk, struct str prefix, bool *kept)
{
    struct str inner = { 0 }, name = value_str(walk->key);

    if (editor->by_name.next && prefix.len)
        name = arena_printf(editor->batch->arena, "%.*s%.*s", STR_ARG(prefix), STR_ARG(name));
    if (!name.bytes)
        return error_memory(editor->error);
    if (editor->by_name.next && walk->value.kind == VALUE_MAP) {
        size_t within = name_index_get(&editor->by_name.parents, name);

        if (within)
            inner = (struct str){ editor->edits[within - 1].name.bytes, name.len + 1 };
    }
    *kept = false;
    for (size_t number = first_edit(editor, name); number; number = next_edit(editor, number)) {
        size_t i = number - 1;
        const struct edit *edit = &editor->edits[i];
        struct str rest = beyond(edit->name, prefix, value_str(walk->key));

        if (rest.len && rest.bytes[0] == '.' && walk->value.kind == VALUE_MAP)
            inner = str_between(edit->name.bytes, rest.bytes + 1);
        if (!rest.bytes || rest.len)
            continue;
        editor->met[i] = true;
        if (edit->kind == EDIT_ADD)
            continue;
        if (edit->kind == EDIT_RENAME)
            add_named(builder, edit->new_name, walk->value);
        else if (edit->kind != EDIT_DROP)
            json_add_member(builder, walk->key, edit->values[editor->row]);
        return true;
    }
    *kept = !inner.bytes;
    return *kept || edit_inner(editor, builder, walk, inner);
}

static bool add_remaining(struct editor *editor, struct json_builder *builder, struct str prefix)
{
    for (size_t i = 0; i < editor->count; i++) {
        const struct edit *edit = &editor->edits[i];
        struct str name = edit->name;

        if (!adds(edit) || (editor->met[i] && edit->kind == EDIT_SET) ||
            (edit->kind == EDIT_ADD && prefix.len) || !str_starts_with(name, prefix) ||
            (edit->kind == EDIT_ADD && edit->values[editor->row].kind == VALUE_MISSING))
            continue;
        if (editor->met[i]) {
            name = arena_printf(editor->batch->arena, "%.*s_2", STR_ARG(name));
            if (!name.bytes)
                return error_memory(editor->error);
        }
        add_named(builder, str_after(name, prefix.len), edit->values[editor->row]);
        editor->met[i] = true;
    }
    return true;
}

/* Add members as they are spelled, to a builder that has no twin. */
static void add_spelled(struct json_builder *builder, struct str members)
{
    if (builder->json.len > 1)
        buf_add_byte(&builder->json, ',');
    buf_add_str(&builder->json, members);
}

static inline bool is_named(const struct editor *editor, struct str key)
{
    if (editor->by_name.next)
        return first_edit(editor, key) || name_index_get(&editor->by_name.parents, key);
    for (size_t i = 0; i < editor->count; i++)
        if (beyond(editor->edits[i].name, STR(""), key).bytes)
            return true;
    return false;
}

/* Keep the members that no edit names, and move the walk to the one after them. */
static void pass_unnamed(const struct editor *editor, struct json_builder *builder,
                         struct json_walk *walk, struct json_members *members)
{
    size_t passed = 0;

    for (struct str key, value; json_next_member(members, &key, &value) && !is_named(editor, key);)
        passed += key.len + value.len + strlen("\"\":,");
    if (passed)
        add_spelled(builder, (struct str){ walk->rest.bytes, passed - 1 });
    walk->rest = str_after(walk->rest, min_size(passed, walk->rest.len));
}

static bool edit_map(struct editor *editor, struct json_builder *builder, struct value map,
                     struct str prefix, struct value *result)
{
    struct json_walk walk = json_walk(editor->batch->arena, map);
    struct json_members members = { 0 };
    bool twinned = map.flags & VALUE_EDN_TWIN, kept;
    bool indexed =
        !prefix.len && json_members_of(&members, editor->index, editor->batch, editor->row);

    json_begin(builder, VALUE_MAP);
    for (;; twinned |= builder->twinned) {
        if (indexed && !twinned)
            pass_unnamed(editor, builder, &walk, &members);

        const char *start = walk.rest.bytes;

        if (!json_next(&walk))
            break;
        if (!edit_member(editor, builder, &walk, prefix, &kept))
            return false;
        if (kept && twinned)
            json_add_member(builder, walk.key, walk.value);
        else if (kept)
            add_spelled(builder, str_between(start, walk.rest.bytes - (walk.rest.len > 0)));
    }
    if (!add_remaining(editor, builder, prefix))
        return false;
    return (!walk.failed && json_end(builder, editor->batch->arena, result)) ||
           error_memory(editor->error);
}

/* Where a record has none of the members, it need not be walked. */
static bool extend_map(struct editor *editor, struct json_builder *builder, struct value map,
                       struct value *result)
{
    json_begin(builder, VALUE_MAP);
    add_spelled(builder, (struct str){ map.bytes + 1, map.len - 2 });
    return add_remaining(editor, builder, STR("")) &&
           (json_end(builder, editor->batch->arena, result) || error_memory(editor->error));
}

static const struct value *look_up(struct editor *editor, struct str key)
{
    struct batch *batch = editor->batch;
    struct json_path *path = ARENA_NEW(batch->arena, struct json_path);
    const struct value *values = NULL;
    struct column column;

    if (path && json_path_of_key(path, batch->arena, key)) {
        if (!json_column(batch, path, &column, editor->error))
            return NULL;
        values = batch_resolve(batch, &column);
    }
    if (!values)
        error_memory(editor->error);
    return values;
}

/* Mark the rows that may have a member which an edit names. */
static bool find_touched(struct editor *editor, bool *touched)
{
    size_t rows = editor->batch->count;

    for (const struct edit *edit = editor->edits; edit < editor->edits + editor->count; edit++) {
        if (!adds(edit) || memchr(edit->name.bytes, '.', edit->name.len)) {
            memset(touched, true, rows);
            return true;
        }

        const struct value *found = look_up(editor, edit->name);

        if (!found)
            return false;
        for (size_t row = 0; row < rows; row++)
            touched[row] |= found[row].kind != VALUE_MISSING;
    }
    return true;
}

static bool is_renamed(const struct editor *editor, struct str name)
{
    for (size_t number = first_edit(editor, name); number; number = next_edit(editor, number)) {
        const struct edit *edit = &editor->edits[number - 1];

        if (edit->kind == EDIT_RENAME && str_equal(edit->name, name))
            return true;
    }
    return false;
}

/* Two members of one name would lose the first. */
static bool check_renaming(struct editor *editor, const struct edit *edit)
{
    if (edit->kind != EDIT_RENAME || is_renamed(editor, edit->new_name))
        return true;

    const struct value *taken = look_up(editor, edit->new_name), *old = NULL;

    for (size_t row = 0; taken && row < editor->batch->count; row++) {
        if (taken[row].kind == VALUE_MISSING)
            continue;
        if (!old)
            old = look_up(editor, edit->name);
        if (!old)
            return false;
        if (old[row].kind != VALUE_MISSING) {
            error_set(editor->error, ERROR_FAILED, NO_SPAN, 0, "a record has both %.*s and %.*s",
                      STR_ARG(edit->name), STR_ARG(edit->new_name));
            error_blame_row(editor->error, editor->batch, row);
            return error_hint(editor->error, "drop %.*s first", STR_ARG(edit->new_name));
        }
    }
    return taken;
}

static bool keep_other(struct editor *editor, struct value row, struct value *result)
{
    *result = row;
    for (size_t i = 0; i < editor->count; i++) {
        const struct edit *edit = &editor->edits[i];

        if (edit->kind == EDIT_SET) {
            row.kind = VALUE_LIST; /* to be shown as it is spelled */
            error_value(editor->error, editor->batch, editor->row, STR("a record"), row,
                        "which is not a map, so it cannot have a key");
            return error_hint(editor->error, "make it one first: select value = _");
        }
    }
    return true;
}

static bool edit_row(struct editor *editor, struct json_builder *builder, struct value row,
                     bool touched, struct value *result)
{
    memset(editor->met, false, editor->count);
    if (row.len < 2 || row.bytes[0] != '{')
        return keep_other(editor, row, result);
    if (touched || row.flags & VALUE_EDN_TWIN ? !edit_map(editor, builder, row, STR(""), result)
                                              : !extend_map(editor, builder, row, result))
        return false;
    result->kind = VALUE_CELL;
    return true;
}

bool records_edit(struct batch *batch, const struct edit *edits, size_t count, struct error *err)
{
    struct editor editor = { batch, err, edits, count,
                             .met = ARENA_ARRAY(batch->arena, bool, count) };
    bool *touched = ARENA_ZEROS(batch->arena, bool, batch->count);
    struct value *results = ARENA_ARRAY(batch->arena, struct value, batch->count);
    const struct value *rows = batch_rows(batch);

    if (!editor.met || !touched || !results || !rows ||
        (count > SEARCHED_EDITS && !index_edits(&editor)))
        return error_memory(err);

    struct json_builder builder = { 0 };
    bool ok = find_touched(&editor, touched);

    editor.index = json_index_of(batch);
    for (size_t i = 0; ok && i < count; i++)
        ok = check_renaming(&editor, &edits[i]);
    for (size_t row = 0; ok && row < batch->count; row++) {
        editor.row = row;
        ok = edit_row(&editor, &builder, rows[row], touched[row], &results[row]);
    }
    json_builder_release(&builder);
    if (ok)
        batch_replace_rows(batch, results);
    return ok;
}

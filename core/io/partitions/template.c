#include "io/partitions/template.h"

#include <inttypes.h>
#include <limits.h>
#include <xxhash.h>

/* A longer value is cut, and ends in its hash, unless its folder is the only place that has it. */
enum { ESCAPED_MAX = 200, HASH_DIGITS = 16 };

/* The name between the first pair of braces; NULL bytes if there is none. */
static struct str find_name(struct str path)
{
    const char *open = NULL;

    for (const char *at = path.bytes; at < path.bytes + path.len; at++)
        if (*at == '{')
            open = at;
        else if (*at == '}' && open && at > open + 1)
            return str_between(open + 1, at);
    return (struct str){ 0 };
}

bool path_is_template(struct str path)
{
    return find_name(path).bytes;
}

static bool is_own_folder(struct str before, struct str name, struct str after, bool starts_path)
{
    const char *slash = memrchr(before.bytes, '/', before.len);
    struct str key = str_after(before, slash ? (size_t)(slash + 1 - before.bytes) : 0);

    return (slash || starts_path) && key.len == name.len + 1 && str_starts_with(key, name) &&
           key.bytes[name.len] == '=' && str_starts_with(after, STR("/"));
}

bool template_parse(struct path_template *template, struct str path, struct arena *arena)
{
    *template = (struct path_template){ 0 };
    for (struct str name = find_name(path); name.bytes; name = find_name(path)) {
        struct str before = str_between(path.bytes, name.bytes - 1);

        path = str_after(path, before.len + name.len + 2);
        template->items =
            arena_grow(arena, template->items, template->count, sizeof *template->items);
        if (!template->items)
            return false;
        template->items[template->count] =
            (struct placeholder){ before, name,
                                  is_own_folder(before, name, path, !template->count) };
        template->count++;
    }
    template->after = path;
    return true;
}

static const char *keep(struct buf *text, struct arena *arena)
{
    const char *kept = text->failed ? NULL : arena_str(arena, buf_str(text)).bytes;

    buf_release(text);
    return kept;
}

static void add_quoted(struct buf *glob, struct str text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (strchr("*?[\\", text.bytes[i]))
            buf_add_byte(glob, '\\');
        buf_add_byte(glob, text.bytes[i]);
    }
}

const char *template_glob(const struct path_template *template, struct arena *arena)
{
    struct buf glob = { 0 };

    for (size_t i = 0; i < template->count; i++) {
        add_quoted(&glob, template->items[i].before);
        buf_add_byte(&glob, '*');
    }
    add_quoted(&glob, template->after);
    return keep(&glob, arena);
}

/* Filling */

static const char *folded(struct arena *arena, const char *text)
{
    char *lower = (char *)arena_str(arena, str_of(text)).bytes;

    for (char *at = lower; at && *at; at++)
        *at = (char)(is_letter(*at) ? *at | 0x20 : *at);
    return lower;
}

static void add_escape(struct buf *out, char c)
{
    buf_printf(out, "%%%02X", (unsigned char)c);
}

/* Whether a value, as it is, would read as nil, hide its file, or be `..`. */
static bool starts_badly(struct str text, bool starts_name)
{
    return str_is(text, NIL_PARTITION) || (text.len == 4 && !strncasecmp(text.bytes, "null", 4)) ||
           (starts_name && (text.bytes[0] == '.' || text.bytes[0] == '_'));
}

/* Only ASCII is left, so no file system can normalize two values into one. */
static const char *escaped(struct arena *arena, struct str text, bool starts_name, bool is_folder)
{
    struct buf out = { 0 };

    if (!text.len)
        return is_folder ? "" : "%empty";
    for (size_t i = 0; i < text.len; i++) {
        char c = text.bytes[i];
        bool is_plain = is_letter(c) || is_digit(c) || (c && strchr("-._~", c));

        if (is_plain && (i || !starts_badly(text, starts_name)))
            buf_add_byte(&out, c);
        else
            add_escape(&out, c);
    }
    if (out.len > ESCAPED_MAX && !is_folder) {
        out.len = ESCAPED_MAX - HASH_DIGITS - 1;
        buf_printf(&out, "~%016" PRIx64, XXH3_64bits(text.bytes, text.len));
    }
    return keep(&out, arena);
}

/* Where an earlier value differs only in case, the letters that differ are escaped too. */
static bool add_apart(struct buf *path, struct template_paths *made, size_t nth, const char *text)
{
    const char *placed = arena_printf(&made->arena, "%zu/%s", nth, text).bytes;
    const char *key = placed ? folded(&made->arena, placed) : NULL;

    if (!key)
        return false;

    const char *first = dict_get(&made->spellings, key);

    for (size_t i = 0; text[i]; i++)
        if (first && first[i] != text[i])
            add_escape(path, text[i]);
        else
            buf_add_byte(path, text[i]);
    return first || dict_put(&made->spellings, key, (char *)text);
}

static const char *fill(const struct path_template *template, const struct value *values,
                        struct template_paths *made)
{
    struct buf path = { 0 };

    for (size_t i = 0; i < template->count; i++) {
        buf_add_str(&path, template->items[i].before);

        bool starts_name = !path.len || path.bytes[path.len - 1] == '/';
        const char *text = value_is_nil(values[i])
                               ? NIL_PARTITION
                               : escaped(&made->arena, value_str(values[i]), starts_name,
                                         template->items[i].is_folder);

        path.failed |= !text || !add_apart(&path, made, i, text);
    }
    buf_add_str(&path, template->after);
    return keep(&path, &made->arena);
}

static bool check_length(const char *path, struct error *err)
{
    for (size_t len; *path; path += len + (path[len] == '/')) {
        len = strcspn(path, "/");
        if (len > NAME_MAX)
            return error_failed(err, "%.40s… is too long for a name in a path", path) ||
                   error_hint(err, "name the files by a shorter value");
    }
    return true;
}

bool template_fill(const struct path_template *template, const struct value *values,
                   struct template_paths *made, struct error *err)
{
    const char *path = fill(template, values, made);
    const char *key = path ? folded(&made->arena, path) : NULL;

    if (!key)
        return error_memory(err);
    if (dict_get(&made->by_folded, key))
        return error_failed(err, "different values would share the file %s", path) ||
               error_hint(err, "put a / or a , between the columns in the path");
    if (!dict_put(&made->by_folded, key, (char *)path))
        return error_memory(err);
    return check_length(path, err) && paths_add(&made->paths, &made->arena, str_of(path), err);
}

bool template_paths_have(struct template_paths *made, const char *path)
{
    const char *key = folded(&made->arena, path);
    const char *found = key ? dict_get(&made->by_folded, key) : NULL;

    return found && !strcmp(found, path);
}

void template_paths_release(struct template_paths *made)
{
    dict_release(&made->by_folded, NULL);
    dict_release(&made->spellings, NULL);
    arena_release(&made->arena);
}

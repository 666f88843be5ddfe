/*
 * Paths and spells are any bytes, while JSON is UTF-8, so `%` and bytes beyond ASCII are written
 * as %XX. A member that is absent or of another type reads as empty.
 */
#include "store/catalog.h"

#include "base/os/system.h"
#include "base/paths.h"
#include "base/redact.h"
#include "store/checkpoint.h"

#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#define VERSION_KEY "weir-store"

static const char *const part_keys[SOURCE_PARTS] = { "files", "globs", "names", "defs", "skipped" };

void kept_file_free(struct kept_file *file)
{
    if (file)
        sources_free(file->sources);
    free(file);
}

void catalog_release(struct catalog *catalog)
{
    free(catalog->folder);
    free(catalog->session);
    entries_release(&catalog->names);
    DICT_EACH (file, &catalog->files)
        kept_file_free(file->value);
    dict_release(&catalog->files, NULL);
    *catalog = (struct catalog){ 0 };
}

uint64_t catalog_new_id(struct error *err)
{
    uint64_t random;

    /* 53 bits, which any reader of JSON keeps. */
    return random_fill(&random, sizeof random, err) ? (random >> 11) | 1 : 0;
}

/* Reading. Whatever gives NULL or false has run out of memory, unless `damaged` is set. */

struct reader {
    const char *was, *is; /* where the session lay, and lies; NULL unless it has moved */
    bool damaged;
};

static char *unescape(const char *escaped)
{
    char *bytes = strdup(escaped), *end = bytes;

    if (!bytes)
        return NULL;
    for (const char *next = escaped; *next; next++) {
        if (*next == '%' && isxdigit((uint8_t)next[1]) && isxdigit((uint8_t)next[2])) {
            *end++ = (char)strtoul((char[]){ next[1], next[2], 0 }, NULL, 16);
            next += 2;
        } else {
            *end++ = *next;
        }
    }
    *end = '\0';
    return bytes;
}

static const char *read_raw(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

/* Before version 3, a spell was stored with the passwords of its URLs. */
static char *read_spell(const json_t *object, const char *key)
{
    char *spell = unescape(read_raw(object, key));

    if (spell)
        redact_in_place(spell);
    return spell;
}

static uint64_t read_count(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static struct stamp read_stamp(const json_t *object, const char *key)
{
    struct stamp stamp;

    snprintf(stamp.text, sizeof stamp.text, "%s", read_raw(object, key));
    return stamp;
}

static struct stored_rows read_rows(const json_t *parent)
{
    const json_t *rows = json_object_get(parent, "rows");
    const json_t *shared = json_object_get(rows, "shared");
    struct stored_rows read = { read_count(rows, "id"),
                                read_count(rows, "count"),
                                read_count(rows, "bytes"),
                                read_stamp(rows, "stamp"),
                                shared,
                                min_size(json_array_size(shared), SHARED_PACKS_MAX) };

    for (size_t i = 0; i < read.shared_count; i++) {
        const json_t *pack = json_array_get(shared, i);

        read.shared[i] = (struct shared_pack){ read_count(pack, "id"), read_count(pack, "bytes"),
                                               read_stamp(pack, "stamp") };
    }
    return read;
}

/* The text of a def is a spell. Before version 3, the id of a name's rows was a number. */
static bool read_source(struct dict *part, const json_t *members, const char *key)
{
    const json_t *value = json_object_get(members, key);
    char *source = unescape(key);
    char *text =
        json_is_integer(value) ? json_dumps(value, JSON_ENCODE_ANY) : read_spell(members, key);
    bool ok = source && text && dict_put_text(part, source, text);

    free(source);
    free(text);
    return ok;
}

static struct sources *read_sources(const json_t *parent)
{
    struct sources *sources = sources_new();
    bool ok = sources;

    for (size_t i = 0; i < SOURCE_PARTS; i++) {
        json_t *members = json_object_get(json_object_get(parent, "lineage"), part_keys[i]), *value;
        const char *key;

        json_object_foreach (members, key, value)
            ok = ok && read_source(&sources->parts[i], members, key);
    }
    if (ok)
        return sources;
    sources_free(sources);
    return NULL;
}

/* The length of the deepest folder that is, or holds, both of two absolute paths. */
static size_t common_ancestor(const char *a, const char *b)
{
    size_t len = 0;

    for (size_t i = 0;; i++) {
        if ((!a[i] || a[i] == '/') && (!b[i] || b[i] == '/'))
            len = i;
        if (!a[i] || a[i] != b[i])
            return len;
    }
}

/*
 * A folder has moved with the session if there is one that lies to the session's new place as it
 * did to the old. Its sources, unless they are NULL, then move too.
 */
static bool follow_move(const struct reader *reader, char **folder, struct sources *sources)
{
    if (!reader->was)
        return true;

    size_t root = common_ancestor(reader->was, *folder);
    struct str is = str_of(reader->is), below = str_of(reader->was + root);
    char *moved;

    if (!str_ends_with(is, below))
        return true;
    if (asprintf(&moved, "%.*s%s", (int)(is.len - below.len), is.bytes, *folder + root) < 0)
        return false;
    if (!path_is_folder(moved)) {
        free(moved);
        return true;
    }

    bool ok = !sources || sources_move(sources, *folder, moved);

    free(*folder);
    *folder = moved;
    return ok;
}

static bool read_step(const struct reader *reader, struct catalog_entry *entry, const json_t *json)
{
    struct derivation step = {
        .spell = read_spell(json, "spell"),
        .folder = unescape(read_raw(json, "folder")),
        .sources = read_sources(json),
        .made = read_count(json, "made"),
        .effects = (unsigned)read_count(json, "effects"),
        .took_stdin = json_is_true(json_object_get(json, "stdin")),
        .pinned = json_is_true(json_object_get(json, "pinned")),
        .rows = read_rows(json),
    };

    if (!entry_append(entry, step))
        return false;

    struct derivation *last = entry_last(entry);

    return follow_move(reader, &last->folder, last->sources);
}

static struct catalog_entry *read_entry(struct reader *reader, const json_t *json)
{
    const json_t *steps = json_object_get(json, "steps"), *undo = json_object_get(json, "undo");
    struct catalog_entry *entry = entry_new();
    bool ok = true;

    if (!entry)
        return NULL;
    entry->id = read_count(json, "id");
    entry->scalar = json_is_true(json_object_get(json, "scalar"));
    if (json_object_get(json, "def")) {
        entry->stages = read_spell(json, "def");
        entry->mentions = read_sources(json);
        ok = entry->stages && entry->mentions;
    } else if (!json_array_size(steps)) {
        reader->damaged = true;
        ok = false;
    }
    for (size_t i = 0; ok && i < json_array_size(steps); i++)
        ok = read_step(reader, entry, json_array_get(steps, i));
    if (ok && undo) {
        entry->undo = read_entry(reader, undo);
        ok = entry->undo;
    }
    if (ok)
        return entry;
    entry_release(entry);
    return NULL;
}

/* A null removes its name. */
static bool read_names(struct catalog *catalog, json_t *names, struct reader *reader)
{
    const char *name;
    json_t *json;

    json_object_foreach (names, name, json) {
        struct catalog_entry *entry = json_is_null(json) ? NULL : read_entry(reader, json);
        bool ok = (entry || json_is_null(json)) && entries_put(&catalog->names, name, entry);

        entry_release(entry);
        if (!ok)
            return false;
    }
    return true;
}

static bool read_kept_file(struct catalog *catalog, const char *key, const json_t *json)
{
    struct kept_file *file = malloc(sizeof *file);

    if (!file)
        return false;
    *file =
        (struct kept_file){ read_stamp(json, "stamp"), strtoull(read_raw(json, "key"), NULL, 16),
                            read_sources(json), read_rows(json) };

    char *path = unescape(key);
    bool ok = path && file->sources && dict_put(&catalog->files, path, file);

    if (!ok)
        kept_file_free(file);
    free(path);
    return ok;
}

static struct reader reader_for(const struct catalog *catalog, struct catalog_origin origin)
{
    if (catalog->session && origin.session && strcmp(catalog->session, origin.session))
        return (struct reader){ catalog->session, origin.session };
    return (struct reader){ 0 };
}

/* Before version 3 no place was recorded. A copy shows, as its original lies in the old folder. */
static bool infer_session(struct catalog *catalog, const char *session)
{
    char *original;

    if (asprintf(&original, "%s%s", catalog->folder, strrchr(session, '/')) < 0)
        return false;
    catalog->session = realpath(original, NULL);
    free(original);
    return true;
}

static bool report_damage(const char *path, struct error *err)
{
    (void)error_failed(err, "the session's catalog is damaged: %s", path);
    return error_hint(err, "repair it, or remove it to start again with no names");
}

static bool read_catalog(struct catalog *catalog, json_t *json, struct catalog_origin origin,
                         struct error *err)
{
    json_t *names = json_object_get(json, "names"), *files = json_object_get(json, "files"), *file;
    const char *session = read_raw(json, "session"), *key;
    uint64_t version = read_count(json, VERSION_KEY);

    if (version > STORE_VERSION) {
        (void)error_failed(err,
                           "%s is from a newer weir: its store has version %" PRIu64
                           ", and this one reads %d",
                           origin.path, version, STORE_VERSION);
        return error_hint(err, "upgrade weir, or use another session with --session DIR");
    }
    if (!version || !json_is_object(names) || !json_is_object(files))
        return report_damage(origin.path, err);
    catalog->journal = read_count(json, "journal");
    catalog->folder = unescape(read_raw(json, "folder"));
    catalog->file_system = read_stamp(json, "file-system");
    catalog->session = *session ? unescape(session) : NULL;
    if (!catalog->folder || (*session && !catalog->session))
        return error_memory(err);
    if (!catalog->journal && !catalog->session && origin.session &&
        !infer_session(catalog, origin.session))
        return error_memory(err);

    struct reader reader = reader_for(catalog, origin);
    bool ok = follow_move(&reader, &catalog->folder, NULL) && read_names(catalog, names, &reader);

    json_object_foreach (files, key, file)
        ok = ok && read_kept_file(catalog, key, file);
    return ok || (reader.damaged ? report_damage(origin.path, err) : error_memory(err));
}

static json_t *load(struct str text, const char *path, struct error *err)
{
    json_error_t fault;
    json_t *json = json_loadb(text.bytes, text.len, 0, &fault);

    if (!json && json_error_code(&fault) == json_error_out_of_memory)
        error_memory(err);
    else if (!json)
        report_damage(path, err);
    return json;
}

bool catalog_parse(struct catalog *catalog, struct str text, struct catalog_origin origin,
                   struct error *err)
{
    json_t *json = load(text, origin.path, err);
    bool ok = json && read_catalog(catalog, json, origin, err);

    json_decref(json);
    return ok;
}

bool catalog_parse_change(struct catalog *catalog, struct str line, struct catalog_origin origin,
                          struct error *err)
{
    struct reader reader = reader_for(catalog, origin);
    json_t *json = load(line, origin.path, err);

    if (!json)
        return false;

    bool ok = read_names(catalog, json, &reader);

    json_decref(json);
    return ok || (reader.damaged ? report_damage(origin.path, err) : error_memory(err));
}

/* Writing. Where memory runs out a value is NULL, and so is all that would hold it. */

static json_t *write_text(const char *text)
{
    struct buf escaped = { 0 };

    for (const uint8_t *next = (const uint8_t *)text; *next; next++) {
        if (*next == '%' || *next > 127)
            buf_printf(&escaped, "%%%02X", *next);
        else
            buf_add_byte(&escaped, (char)*next);
    }

    json_t *string = json_string(buf_text(&escaped));

    buf_release(&escaped);
    return string;
}

/* Add a member, whose key is any bytes. Takes over both values, and gives the object. */
static json_t *with(json_t *object, const char *key, json_t *value)
{
    json_t *escaped = write_text(key);

    if (json_object_set_new(object, json_string_value(escaped), value)) {
        json_decref(object);
        object = NULL;
    }
    json_decref(escaped);
    return object;
}

static json_t *write_shared(const struct stored_rows *rows)
{
    json_t *packs = json_array();

    for (const struct shared_pack *pack = rows->shared; pack < rows->shared + rows->shared_count;
         pack++) {
        if (json_array_append_new(packs, json_pack("{sIsIso}", "id", (json_int_t)pack->id, "bytes",
                                                   (json_int_t)pack->bytes, "stamp",
                                                   write_text(pack->stamp.text)))) {
            json_decref(packs);
            return NULL;
        }
    }
    return packs;
}

static json_t *with_rows(json_t *object, const struct stored_rows *rows)
{
    if (!rows->id)
        return object;

    json_t *json =
        json_pack("{sIsIsIso}", "id", (json_int_t)rows->id, "count", (json_int_t)rows->count,
                  "bytes", (json_int_t)rows->bytes, "stamp", write_text(rows->stamp.text));

    return with(object, "rows", rows->in_parts ? with(json, "shared", write_shared(rows)) : json);
}

static json_t *with_sources(json_t *object, const struct sources *sources)
{
    json_t *lineage = json_object();

    for (size_t i = 0; i < SOURCE_PARTS; i++) {
        if (!sources->parts[i].count)
            continue;

        json_t *part = json_object();

        DICT_EACH (source, &sources->parts[i])
            part = with(part, source->key, write_text(source->value));
        lineage = with(lineage, part_keys[i], part);
    }
    return with(object, "lineage", lineage);
}

static json_t *write_steps(const struct catalog_entry *entry)
{
    json_t *steps = json_array();

    for (size_t i = 0; i < entry->count; i++) {
        const struct derivation *step = &entry->steps[i];
        json_t *json =
            json_pack("{sososIsIsbsb}", "spell", write_text(step->spell), "folder",
                      write_text(step->folder), "made", (json_int_t)step->made, "effects",
                      (json_int_t)step->effects, "stdin", step->took_stdin, "pinned", step->pinned);

        if (json_array_append_new(steps,
                                  with_rows(with_sources(json, step->sources), &step->rows))) {
            json_decref(steps);
            return NULL;
        }
    }
    return steps;
}

static json_t *write_entry(const struct catalog_entry *entry)
{
    json_t *json = json_pack("{sI}", "id", (json_int_t)entry->id);

    if (entry->scalar)
        json = with(json, "scalar", json_true());
    if (entry->stages)
        json = with_sources(with(json, "def", write_text(entry->stages)), entry->mentions);
    else
        json = with(json, "steps", write_steps(entry));
    return entry->undo ? with(json, "undo", write_entry(entry->undo)) : json;
}

static json_t *write_kept_file(const struct kept_file *file)
{
    json_t *json = json_pack("{soso}", "key", json_sprintf("%016" PRIx64, file->key), "stamp",
                             write_text(file->stamp.text));

    return with_rows(with_sources(json, file->sources), &file->rows);
}

static int add_bytes(const char *bytes, size_t len, void *out)
{
    buf_add(out, bytes, len);
    return 0;
}

/* Takes over the value. */
static void print(json_t *json, size_t flags, struct buf *out)
{
    if (!json || json_dump_callback(json, add_bytes, out, flags))
        out->failed = true;
    buf_add_byte(out, '\n');
    json_decref(json);
}

void catalog_print(const struct catalog *catalog, struct buf *out)
{
    json_t *names = json_object(), *files = json_object();
    json_t *json = json_pack("{sisIsoso}", VERSION_KEY, STORE_VERSION, "journal",
                             (json_int_t)catalog->journal, "folder", write_text(catalog->folder),
                             "file-system", write_text(catalog->file_system.text));

    if (catalog->session)
        json = with(json, "session", write_text(catalog->session));
    DICT_EACH (name, &catalog->names)
        names = with(names, name->key, write_entry(name->value));
    DICT_EACH (file, &catalog->files)
        files = with(files, file->key, write_kept_file(file->value));
    print(with(with(json, "names", names), "files", files), JSON_INDENT(1), out);
}

void catalog_print_change(const struct catalog *catalog, const char *name, struct buf *out)
{
    const struct catalog_entry *entry = dict_get(&catalog->names, name);

    print(with(json_object(), name, entry ? write_entry(entry) : json_null()), JSON_COMPACT, out);
}

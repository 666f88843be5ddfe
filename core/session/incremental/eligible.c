/*
 * Whether a plan's parts can be kept, and what they depend on. A part is good for as long as its
 * own units and the key are the same. The key covers the spell, its defs and lets, the plan with
 * the columns and types that all the files have settled, and every unit of every joined side.
 */
#include "session/incremental/internal.h"

#include "session/names/names.h"
#include "store/packed.h"
#include "store/types.h"

#include <xxhash.h>

uint64_t hash_words(const uint64_t *words, size_t count)
{
    return XXH3_64bits(words, count * sizeof *words);
}

typedef bool units_visitor(struct refresh *refresh, struct source_units units, void *arg);

/* Visit the units of each source of a plan. There are none where a source does not split. */
static bool visit_sources(struct refresh *refresh, const struct rel *rel, units_visitor *visit,
                          void *arg)
{
    struct source_units units;

    if (!rel || rel == refresh->split.source)
        return true;
    if (rel->input && !rel_has_splits(rel) && !(rel->type && rel->type->pulls))
        return visit_sources(refresh, rel->input, visit, arg) &&
               visit_sources(refresh, rel->side, visit, arg);
    return source_list(refresh->binder, rel, &units) && visit(refresh, units, arg);
}

/* Eligibility */

static bool weigh_side(struct refresh *refresh, struct source_units units, void *obstacle)
{
    if (!units.count)
        *(const char **)obstacle = "it joins rows that are not just those of files or names";
    for (size_t i = 0; i < units.count; i++)
        refresh->side_bytes += units.items[i].bytes;
    return true;
}

static bool is_worth_splitting(const struct refresh *refresh)
{
    const struct source_units *units = &refresh->units;

    if (units->count != 1)
        return units->count;
    return units->items->is_divisible || units->items->is_part ||
           (units->items->path && refresh->run->lineage.sources->globs.count);
}

static const char *find_obstacle(const struct refresh *refresh)
{
    const struct split_plan *split = &refresh->split;

    if (!split->kind)
        return "its columns depend on all its rows";
    if (split->whole->effects || refresh->run->binding.effects)
        return "it runs code or a command, writes, or reads more than files";
    if (!is_worth_splitting(refresh))
        return "its source cannot be read in parts";
    if (split->kind == SPLIT_ROWS && split->last != split->whole)
        return "one of its stages needs all the rows";
    return NULL;
}

bool refresh_split(struct refresh *refresh, const struct rel *plan, const char **obstacle)
{
    struct split_plan *split = &refresh->split;

    if (!plan_split(refresh->binder, plan, split) ||
        (split->kind && !source_list(refresh->binder, split->source, &refresh->units)))
        return false;
    *obstacle = find_obstacle(refresh);
    return *obstacle || visit_sources(refresh, split->last, weigh_side, obstacle);
}

/* Identities */

/* A file goes by its first stamp, which is no later than anything that was read of it. */
static bool identify_unit(struct refresh *refresh, struct source_unit *unit, uint64_t *id)
{
    struct lineage *lineage = &refresh->run->lineage;
    struct stat info;

    *id = unit->reading;
    if (!unit->path)
        return true;
    if (stat(unit->path, &info))
        return error_errno(refresh->binder->error, "cannot read %s", unit->path);
    lineage_read_file(lineage, unit->path, &info);

    struct stamp stamp = lineage_stamp(lineage, unit->path);

    unit->bytes = (uint64_t)info.st_size;
    unit->reading = XXH3_64bits_withSeed(unit->path, strlen(unit->path), unit->reading);
    *id = XXH3_64bits_withSeed(stamp.text, strlen(stamp.text), unit->reading);
    return *stamp.text || error_failed(refresh->binder->error, "%s has no stamp", unit->path);
}

static bool add_side(struct refresh *refresh, struct source_units units, void *key)
{
    for (size_t i = 0; i < units.count; i++) {
        uint64_t id;

        if (!identify_unit(refresh, &units.items[i], &id))
            return false;
        pack_word(key, id);
    }
    return true;
}

static void add_schemas(const struct rel *rel, struct buf *key)
{
    if (!rel)
        return;

    const struct schema *schema = &rel->schema;

    pack_types(key, schema, STR(""));
    for (size_t c = 0; schema->names && c < schema->width; c++) {
        struct column_type type = schema_type(schema, c);

        pack_text(key, schema->names[c]);
        pack_word(key, (uint64_t)type.flags << 16 | type.kind << 8 | schema_needs(schema, c));
    }
    add_schemas(rel->input, key);
    add_schemas(rel->side, key);
}

bool hash_meaning(struct run *run, uint64_t *hash)
{
    const struct sources *sources = run->lineage.sources;
    struct buf text = { 0 };

    pack_text(&text, str_of(weir_version()));
    pack_text(&text, run->spell_text);
    DICT_EACH (def, &sources->defs)
        buf_printf(&text, "%s = %s\n", def->key, (const char *)def->value);
    DICT_EACH (item, &sources->names) {
        const struct name *name = names_find(run, item->key);

        if (!name || name->entry->scalar)
            buf_printf(&text, "%s = %s\n", item->key, (const char *)item->value);
    }
    *hash = XXH3_64bits(text.bytes, text.len);

    bool ok = !text.failed;

    buf_release(&text);
    return ok;
}

static bool compute_key(struct refresh *refresh, struct buf *key)
{
    const struct split_plan *split = &refresh->split;
    struct rel any_source = { .schema = split->source->schema, .stands_for = 1 };
    const struct rel *part =
        split_bind_part(refresh->binder, split, &any_source, &(struct part_run){ 0 });
    uint64_t hashes[2];

    if (!part || !visit_sources(refresh, split->last, add_side, key))
        return false;
    add_schemas(part, key);
    if (!plan_hash(part, &hashes[0]) || !hash_meaning(refresh->run, &hashes[1]) || key->failed)
        return error_memory(refresh->binder->error);
    refresh->index.key =
        XXH3_64bits_withSeed(key->bytes, key->len, hash_words(hashes, COUNT_OF(hashes)));
    return true;
}

bool refresh_identify(struct refresh *refresh)
{
    struct buf key = { 0 };

    refresh->unit_ids = BINDER_ARRAY(refresh->binder, uint64_t, refresh->units.count);

    bool ok = refresh->unit_ids && compute_key(refresh, &key);

    buf_release(&key);
    for (size_t i = 0; ok && i < refresh->units.count; i++)
        ok = identify_unit(refresh, &refresh->units.items[i], &refresh->unit_ids[i]);
    return ok;
}

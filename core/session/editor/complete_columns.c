/* Completion within an expression, from a look at the rows that flow into its stage. */
#include "format/json/json.h"
#include "io/open.h"
#include "session/editor/offers.h"
#include "session/help/entries.h"
#include "session/names/scalars.h"

#include <strings.h>

enum { LOOK_ROWS = 500, LOOK_NANOSECONDS = 40000000, KEY_DEPTH_MAX = 6 };

struct look {
    struct offers *offers;
    struct arena *arena;
    struct sample sample;
    bool pointer;      /* keys are being spelled /user/name */
    bool quoted;       /* the whole expression stands in single quotes */
    bool by_last_key;  /* what is typed may be the end of a path: plan for user.plan */
    struct str column; /* whose values are wanted in place of names; or NULL bytes */
};

/* In any letter case, and whether or not the backquotes have been typed. */
static bool starts_like(struct str text, struct str prefix)
{
    for (size_t at = 0, typed = 0; typed < prefix.len;) {
        if (prefix.bytes[typed] == '`')
            typed++;
        else if (at < text.len && text.bytes[at] == '`')
            at++;
        else if (at == text.len || strncasecmp(text.bytes + at++, prefix.bytes + typed++, 1))
            return false;
    }
    return true;
}

static bool is_path_byte(char c)
{
    return is_word_byte(c) || c == '.' || c == '@';
}

static bool needs_backticks(struct str name)
{
    return !is_identifier(name) || str_in_list(name, "and or not in nil null true false");
}

/* The names are known even where the rows may not be read. */
static void look_at_input(struct look *look, const struct stage *stage)
{
    struct typed *typed = look->offers->typed;
    const struct spell *spell = NULL;
    struct binder binder;
    size_t count = 0;

    for (size_t i = 0; i < typed->token_marks.count; i++)
        if (typed->token_marks.marks[i].kind == MARK_STAGE &&
            typed->token_marks.marks[i].stage == stage)
            spell = typed->token_marks.marks[i].spell;
    if (!spell)
        return;
    for (const struct stage *before = spell->first; before && before != stage;
         before = before->next, count++)
        if (before->effects & EVERY_EFFECT && before->at.end > typed->run.prefix)
            return;
    if (!typed_bind(typed, &binder, spell, count, LOOK_NANOSECONDS) ||
        !bind_input_of(&binder, stage->op) ||
        (look->pointer && binder_schema(&binder)->shape == SHAPE_LINES &&
         !bind_as_records(&binder)))
        return;
    typed_sample(&binder, &look->sample, LOOK_ROWS, false);
}

/* Text from the data, unless it would end the quotes that it is put in. */
static void offer_data(const struct look *look, struct str text, const char *kind, struct str help)
{
    if (!look->quoted || !memchr(text.bytes, '\'', text.len))
        offer(look->offers, text, kind, help, true);
}

static void offer_value(struct look *look, struct value value)
{
    struct buf quoted = { 0 };

    if (value_is_nil(value) || !starts_like(value_str(value), look->offers->prefix))
        return;
    json_print_string(&quoted, value_str(value));
    offer_data(look, buf_str(&quoted), "value", STR(""));
    buf_release(&quoted);
}

/* NULL bytes where the key cannot be spelled as a pointer: no name is to be read as more than one.
 */
static struct str path_below(const struct look *look, struct str parent, struct str key)
{
    const char *quote = look->pointer || !needs_backticks(key) ? "" : "`";
    struct buf path = { 0 };

    buf_add_str(&path, parent);
    buf_printf(&path, "%s%s", look->pointer ? "/" : parent.len ? "." : "", quote);
    for (size_t i = 0; i < key.len; i++) {
        path.failed |= look->pointer && !is_path_byte(key.bytes[i]) && key.bytes[i] != '-';
        buf_repeat(&path, key.bytes[i], key.bytes[i] == '`' ? 2 : 1);
    }
    buf_add_text(&path, quote);

    struct str kept = path.failed ? (struct str){ 0 } : arena_str(look->arena, buf_str(&path));

    buf_release(&path);
    return kept;
}

static struct str last_key(struct str path)
{
    const char *dot = memrchr(path.bytes, '.', path.len);

    return dot ? str_after(path, (size_t)(dot + 1 - path.bytes)) : path;
}

/* A column or a key, with one of its values as an example; and then the keys within that. */
static void offer_path(struct look *look, struct str path, struct value value, unsigned depth)
{
    struct offers *offers = look->offers;
    struct json_walk walk = json_walk(look->arena, value);

    if (!path.bytes)
        return;
    if (look->column.bytes && str_equal(path, look->column))
        offer_value(look, value);
    if (!look->column.bytes &&
        starts_like(look->by_last_key ? last_key(path) : path, offers->prefix))
        offer_data(look, path, look->sample.keyed ? "key" : "column", value_str(value));
    while (value.kind == VALUE_MAP && depth < KEY_DEPTH_MAX && json_next(&walk))
        offer_path(look, path_below(look, path, value_str(walk.key)), walk.value, depth + 1);
}

static void offer_columns(struct look *look)
{
    const struct sample *sample = &look->sample;

    for (size_t column = 0; column < sample->width; column++) {
        struct str name =
            sample->names ? sample->names[column] : column_letters(look->arena, column);
        struct str path = name.bytes ? path_below(look, STR(""), name) : name;
        bool offered = false;

        for (size_t row = 0; row < sample->count; row++) {
            struct value cell = sample_cell(sample, row, column);

            if (!value_is_nil(cell) && (!offered || cell.kind == VALUE_MAP || look->column.bytes))
                offer_path(look, path, cell, 0);
            offered |= !value_is_nil(cell);
        }
        offer_path(look, path, value_nil(), 0);
    }
}

static void offer_calls(struct offers *offers, enum entry_kind first, enum entry_kind last)
{
    struct arena *arena = &offers->typed->run.arena;

    for (struct entry_walk walk = { .kind = first }; entry_next(&walk) && walk.kind <= last;) {
        const struct entry *entry = &walk.entry;
        bool takes_nothing =
            str_ends_with(str_of(entry->synopsis), STR("()")) && !strchr(entry->synopsis, ' ');

        if (str_starts_with(str_of(entry->name), offers->prefix))
            offer(offers, arena_printf(arena, "%s(%s", entry->name, takes_nothing ? ")" : ""),
                  "function", help_summary(entry->help), true);
    }
}

static void offer_scalars(struct offers *offers)
{
    struct run *run = &offers->typed->run;
    struct paths names = { 0 };
    struct name_info info;

    names_all(run, &names);
    for (size_t i = 0; i < names.count; i++) {
        struct str name = str_of(names.items[i]);

        if (str_starts_with(name, offers->prefix) && scalar_find(run, name) &&
            names_describe(run, name.bytes, &info))
            offer(offers, arena_printf(&run->arena, "%s%s", name.bytes, info.is_def ? "(" : ""),
                  info.is_def ? "function" : "name", info.definition, true);
    }
}

/* The column that a value is being compared with, as in `city == ` or `city in ["a", `. */
static struct str compared_column(struct str text)
{
    const char *list = memrchr(text.bytes, '[', text.len);
    size_t start;

    if (list && !memchr(list, ']', (size_t)(text.bytes + text.len - list)))
        text = str_between(text.bytes, list);
    text = str_trim(text);
    if (!str_ends_with(text, STR("==")) && !str_ends_with(text, STR("!=")) &&
        !str_ends_with(text, STR(" in")))
        return STR("");
    text = str_trim((struct str){ text.bytes, text.len - 2 });
    list = str_ends_with(text, STR("`")) ? memrchr(text.bytes, '`', text.len - 1) : NULL;
    if (list)
        return str_between(list, text.bytes + text.len);
    for (start = text.len; start && is_path_byte(text.bytes[start - 1]);)
        start--;
    return str_after(text, start);
}

/* Find what is being typed at the end of an expression's text. Gives how many brackets are open. */
static int find_token(struct look *look, struct str text)
{
    size_t start = 0;
    bool in_string = false;
    int depth = 0;

    for (size_t at = 0, end; at < text.len; at = end) {
        char c = text.bytes[at];
        bool closed = true;

        end = strchr("\"'`", c) ? quoted_end(text, at, &closed) : at + 1;
        depth += (c == '(') - (c == ')');
        in_string = !closed && c != '`';
        look->pointer = text.bytes[start] == '/';
        if (in_string)
            start = at;
        else if (!is_path_byte(c) && c != '`' && !(look->pointer && (c == '/' || c == '-')))
            start = end;
    }
    look->pointer = start < text.len && text.bytes[start] == '/';
    if (in_string)
        look->column = compared_column((struct str){ text.bytes, start });
    look->offers->start = look->offers->end - (text.len - start);
    look->offers->prefix = str_after(text, start + in_string);
    return depth;
}

void offer_in_expression(struct offers *offers, const struct mark *argument)
{
    struct run *run = &offers->typed->run;
    const char *cell = offers->typed->cell.bytes, *parameter = argument->parameter->name;
    size_t start = min_size(run_cell_offset(run, argument->at.start), offers->end);
    struct look look = { offers, &run->arena };
    bool aggregates = !strncmp(parameter, "AGG", 3), computes = !strncmp(parameter, "EXPR", 4);
    int depth;

    look.quoted = cell[start] == '\'';
    start += look.quoted;
    depth = find_token(&look, str_between(cell + start, cell + offers->end));
    if (aggregates && !depth)
        offer_calls(offers, ENTRY_AGGREGATE, ENTRY_AGGREGATE);
    if (offers->count)
        return;
    look_at_input(&look, argument->stage);
    offer_columns(&look);
    look.by_last_key = !offers->count;
    if (look.by_last_key)
        offer_columns(&look);
    sample_release(&look.sample);
    if (offers->prefix.len && !look.column.bytes)
        offer_scalars(offers);
    if (offers->prefix.len && !look.column.bytes && !strchr("`@", cell[offers->start]) &&
        (computes || aggregates || !offers->count))
        offer_calls(offers, ENTRY_FUNCTION,
                    strcmp(argument->stage->op->name, "set") ? ENTRY_FUNCTION : ENTRY_WINDOW);
}

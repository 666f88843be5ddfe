/*
 * For completion, the cell is cut at the cursor and a letter is added, so that there is always a
 * word there. The parser's token marks then tell what that word is taken for.
 */
#include "session/commands.h"
#include "session/editor/offers.h"
#include "session/help/entries.h"
#include "session/names/names.h"
#include "view/text.h"

enum { MATCHES_MAX = 2000 };

void offer(struct offers *offers, struct str text, const char *kind, struct str help, bool open)
{
    struct weir *weir = offers->typed->run.weir;
    struct weir_match *items;
    struct buf shown = { 0 };

    if (offers->count == MATCHES_MAX || !text.bytes || !text_is_printable(text))
        return;
    for (size_t i = 0; i < offers->count; i++)
        if (str_is(text, offers->items[i].text))
            return;
    text = arena_str(&weir->answers, text);
    items = arena_grow(&weir->answers, offers->items, offers->count, sizeof *items);
    if (!text.bytes || !items)
        return;
    text_show(&shown, help, 200);
    items[offers->count++] =
        (struct weir_match){ text.bytes, kind, answer_with(weir, &shown), open };
    offers->items = items;
}

static void offer_word(struct offers *offers, struct str word, const char *kind, const char *help)
{
    if (str_starts_with(word, offers->prefix))
        offer(offers, word, kind, help_summary(help), false);
}

static void offer_list(struct offers *offers, const char *list, const char *kind, const char *help)
{
    while (list && *list) {
        struct str word = str_between(list, strchrnul(list, ' '));

        offer_word(offers, word, kind, help);
        list += word.len + (list[word.len] == ' ');
    }
}

static void offer_entries(struct offers *offers, enum entry_kind kind, const char *what)
{
    struct entry_walk walk = { .kind = kind };
    size_t before = offers->count;

    while (entry_next(&walk) && walk.kind == kind)
        offer_word(offers, str_of(walk.entry.name), what, walk.entry.help);
    if (offers->count > before)
        return;
    /* Aliases are not offered, as they would crowd out names. */
    for (walk = (struct entry_walk){ .kind = kind }; entry_next(&walk) && walk.kind == kind;)
        offer_list(offers, walk.entry.op ? walk.entry.op->aliases : NULL, what, walk.entry.help);
}

static void offer_names(struct offers *offers)
{
    struct run *run = &offers->typed->run;
    struct paths names = { 0 };
    struct name_info info;

    if (names_all(run, &names))
        for (size_t i = 0; i < names.count; i++)
            if (str_starts_with(str_of(names.items[i]), offers->prefix) &&
                names_describe(run, names.items[i], &info))
                offer(offers, str_of(names.items[i]), "name", info.definition, false);
}

static void offer_file(struct offers *offers, struct str folder, const char *path)
{
    struct arena *arena = &offers->typed->run.arena;
    size_t home = str_starts_with(folder, STR("~/")) ? 2 : 0;
    struct buf text = { 0 }, size = { 0 };
    struct stat info = { 0 };
    bool is_folder = !stat(path, &info) && S_ISDIR(info.st_mode);
    struct str word = arena_printf(arena, "%.*s%s%s", STR_ARG(folder), strrchr(path, '/') + 1,
                                   is_folder ? "/" : "");

    if (!word.bytes)
        return;
    buf_add(&text, word.bytes, home);
    word_quote(&text, str_after(word, home));
    if (!is_folder)
        text_size(&size, (uint64_t)info.st_size);
    offer(offers, buf_str(&text), is_folder ? "folder" : "file", buf_str(&size), is_folder);
    buf_release(&text);
    buf_release(&size);
}

static void offer_files(struct offers *offers)
{
    struct run *run = &offers->typed->run;
    struct str prefix = offers->prefix;
    const char *slash = memrchr(prefix.bytes, '/', prefix.len);
    struct str folder = str_between(prefix.bytes, slash ? slash + 1 : prefix.bytes);
    struct str start = str_after(prefix, folder.len);
    const char *path = folder.len ? arena_str(&run->arena, folder).bytes : ".";
    struct paths entries = { 0 };
    struct error ignored;

    if (!path)
        return;
    path = path_expand_home(&run->arena, path);
    if (!path || !paths_list(&entries, &run->arena, NULL, path, &ignored))
        return;
    for (size_t i = 0; i < entries.count; i++) {
        const char *name = strrchr(entries.items[i], '/') + 1;

        if (str_starts_with(str_of(name), start) && (start.len || *name != '.'))
            offer_file(offers, folder, entries.items[i]);
    }
}

static void offer_options(struct offers *offers, const struct op *op)
{
    for (size_t i = 0; i < VERB_OPTIONS_MAX && op->options[i].name; i++)
        offer_word(offers, str_of(op->options[i].name), "option", op->options[i].help);
}

static void offer_topics(struct offers *offers)
{
    const char *topic, *about;

    for (size_t nth = 0; (topic = help_topic(nth, &about)); nth++)
        offer_word(offers, str_of(topic), "topic", about);
    for (enum entry_kind kind = 0; offers->prefix.len && kind <= ENTRY_WINDOW; kind++)
        offer_entries(offers, kind, "topic");
}

static void offer_for_command(struct offers *offers, const struct dot_command *command)
{
    if (command->run == command_help)
        offer_topics(offers);
    else if (command->argument == COMMAND_NAMES)
        offer_names(offers);
    else if (command->argument == COMMAND_PATH)
        offer_files(offers);
}

static void offer_for_argument(struct offers *offers, const struct mark *mark)
{
    enum argument_kind kind = mark->parameter->kind;

    offer_list(offers, mark->parameter->choices, "choice", NULL);
    if (kind == ARGUMENT_EXPRS)
        offer_in_expression(offers, mark);
    if (kind == ARGUMENT_STREAM)
        offer_names(offers);
    if (kind == ARGUMENT_PATH || kind == ARGUMENT_PATHS || kind == ARGUMENT_STREAM ||
        kind == ARGUMENT_PROGRAM)
        offer_files(offers);
}

/* Find the word that ends at the cursor. A bracket or ni's \> ends the one before it. */
static void find_word(struct offers *offers)
{
    struct typed *typed = offers->typed;
    const char *cell = typed->cell.bytes;
    char *text = ARENA_ZEROS(&typed->run.arena, char, offers->end + 1), quote = 0;
    size_t len = 0;

    offers->start = typed->statement.kind == STATEMENT_COMMAND ? typed->statement.at.start
                                                               : typed->statement.start;
    offers->start = min_size(offers->start, offers->end);
    for (size_t at = offers->start; text && at < offers->end; at++) {
        char c = cell[at];

        if (!quote && (is_space(c) || c == '[' || c == '>')) {
            offers->start = at + 1;
            len = 0;
        } else if (quote ? c == quote : c == '\'' || c == '"') {
            quote = (char)(quote ? 0 : c);
        } else if (c == '\\' && !quote && cell[at + 1] != '>') {
            text[len++] = cell[++at];
        } else {
            text[len++] = c;
        }
    }
    offers->prefix = (struct str){ text ? text : "", len };
}

/* The verb that the word at the cursor follows, if any. */
static const struct op *last_verb(const struct offers *offers)
{
    const struct token_marks *token_marks = &offers->typed->token_marks;

    for (size_t i = token_marks->count; i--;) {
        const struct mark *mark = &token_marks->marks[i];

        if (mark->stage && mark->stage->op->verb)
            return mark->stage->op;
    }
    return NULL;
}

static void gather(struct offers *offers)
{
    struct typed *typed = offers->typed;
    const struct statement *statement = &typed->statement;
    const struct mark *last =
        typed->token_marks.count ? &typed->token_marks.marks[typed->token_marks.count - 1] : NULL;
    const struct dot_command *command = command_find(statement->name);
    const struct op *verb = last_verb(offers);
    size_t word;
    bool first, in_argument;

    find_word(offers);
    word = typed_source_offset(typed, offers->start);
    first = !typed->spell || !typed->spell->first || typed->spell->first->at.start >= word;
    if (last && last->kind == MARK_STAGE && last->stage->op == typed->run.host.ops->paths)
        last -= last[-1].kind == MARK_ARGUMENT; /* a STREAM may also be a name */
    in_argument = last && last->kind == MARK_ARGUMENT &&
                  (last->at.start >= word || last->parameter->kind == ARGUMENT_EXPRS);

    if (statement->kind == STATEMENT_COMMAND && offers->start == statement->at.start) {
        offer_entries(offers, ENTRY_COMMAND, "command");
    } else if (command && command->argument != COMMAND_SPELL) {
        offer_for_command(offers, command);
    } else if (verb && str_starts_with(offers->prefix, in_argument ? STR("--") : STR("-"))) {
        offer_options(offers, verb);
    } else if (in_argument) {
        offer_for_argument(offers, last);
    } else {
        if (!offers->start || typed->cell.bytes[offers->start - 1] != '>') {
            offer_names(offers);
            offer_entries(offers, ENTRY_VERB, "verb");
        }
        /* After a source a file is seldom meant, so files must not crowd out a verb. */
        if (first || !offers->count)
            offer_files(offers);
    }
}

struct weir_matches weir_complete(struct weir *weir, const char *cell, size_t cursor)
{
    struct typed typed;
    struct offers offers = { &typed, cursor, cursor };
    const char *cut;

    arena_reset(&weir->answers);
    cut = arena_printf(&weir->answers, "%.*sq", (int)cursor, cell).bytes;
    if (!cut)
        return (struct weir_matches){ cursor, cursor };
    if (typed_open_at(&typed, weir, cut, cursor) && typed.statement.kind != STATEMENT_NONE)
        gather(&offers);
    typed_close(&typed);
    return (struct weir_matches){ offers.start, offers.end, offers.items, offers.count };
}

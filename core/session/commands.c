#include "session/commands.h"

#include "session/names/materialize.h"
#include "session/names/names.h"
#include "view/text.h"

/* A definition of several lines, on one. */
static struct str on_one_line(struct str text)
{
    char *bytes = (char *)text.bytes;

    for (size_t i = 0; i < text.len; i++)
        bytes[i] = (char)(is_space(bytes[i]) ? ' ' : bytes[i]);
    return text;
}

static bool list_name(struct listing *listing, const char *name)
{
    struct name_info info;

    if (!names_describe(listing->run, name, &info))
        return false;
    listing_add(listing, str_of(name));
    if (!info.is_def) {
        listing_add_count(listing, info.rows);
        listing_add_printed(listing, text_size, info.bytes);
        listing_add_printed(listing, text_duration, max_size(info.age, 1000000000));
    }
    for (size_t i = 0; info.is_def && i < 3; i++)
        listing_add(listing, STR(""));
    listing_add(listing, str_of(info.state));
    listing_add(listing, on_one_line(info.definition));
    listing_add(listing, info.why);
    listing_add(listing, str_of(info.refresh));
    return true;
}

static bool command_streams(struct run *run, UNUSED const struct word *word)
{
    struct listing listing = { run, "name rows size age state definition why refresh" };
    struct paths names = { 0 };
    bool ok = names_all(run, &names);

    run->passive = true; /* to look at a name is not to use it */
    for (size_t i = 0; ok && i < names.count; i++)
        ok = list_name(&listing, names.items[i]);
    return ok && listing_show(&listing);
}

static bool command_drop(struct run *run, const struct word *name)
{
    return names_require(run, name) && names_drop(run, name->text.bytes);
}

static struct name *require_rows(struct run *run, const struct word *word)
{
    struct name *name = names_require(run, word);

    if (!name_is_def(name))
        return name;
    (void)error_spell(run->error, word->at, "%s is a def, which has no rows of its own",
                      name->text);
    return NULL;
}

static bool command_pin(struct run *run, const struct word *word)
{
    const struct name *name = require_rows(run, word);

    return name && names_pin(run, name, true);
}

static bool command_unpin(struct run *run, const struct word *word)
{
    const struct name *name = require_rows(run, word);

    if (!name)
        return false;
    for (size_t i = 0; i < name->entry->count; i++) {
        if (sources_follow(run, name->entry->steps[i].sources, name->text)) {
            (void)error_spell(run->error, word->at, "a cycle: %s would be made from itself",
                              name->text);
            return error_hint(run->error, "pin a name that it is made from");
        }
    }
    return names_pin(run, name, false);
}

static bool command_refresh(struct run *run, const struct word *word)
{
    struct name *name = require_rows(run, word);

    return name && materialize_refresh(run, name);
}

static bool command_undo(struct run *run, const struct word *word)
{
    const struct name *name = names_require(run, word);

    if (!name)
        return false;

    const struct catalog_entry *undo = name->entry->undo;

    if (!undo)
        return error_failed(run->error, "%s has no earlier value", name->text);

    struct catalog_entry *earlier = entry_copy(undo, undo->count);

    if (!earlier)
        return error_memory(run->error);
    earlier->id = 0;
    if (earlier->count)
        entry_last(earlier)->pinned = true;
    return names_put(run, name->text, earlier, NEW_UNDO);
}

/* The prompt takes this command itself. */
static bool command_view(struct run *run, UNUSED const struct spell *spell)
{
    (void)error_failed(run->error, ".view needs the prompt, on a terminal with a full screen");
    return error_hint(run->error, "start weir with no spell, and make .view a cell of its own");
}

const struct dot_command dot_commands[] = {
    { ".help", ".help [TOPIC]",
      "Show help on a topic, a verb, a function or an operator. For any other words, including "
      "terms from other tools, search the help.",
      COMMAND_PHRASE, command_help },
    { ".more", ".more", "Show the next screen of the last result.", COMMAND_NOTHING, command_more },
    { ".view", ".view [SPELL]",
      "Browse all the rows and columns in a full-screen viewer, at the prompt. With no spell, it "
      "shows the last result. Press ? for the keys.",
      COMMAND_SPELL, .run_spell = command_view },
    { ".streams", ".streams",
      "List the names: rows, size, age, state and definition. A name is fresh, stale, pinned, a "
      "snapshot, or redefined by another process. Its refresh is incremental or full.",
      COMMAND_NOTHING, command_streams },
    { ".stages", ".stages [SPELL]",
      "Show the first rows, the row count and the time after each stage. With no spell, it uses "
      "the last one. It stops before a stage that writes.",
      COMMAND_SPELL, .run_spell = command_stages },
    { ".explain", ".explain [SPELL]", "Show the plan after rewrites, without running it.",
      COMMAND_SPELL, .run_spell = run_explain },
    { ".drop", ".drop NAME…", "Delete a name, a let or a def, and free its rows.", COMMAND_NAMES,
      command_drop },
    { ".pin", ".pin NAME…", "Keep a name's rows, even if its sources change.", COMMAND_NAMES,
      command_pin },
    { ".unpin", ".unpin NAME…", "Recompute a name again when its sources change.", COMMAND_NAMES,
      command_unpin },
    { ".refresh", ".refresh NAME…",
      "Run a name's definition again, including its commands and writes. This updates a snapshot.",
      COMMAND_NAMES, command_refresh },
    { ".undo", ".undo NAME…",
      "Restore and pin the rows from before a name's last change. A second .undo reverses this.",
      COMMAND_NAMES, command_undo },
    { ".export", ".export FILE",
      "Write the definitions, in dependency order, as a .weir script or an .ipynb notebook.",
      COMMAND_PATH, command_export },
    { ".cluster", ".cluster [URL | off]",
      "Run later spells on the Spark cluster at URL, or with `off` on this machine. With no "
      "argument, it prints the current setting. Previews always run locally.",
      COMMAND_WORD, command_cluster },
    { ".space", ".space", "Show the disk space that each session uses.", COMMAND_NOTHING,
      command_space },
    { ".free", ".free [gone]",
      "Free the stage cache and the rows kept for .undo. With `gone`, instead remove the sessions "
      "whose folders were deleted.",
      COMMAND_WORD, command_free },
    { 0 },
};

const struct dot_command *command_find(struct str name)
{
    for (const struct dot_command *command = dot_commands; command->name; command++)
        if (str_is(name, command->name))
            return command;
    return NULL;
}

static bool unknown_command(const struct statement *statement, struct error *err)
{
    struct suggestion nearest = suggestion_for(statement->name);

    for (const struct dot_command *command = dot_commands; command->name; command++)
        suggestion_consider(&nearest, str_of(command->name));
    (void)error_spell(err, statement->at, "no such command: %.*s", STR_ARG(statement->name));
    error_set_hint(err, ".help lists the commands");
    return suggestion_offer(&nearest, err);
}

static bool eval_on_spell(struct run *run, const struct dot_command *command, struct str cell,
                          const struct statement *statement)
{
    /* Of a definition it takes the spell, and defines nothing. */
    struct statement inner = statement_split(run, cell, statement->start);
    bool defines = inner.kind == STATEMENT_NAME &&
                   !memchr(cell.bytes + statement->start, '\n', inner.start - statement->start);
    const struct spell *spell =
        statement_parse(run, cell, defines ? inner.start : statement->start);
    const char *last = run->weir->last.spell;

    if (!spell || spell->first)
        return spell && command->run_spell(run, spell);
    if (!last) {
        (void)error_spell(run->error, statement->at, "there is no last spell");
        return error_hint(run->error, "write %s", command->synopsis);
    }

    struct str source = arena_str(&run->arena, str_of(last));

    if (!source.bytes)
        return error_memory(run->error);
    run->resumed = run->parser.next;
    run->prefix = source.len;
    run->repeats = true;
    spell = run_parse(run, source, 0);
    return spell && command->run_spell(run, spell);
}

static bool join_words(struct run *run, struct word *word, const struct word *next)
{
    word->text = arena_printf(&run->arena, "%s %s", word->text.bytes, next->text.bytes);
    word->at.end = next->at.end;
    return word->text.bytes || error_memory(run->error);
}

static bool eval_on_words(struct run *run, const struct dot_command *command, struct str cell,
                          const struct statement *statement)
{
    struct parser *parser = &run->parser;
    enum command_argument argument = command->argument;
    size_t most = argument == COMMAND_NAMES || argument == COMMAND_PHRASE
                      ? SIZE_MAX
                      : argument != COMMAND_NOTHING;
    struct word *words = NULL;
    size_t count = 0;

    parser->source = cell;
    parser->next = parser->reached = statement->start;
    for (; parser_advance(parser) && parser->word.text.bytes; words[count++] = parser->word) {
        if (count == most) {
            (void)error_spell(run->error, parser->word.at, "%s takes no more arguments",
                              command->name);
            return error_hint(run->error, "write %s", command->synopsis);
        }
        if (!(words = arena_grow(&run->arena, words, count, sizeof *words)))
            return error_memory(run->error);
    }
    if (run->error->kind)
        return false;
    if (!count && (argument == COMMAND_NAMES || argument == COMMAND_PATH)) {
        (void)error_spell(run->error, statement->at, "%s needs %s", command->name,
                          argument == COMMAND_PATH ? "a file" : "a name");
        return error_hint(run->error, "write %s", command->synopsis);
    }
    for (size_t i = 0; argument == COMMAND_NAMES && i < count; i++)
        if (!names_require(run, &words[i]))
            return false;
    for (; argument == COMMAND_PHRASE && count > 1; count--)
        if (!join_words(run, &words[count - 2], &words[count - 1]))
            return false;
    for (size_t i = 0; i < count; i++)
        if (!command->run(run, &words[i]))
            return false;
    return count || command->run(run, &(struct word){ .at = statement->at });
}

bool command_eval(struct run *run, struct str cell, const struct statement *statement)
{
    const struct dot_command *command = command_find(statement->name);

    if (!command)
        return unknown_command(statement, run->error);
    return (command->argument == COMMAND_SPELL ? eval_on_spell : eval_on_words)(run, command, cell,
                                                                                statement);
}

/* `.help`: a first screen, some short guides, and the entries. */
#include "expr/foreign.h"
#include "session/commands.h"
#include "session/help/entries.h"
#include "view/text.h"

enum { INDENT = 2, PROSE_COLUMNS = 100, SYNOPSIS_CELLS = 24, PROSE_CELLS_LEAST = 30 };

/* In a guide, @ stands for the folder of example files. */
static const char first_screen[] =
    "A spell is a pipeline of stages. Rows flow through it from left to right.\n"
    "Try these in order. Tab completes, and the prompt previews rows as you type.\n\n"
    "  weir> sales = open @/sales.csv\n"
    "  weir> sales | describe\n"
    "  weir> sales | where price > 5 | select city, item, price\n"
    "  weir> sales | group city orders = count(), total = sum(qty * price)\n"
    "  weir> | sort total:desc | take 3\n\n"
    "Then open a file of your own: CSV, TSV, JSON, a log, compressed or not.\n\n";

static const struct topic {
    const char *name, *about;
    enum entry_kind first, last; /* it lists the entries of these kinds, unless first > last */
    const char *text;
} topics[] = {
    { "verbs", "stages such as where, group and join", ENTRY_VERB, ENTRY_VERB,
      "  weir> open @/sales.csv | freq item\n" },
    { "expressions", "the syntax of where, set and select", ENTRY_SIGN, ENTRY_SIGN,
      "Refer to a column by its name, as `a name` in backticks, or as $1. Put text in\n"
      "\"double quotes\". An empty cell is nil, and arithmetic on nil returns nil.\n\n"
      "  weir> sales = open @/sales.csv\n"
      "  weir> sales | where city in [\"Oslo\", \"Lima\"] and qty >= 8\n"
      "  weir> sales | set total = round(qty * price), big = total > 50\n" },
    { "columns", "many at once: temp_*, a..f, each", 1, 0,
      "In any list of columns, a set selects several: *, temp_*, first..last,\n"
      "cols(\"REGEX\"), or user.* for the keys of a map. each(SET, EXPR) repeats EXPR\n"
      "for each column, with `it` as the column.\n\n"
      "  weir> sales = open @/sales.csv\n"
      "  weir> sales | select city, qty..price\n"
      "  weir> sales | group city each(qty..price, max(it))\n"
      "  weir> sales | rename each(*, upper(it))\n" },
    { "let", "your own constants and functions", 1, 0,
      "let stores one value: an expression, or a spell that outputs one cell. def with\n"
      "parameters defines a function or reusable stages. When either changes, names\n"
      "that use it are recomputed. weir --let NAME=VALUE sets a value for one run.\n\n"
      "  weir> let usual = open @/sales.csv | reduce median(price)\n"
      "  weir> def percent(part, whole) = round(100 * part / whole)\n"
      "  weir> def top(n) = sort price:desc | take n\n"
      "  weir> open @/sales.csv | top(3) | select item, percent(price, usual)\n" },
    { "functions", "for text, numbers, lists and time", ENTRY_FUNCTION, ENTRY_FUNCTION,
      "  weir> open @/sales.csv | select upper(city), month(date)\n" },
    { "aggregates", "for group, reduce, pivot and set", ENTRY_AGGREGATE, ENTRY_WINDOW,
      "  weir> open @/sales.csv | group item median(price), sum(qty)\n" },
    { "files", "CSV, JSON and logs, in and out", 1, 0,
      "open detects the format from the extension or the content. Without open, a file\n"
      "is read as lines. Refer to nested values as user.name or tags[0].\n\n"
      "  weir> open @/events.jsonl | where level == \"error\"\n"
      "  weir> | select time, user.name, ms\n"
      "  weir> | to csv\n"
      "  weir> open @/access.log --format clf | freq status\n\n"
      "save FILE writes by extension: .csv, .jsonl, .parquet, with .gz or .zst.\n"
      "See also: .help open, .help save\n" },
    { "names", "stored results, and the dot commands", ENTRY_COMMAND, ENTRY_COMMAND,
      "NAME = SPELL stores the rows, for the prompt, notebooks and the command line in\n"
      "this folder. They are recomputed when a source changes. A line that starts with\n"
      "| continues the last result, and def names a sequence of stages.\n\n"
      "  weir> tea = open @/sales.csv | where item == \"tea\"\n"
      "  weir> def dearest = sort price:desc | take 3\n"
      "  weir> tea | dearest\n"
      "  weir> .streams\n" },
    { "operators", "ni's terse stages, as in gcO", ENTRY_OPERATOR, ENTRY_OPERATOR,
      "Columns are A, B, C… This splits at spaces, keeps the seventh field, sorts,\n"
      "counts, sorts by count and keeps three rows:\n"
      "\n"
      "  weir> @/access.log FS fG gcO r3\n" },
    { "keys", "at the prompt", 1, 0,
      "  Tab         complete a verb, an option, a name, a file, a column or a value\n"
      "  ← →         walk through the stages: the rows shown are those at the cursor\n"
      "  Ctrl-O      let the preview run the code, commands and URLs now on the line\n"
      "  F1          explain the word at the cursor\n"
      "  F2          turn previews off or on; also .preview off, .preview on\n"
      "  F3          browse the line's rows, or the last result, on a full screen; also .view\n"
      "  PgDn        the next screen of the last result; also .more\n"
      "  Alt-Enter   insert a line; so does Enter after |, or inside brackets or quotes\n"
      "  ↑ ↓ Ctrl-R  go through the history, or search it\n"
      "  Ctrl-C      interrupt, or clear the line\n"
      "  Ctrl-D      exit; also .quit\n\n"
      "Other keys are those of emacs, or of vi with `bind -v` in ~/.editrc.\n" },
};

static const struct topic notebook_keys = {
    "keys", "in a notebook", 1, 0,
    "  Shift-Enter  run the cell\n"
    "  Tab          complete a verb, an option, a name, a file, a column or a value\n"
    "  Shift-Tab    explain the word at the cursor; so does a cell such as freq?\n"
    "  Esc, I, I    interrupt\n\n"
    "In JupyterLab, the rows at the cursor's stage appear under the cell as you type. A result\n"
    "scrolls, and a click on a column's name sorts it. Elsewhere, .more shows the next rows.\n"
};

static const struct topic *topic_for(const struct run *run, size_t nth)
{
    bool in_notebook = run->output->medium == WEIR_NOTEBOOK;

    return in_notebook && !strcmp(topics[nth].name, notebook_keys.name) ? &notebook_keys
                                                                        : &topics[nth];
}

const char *help_topic(size_t nth, const char **about)
{
    if (nth >= COUNT_OF(topics))
        return NULL;
    *about = topics[nth].about;
    return topics[nth].name;
}

/* The line already holds `used` cells. */
static void add_wrapped(struct buf *out, struct str text, size_t used, size_t indent,
                        size_t columns)
{
    for (bool first = true; text.len; first = false) {
        const char *space = memchr(text.bytes, ' ', text.len);
        struct str word = space ? str_between(text.bytes, space) : text;

        if (!first && used + 1 + text_show(NULL, word, SIZE_MAX) > columns) {
            buf_add_byte(out, '\n');
            buf_repeat(out, ' ', used = indent);
        } else if (!first) {
            buf_add_byte(out, ' ');
            used++;
        }
        used += text_show(out, word, SIZE_MAX);
        text = str_after(text, word.len + !!space);
    }
    buf_add_byte(out, '\n');
}

/* A term, and beside it what it means; or below it, where there is no room. */
static void add_item(struct buf *out, struct str term, struct str meaning, size_t cells,
                     size_t columns)
{
    size_t start = cells + INDENT + PROSE_CELLS_LEAST <= columns ? cells + INDENT : 3 * INDENT;
    size_t used = INDENT;

    buf_repeat(out, ' ', INDENT);
    used += text_show(out, term, SIZE_MAX);
    if (used + 2 > start) {
        buf_add_byte(out, '\n');
        used = 0;
    }
    buf_repeat(out, ' ', start - used);
    add_wrapped(out, meaning, start, start, columns);
}

static void add_heading(struct buf *out, const char *heading, bool colour)
{
    text_set_style(out, colour, TEXT_BOLD);
    buf_add_text(out, heading);
    text_set_style(out, colour, TEXT_PLAIN);
    buf_add_byte(out, '\n');
}

void help_option(struct buf *out, const struct parameter *option)
{
    static const char *const values[ARGUMENT_PROGRAM + 1] = {
        [ARGUMENT_NONE] = "",          [ARGUMENT_WORD] = " WORD",       [ARGUMENT_COUNT] = " N",
        [ARGUMENT_EXPRS] = " EXPRS",   [ARGUMENT_PATH] = " PATH",       [ARGUMENT_PATHS] = " PATH…",
        [ARGUMENT_STREAM] = " STREAM", [ARGUMENT_PROGRAM] = " PROGRAM",
    };

    buf_printf(out, "%s%s", option->name, values[option->kind]);
}

static void add_options(struct buf *out, const struct parameter *options, size_t columns)
{
    for (size_t i = 0; i < VERB_OPTIONS_MAX && options[i].name; i++) {
        struct buf term = { 0 };

        buf_add_text(out, i ? "" : "\n");
        help_option(&term, &options[i]);
        add_item(out, buf_str(&term), str_of(options[i].help ? options[i].help : ""), 18, columns);
        buf_release(&term);
    }
}

static void add_example(struct buf *out, const struct example *example, bool colour)
{
    struct str rest = str_of(example->output ? example->output : "");

    buf_add_text(out, "  weir> ");
    text_show_lines(out, str_of(example->spell));
    buf_add_byte(out, '\n');
    while (rest.len) {
        struct str line = str_between(rest.bytes, strchrnul(rest.bytes, '\n'));

        buf_repeat(out, ' ', INDENT);
        text_set_style(out, colour, TEXT_DIM);
        text_show_lines(out, line);
        text_set_style(out, colour, TEXT_PLAIN);
        buf_add_byte(out, '\n');
        rest = str_after(rest, min_size(rest.len, line.len + 1));
    }
}

void help_entry(struct buf *out, const struct entry *entry, size_t columns, bool colour)
{
    columns = columns ? min_size(columns, PROSE_COLUMNS) : PROSE_COLUMNS;
    add_heading(out, entry->synopsis, colour);
    buf_repeat(out, ' ', INDENT);
    add_wrapped(out, str_of(entry->help), INDENT, INDENT, columns);
    if (entry->op && entry->op->aliases)
        buf_printf(out, "  Also: %s\n", entry->op->aliases);
    if (entry->op)
        add_options(out, entry->op->options, columns);
    for (size_t i = 0; i < OP_EXAMPLES_MAX && entry->examples[i].spell; i++) {
        buf_add_text(out, i ? "" : "\n");
        add_example(out, &entry->examples[i], colour);
    }
}

static void add_guide(const struct run *run, const char *text, struct buf *out)
{
    for (const char *mark; (mark = strchr(text, '@')); text = mark + 1) {
        buf_add_str(out, str_between(text, mark));
        word_quote(out, str_of(run->context.share ? run->context.share : "share"));
        buf_add_text(out, "/examples");
    }
    buf_add_text(out, text);
}

static void add_topic(const struct run *run, const struct topic *topic, struct weir_screen screen,
                      struct buf *out)
{
    const char *family = "";

    for (struct entry_walk walk = { .kind = topic->first };
         entry_next(&walk) && walk.kind <= topic->last;) {
        const struct entry *entry = &walk.entry;

        if (strcmp(family, entry->family))
            add_heading(out, family = entry->family, screen.colour);
        add_item(out, str_of(entry->synopsis), help_summary(entry->help), SYNOPSIS_CELLS,
                 screen.columns);
    }
    buf_add_text(out, *family ? "\n.help NAME describes one.\n\n" : "");
    add_guide(run, topic->text, out);
}

static void add_first_screen(const struct run *run, struct weir_screen screen, struct buf *out)
{
    add_guide(run, first_screen, out);
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        char term[32];

        stpcpy(stpcpy(term, ".help "), topics[i].name);
        add_item(out, str_of(term), str_of(topic_for(run, i)->about), 20, screen.columns);
    }
    add_item(out, STR(".help sort"), STR("one verb or function; other words are searched for"), 20,
             screen.columns);
}

static bool has_name(const struct entry *entry, struct str name)
{
    return entry_is_called(entry, name) ||
           (entry->kind == ENTRY_COMMAND && str_is(name, entry->name + 1));
}

/* `join` is a verb and a function, and `r` is many operators. */
static void add_entries(struct str name, struct weir_screen screen, struct buf *out)
{
    struct entry_walk walk = { 0 };

    for (const struct entry *entry; (entry = entry_next(&walk));)
        if (has_name(entry, name)) {
            buf_add_text(out, out->len ? "\n" : "");
            help_entry(out, entry, screen.columns, screen.colour);
        }
    walk = (struct entry_walk){ .kind = ENTRY_OPERATOR };
    for (bool any = false; entry_next(&walk) && walk.kind == ENTRY_OPERATOR;) {
        const struct entry *entry = &walk.entry;

        if (has_name(entry, name) || !str_starts_with(str_of(entry->name), name))
            continue;
        buf_add_text(out, !any && out->len ? "\n" : "");
        add_item(out, str_of(entry->synopsis), help_summary(entry->help), SYNOPSIS_CELLS,
                 screen.columns);
        any = true;
    }
}

/* A word such as gcO is each of its operators. */
static void add_spelled_out(struct run *run, const struct word *word, struct weir_screen screen,
                            struct buf *out)
{
    struct error ignored;
    struct parser parser = { &run->arena, &ignored, run->host.ops, .source = word->text };
    const struct spell *spell = parse_spell(&parser);
    bool is_plain_word = strspn(word->text.bytes, "abcdefghijklmnopqrstuvwxyz_") > 3;

    for (const struct stage *stage = spell && !is_plain_word ? spell->first : NULL; stage;
         stage = stage->next) {
        struct entry entry = entry_of_op(stage->op);

        buf_add_text(out, out->len ? "\n" : "");
        help_entry(out, &entry, screen.columns, screen.colour);
    }
}

/* How weir spells any foreign words, the best match in full, and a line for each other. */
static void add_findings(struct str query, struct weir_screen screen, struct buf *out)
{
    struct findings findings = help_search(query);

    for (struct str word; help_next_word(&query, &word);) {
        const char *hint = foreign_hint(FOREIGN_TOPIC, word);

        hint = hint ? hint : foreign_hint_at(FOREIGN_SIGN, word);
        if (hint)
            add_item(out, word, str_of(hint), word.len + 2, screen.columns);
    }
    for (size_t i = 0; i < findings.count; i++) {
        const struct entry *entry = &findings.items[i].entry;

        buf_add_text(out, out->len && i < 2 ? "\n" : "");
        if (i)
            add_item(out, str_of(entry->synopsis), help_summary(entry->help), SYNOPSIS_CELLS,
                     screen.columns);
        else
            help_entry(out, entry, screen.columns, screen.colour);
    }
}

static bool no_such_topic(const struct word *word, struct error *err)
{
    struct suggestion nearest = suggestion_for(word->text);
    struct entry_walk walk = { 0 };

    for (size_t i = 0; i < COUNT_OF(topics); i++)
        suggestion_consider(&nearest, str_of(topics[i].name));
    while (entry_next(&walk))
        suggestion_consider(&nearest, str_of(walk.entry.name));
    (void)error_spell(err, word->at, "there is no help on %s", word->text.bytes);
    error_set_hint(err, ".help lists the topics");
    return suggestion_offer(&nearest, err);
}

static void add_help(struct run *run, const struct word *word, struct buf *out)
{
    struct weir_screen screen = run->output->screen;
    struct str name = word->text;

    screen.columns = screen.columns ? min_size(screen.columns, PROSE_COLUMNS) : PROSE_COLUMNS;
    if (!name.len) {
        add_first_screen(run, screen, out);
        return;
    }
    if (str_ends_with(name, STR(".md")) &&
        reference_page(out, (struct str){ name.bytes, name.len - 3 }))
        return;
    name = help_subject(name).len ? help_subject(name) : name;
    name = str_is(name, "commands") ? STR("names") : name;
    add_entries(name, screen, out);
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        if (str_is(name, topics[i].name)) {
            buf_add_text(out, out->len ? "\n" : "");
            add_topic(run, topic_for(run, i), screen, out);
        }
    if (!out->len && name.len > 2)
        add_findings(name, screen, out);
    if (!out->len)
        add_spelled_out(run, word, screen, out);
}

bool command_help(struct run *run, const struct word *topic)
{
    struct buf text = { 0 };
    bool ok;

    add_help(run, topic, &text);
    if (text.failed)
        ok = error_memory(run->error);
    else
        ok = text.len ? result_write(run, buf_str(&text)) : no_such_topic(topic, run->error);
    buf_release(&text);
    return ok;
}

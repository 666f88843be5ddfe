/* The reference pages of the manual, in Markdown, made from the entries. */
#include "session/help/entries.h"

static const struct page {
    const char *name, *opening;
    enum entry_kind first, last;
} pages[] = {
    { "verbs",
      "# Verbs\n\n"
      "A verb is a stage that starts with a word. It takes a fixed number of arguments. Its "
      "options may come before, between or directly after them.\n",
      ENTRY_VERB, ENTRY_VERB },
    { "operators",
      "# Terse operators\n\n"
      "These operators come from [ni](ni.md). Several can be written as one word, as in `gcO`, and "
      "they mix freely with [verbs](verbs.md).\n",
      ENTRY_OPERATOR, ENTRY_OPERATOR },
    { "functions",
      "# Functions\n\n"
      "Use these in the expressions of [verbs](verbs.md) such as `where`, `set` and `group`.\n",
      ENTRY_FUNCTION, ENTRY_SIGN },
};

static void add_prose(struct buf *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("\\*<[|$", *text) || (*text == '_' && !is_letter(text[1])))
            buf_add_byte(out, '\\');
        buf_add_byte(out, *text);
    }
}

static void add_options(struct buf *out, const struct parameter *options)
{
    for (size_t i = 0; i < VERB_OPTIONS_MAX && options[i].name; i++) {
        buf_add_text(out, i ? "| `" : "\n| option | does |\n|---|---|\n| `");
        help_option(out, &options[i]);
        buf_add_text(out, "` | ");
        add_prose(out, options[i].help ? options[i].help : "");
        buf_add_text(out, " |\n");
    }
}

static void add_entry(struct buf *out, const struct entry *entry)
{
    const struct example *examples = entry->examples;

    buf_printf(out, strchr(entry->synopsis, '`') ? "\n### `` %s ``\n\n" : "\n### `%s`\n\n",
               entry->synopsis);
    add_prose(out, entry->help);
    if (entry->op && entry->op->aliases)
        buf_printf(out, " Also: `%s`.", entry->op->aliases);
    buf_add_byte(out, '\n');
    if (entry->op)
        add_options(out, entry->op->options);
    for (size_t i = 0; i < OP_EXAMPLES_MAX && examples[i].spell; i++) {
        const char *output = examples[i].output ? examples[i].output : "";

        buf_printf(out, "%sweir> %s\n%s", i ? "" : "\n```text\n", examples[i].spell, output);
        if (!str_ends_with(buf_str(out), STR("\n")))
            buf_add_byte(out, '\n');
    }
    buf_add_text(out, examples[0].spell ? "```\n" : "");
}

bool reference_page(struct buf *out, struct str name)
{
    const struct page *page = pages;
    const char *family = "";

    while (!str_is(name, page->name))
        if (++page == pages + COUNT_OF(pages))
            return false;
    buf_printf(out, "%s\n<!-- Made by: weir -c '.help %s.md' -->\n", page->opening, page->name);
    for (struct entry_walk walk = { .kind = page->first };
         entry_next(&walk) && walk.kind <= page->last;) {
        if (strcmp(family, walk.entry.family))
            buf_printf(out, "\n## %s\n", family = walk.entry.family);
        add_entry(out, &walk.entry);
    }
    return true;
}

#include "session/hints.h"

#include "expr/foreign.h"
#include "session/commands.h"
#include "session/help/entries.h"
#include "session/names/names.h"
#include "session/names/scalars.h"

static bool message_starts(const struct error *err, const char *opening)
{
    return str_starts_with(str_of(err->message), str_of(opening));
}

static bool is_unknown_value(const struct error *err)
{
    return message_starts(err, "no column is named") ||
           message_starts(err, "no record has the key") ||
           str_ends_with(str_of(err->message), STR("is not a let"));
}

/* Offer the nearest function that the user has defined, or the nearest let. */
static void hint_at_scalar(struct run *run, struct str word, bool called)
{
    struct suggestion nearest = suggestion_for(word);
    struct error *err = run->error, ignored;
    struct paths names = { 0 };
    bool holds_rows = false;

    run->error = &ignored;
    names_all(run, &names);
    for (size_t i = 0; i < names.count; i++) {
        struct str text = str_of(names.items[i]);
        const struct name *scalar = scalar_find(run, text);

        if (scalar && name_is_def(scalar) == called && !str_equal(text, word))
            suggestion_consider(&nearest, text);
        if (!scalar && !called && str_equal(text, word))
            holds_rows = !name_is_def(names_find(run, text.bytes));
    }
    run->error = err;
    if (holds_rows)
        error_set_hint(err, "%.*s holds rows; for a value, write let %.*s = …", STR_ARG(word),
                       STR_ARG(word));
    else
        suggestion_offer(&nearest, err);
}

/* `None` is another tool's value, and `date.year` its way to call a function. */
static void hint_at_foreign_value(struct error *err, struct str word)
{
    const char *hint = foreign_hint_at(FOREIGN_VALUE, word);
    const char *dot = memrchr(word.bytes, '.', word.len);
    struct entry entry;

    if (hint)
        error_set_hint(err, "%s", hint);
    else if (dot && entry_find_call(str_between(dot + 1, word.bytes + word.len), &entry))
        error_set_hint(err, "for the function, write %s(%.*s)", entry.name,
                       STR_ARG(identifier_at(word, 0)));
}

static struct str after_word(struct str text)
{
    return str_trim(str_after(text, identifier_at(text, 0).len));
}

/* `lte x = 3` and `var x = 3` have the shape of a definition. */
static void hint_at_keyword(struct run *run, struct str statement)
{
    struct str keyword = identifier_at(statement, 0), rest = after_word(statement);
    struct str name = identifier_at(rest, 0);
    struct suggestion nearest = suggestion_for(keyword);

    if (!keyword.len || !name.len || !str_starts_with(after_word(rest), STR("= ")))
        return;
    suggestion_consider(&nearest, STR("let"));
    suggestion_consider(&nearest, STR("def"));
    if (str_in_list(keyword, "var val const"))
        error_set_hint(run->error, "write let %.*s = VALUE", STR_ARG(name));
    else if (!op_find_verb(run->host.ops, keyword))
        suggestion_offer(&nearest, run->error);
}

void hint_at_failure(struct run *run, struct str cell, const struct statement *statement)
{
    struct error *err = run->error;
    struct str word = str_between(cell.bytes + err->at.start, cell.bytes + err->at.end);
    bool called = message_starts(err, "there is no function");

    if ((called || is_unknown_value(err)) && !strstr(err->hint, "did you mean")) {
        if (!called)
            hint_at_foreign_value(err, word);
        hint_at_scalar(run, word, called);
    }
    if (statement->kind == STATEMENT_SPELL)
        hint_at_keyword(run, str_after(cell, statement->start));
    space_hint_at_lost_name(run, word);
}

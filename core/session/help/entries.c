#include "session/help/entries.h"

#include "lang/ops.h"
#include "session/commands.h"

struct entry entry_of_op(const struct op *op)
{
    struct entry entry = {
        op->verb ? ENTRY_VERB : ENTRY_OPERATOR, NULL, op->name, op->synopsis, op->help, .op = op
    };

    memcpy(entry.examples, op->examples, sizeof entry.examples);
    return entry;
}

static bool next_op(struct entry_walk *walk)
{
    for (const struct op *op; (op = op_next(&op_table, &walk->ops));) {
        walk->entry = entry_of_op(op);
        walk->entry.family = op_table.families[walk->ops.family].title;
        if (walk->entry.kind == walk->kind)
            return true;
    }
    return false;
}

static bool next_signature(struct entry_walk *walk, const struct signature *(*nth)(size_t),
                           const char *family)
{
    const struct signature *signature = nth(walk->nth++);

    if (!signature)
        return false;
    walk->entry =
        (struct entry){ walk->kind, family, signature->name, signature->synopsis, signature->help };
    for (size_t i = 0; i < min_size(OP_EXAMPLES_MAX, SIGNATURE_EXAMPLES_MAX); i++)
        walk->entry.examples[i] =
            (struct example){ signature->examples[i].spell, signature->examples[i].output };
    return true;
}

static bool next_command(struct entry_walk *walk)
{
    const struct dot_command *command = &dot_commands[walk->nth++];

    walk->entry = (struct entry){ ENTRY_COMMAND, "Commands", command->name, command->synopsis,
                                  command->help };
    return command->name;
}

static bool next_of_kind(struct entry_walk *walk)
{
    switch (walk->kind) {
    case ENTRY_FUNCTION:
        return next_signature(walk, function_signature, "Functions");
    case ENTRY_AGGREGATE:
        return next_signature(walk, aggregate_signature, "Aggregates");
    case ENTRY_WINDOW:
        return next_signature(walk, window_signature, "Windows");
    case ENTRY_SIGN:
        return next_signature(walk, operator_signature, "Operators");
    case ENTRY_COMMAND:
        return next_command(walk);
    default:
        return next_op(walk);
    }
}

const struct entry *entry_next(struct entry_walk *walk)
{
    while (walk->kind < ENTRY_KINDS && !next_of_kind(walk))
        *walk = (struct entry_walk){ .kind = walk->kind + 1 };
    return walk->kind < ENTRY_KINDS ? &walk->entry : NULL;
}

bool entry_is_called(const struct entry *entry, struct str name)
{
    return str_is(name, entry->name) || (entry->op && str_in_list(name, entry->op->aliases));
}

bool entry_find_call(struct str name, struct entry *entry)
{
    struct entry_walk walk = { .kind = ENTRY_FUNCTION };

    while (entry_next(&walk) && walk.kind <= ENTRY_WINDOW)
        if (str_is(name, walk.entry.name)) {
            *entry = walk.entry;
            return true;
        }
    return false;
}

struct str help_subject(struct str word)
{
    struct str name = str_after(word, str_starts_with(word, STR("?")));
    struct entry entry;

    while (str_ends_with(name, STR("?")))
        name.len--;
    if (name.len < word.len && (op_find_verb(&op_table, name) || entry_find_call(name, &entry)))
        return name;
    return STR("");
}

struct str help_summary(const char *help)
{
    const char *end = help ? strstr(help, ". ") : NULL;
    struct str sentence = end ? str_between(help, end) : str_of(help ? help : "");

    sentence.len -= !end && str_ends_with(sentence, STR("."));
    return sentence;
}

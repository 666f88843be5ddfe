/* What stands at the cursor: in a line as a hint, or in full. */
#include "session/commands.h"
#include "session/editor/roles.h"
#include "session/help/entries.h"
#include "session/names/scalars.h"
#include "view/table.h"
#include "view/text.h"

enum { PART_LABEL_CELLS = 6, PART_CELLS_LEAST = 12 };
enum { INSPECTED_COLUMNS = 78, INSPECTED_ROWS = 5, INSPECTED_NANOSECONDS = 50000000 };

/* The innermost things at an offset in the source. Each may be NULL. */
struct enclosing {
    size_t offset;
    const struct mark *start; /* the word that the stage is in */
    const struct mark *stage;
    const struct mark *part; /* an option or an argument of that stage */
};

static bool is_blank_between(struct str source, size_t start, size_t end)
{
    return end <= start || !str_trim((struct str){ source.bytes + start, end - start }).len;
}

static struct enclosing place_of(const struct typed *typed, size_t cursor)
{
    struct str source = typed->run.parser.source;
    struct enclosing place = { min_size(typed_source_offset(typed, cursor), source.len) };
    const struct mark *start = NULL;

    for (size_t i = 0; i < typed->token_marks.count; i++) {
        const struct mark *mark = &typed->token_marks.marks[i];
        const struct stage *stage = mark->stage;

        if (mark->at.start > place.offset)
            break;
        if (mark->kind == MARK_START)
            start = mark;
        else if (mark->kind != MARK_STAGE)
            place.part = place.stage && place.stage->stage == stage ? mark : place.part;
        else if (stage->at.start >= typed->run.prefix &&
                 (stage->at.end == stage->at.start ||
                  is_blank_between(source, stage->at.end, place.offset)))
            place = (struct enclosing){ place.offset, start, mark };
    }
    if (!place.stage && start && start->at.end >= place.offset)
        place.start = start;
    return place;
}

static struct str identifier_before(struct str text, size_t end)
{
    size_t start = end;

    while (start && is_word_byte(text.bytes[start - 1]))
        start--;
    return (struct str){ text.bytes + start, end - start };
}

/* The function whose name the cursor is on, or else whose brackets it is in. */
static bool find_call(const struct typed *typed, const struct enclosing *place, struct entry *entry)
{
    struct str source = typed->run.parser.source;
    size_t at = place->offset, depth = 0;

    if (!place->part || place->part->kind != MARK_ARGUMENT ||
        place->part->parameter->kind != ARGUMENT_EXPRS)
        return false;
    at += identifier_at(source, at).len;
    at = source.bytes[at] == '(' ? at + 1 : place->offset;
    while (at-- > place->part->at.start) {
        if (source.bytes[at] == '(' && !depth &&
            entry_find_call(identifier_before(source, at), entry))
            return true;
        depth += source.bytes[at] == ')' ? 1 : source.bytes[at] == '(' && depth ? -1 : 0;
    }
    return false;
}

static const struct parameter *find_option(struct str source, const struct enclosing *place)
{
    const struct mark *part = place->part;
    const struct parameter *options = part ? part->stage->op->options : NULL;

    if (!part || part->kind == MARK_ARGUMENT)
        return part && part->parameter->name[0] == '-' ? part->parameter : NULL;
    for (size_t i = 0; i < VERB_OPTIONS_MAX && options[i].name; i++)
        if (str_is(str_between(source.bytes + part->at.start, source.bytes + part->at.end),
                   options[i].name))
            return &options[i];
    return NULL;
}

static void add_summary(struct buf *out, const char *synopsis, const char *help)
{
    buf_printf(out, "%s%s%.*s", synopsis, help ? ": " : "", STR_ARG(help_summary(help)));
}

/* The word at the cursor if it is a let or a function in an expression; else the stage's first. */
static struct str name_at(struct typed *typed, const struct enclosing *place)
{
    struct str source = typed->run.parser.source;
    struct str word =
        identifier_before(source, place->offset + identifier_at(source, place->offset).len);

    if (place->part && scalar_find(&typed->run, word))
        return word;

    struct span at = place->start ? place->start->at : NO_SPAN;

    word = identifier_at(source, at.start);
    return word.len == at.end - at.start || word.bytes[word.len] == '(' ? word : STR("");
}

/* False unless the word at the cursor is a name, a let or a def. */
static bool add_name(struct typed *typed, const struct enclosing *place, struct buf *out)
{
    struct run *run = &typed->run;
    struct str word = name_at(typed, place);
    const char *name = arena_str(&run->arena, word).bytes;
    struct name_info info;

    if (!word.len || !name || !names_find(run, name) || !names_describe(run, name, &info))
        return false;
    buf_printf(out, "%s: ", name);
    if (!info.is_def && !scalar_find(run, word)) {
        text_counted(out, info.rows, "row");
        buf_add_text(out, ", ");
    }
    buf_printf(out, "%s%s%.*s", info.state,
               info.is_def && is_macro(info.definition.bytes) ? " " : " = ",
               STR_ARG(info.definition));
    return true;
}

/* The operators that share the word, each with the start of its help. False if there is one. */
static bool add_spelled_out(const struct typed *typed, const struct enclosing *place,
                            size_t columns, struct buf *out)
{
    const struct mark *mark = place->start + 1, *end = mark;

    while (end < typed->token_marks.marks + typed->token_marks.count && end->kind == MARK_STAGE)
        end++;
    if (end - mark < 2)
        return false;
    for (; mark < end; mark++) {
        const struct stage *stage = mark->stage;
        struct str clause = help_summary(stage->op->help);
        size_t used, share;

        clause.len = min_size(clause.len, strcspn(clause.bytes, ",:;"));
        buf_printf(out, "%s%.*s: ", out->len ? " · " : "",
                   STR_ARG(stage->text.len ? stage->text : str_of(stage->op->name)));
        used = text_show(NULL, buf_str(out), columns) + PART_LABEL_CELLS * (size_t)(end - mark - 1);
        share = (columns - min_size(columns, used)) / (size_t)(end - mark);
        text_show(out, clause, max_size(share, PART_CELLS_LEAST));
    }
    return true;
}

static void add_candidates(struct typed *typed, const struct mark *half, struct buf *out)
{
    struct run *run = &typed->run;
    struct str text = { run->parser.source.bytes + half->at.start, half->at.end - half->at.start };
    struct op_iterator iterator = { 0 };
    struct paths names = { 0 };

    names_all(run, &names);
    for (size_t i = 0; i < names.count; i++)
        if (str_starts_with(str_of(names.items[i]), text))
            buf_printf(out, "%s%s", out->len ? " · " : "", names.items[i]);
    for (const struct op *op; (op = op_next(run->host.ops, &iterator));)
        if (op->verb && str_starts_with(str_of(op->name), text))
            buf_printf(out, "%s%s", out->len ? " · " : "", op->synopsis);
}

static void add_hint(struct typed *typed, size_t cursor, size_t columns, struct buf *out)
{
    struct enclosing place = place_of(typed, cursor);
    const struct mark *half = typed_half_word(typed, place.offset);
    const struct parameter *option = find_option(typed->run.parser.source, &place);
    const struct dot_command *command = command_find(typed->statement.name);
    struct entry call;

    if (half) {
        add_candidates(typed, half, out);
    } else if (option) {
        help_option(out, option);
        add_summary(out, "", option->help);
    } else if (find_call(typed, &place, &call)) {
        add_summary(out, call.synopsis, call.help);
    } else if (add_name(typed, &place, out)) {
        return;
    } else if (place.stage && !(place.start && add_spelled_out(typed, &place, columns, out))) {
        add_summary(out, place.stage->stage->op->synopsis, place.stage->stage->op->help);
    } else if (!place.stage && command) {
        add_summary(out, command->synopsis, command->help);
    }
}

static const char *hint_of(struct typed *typed, size_t cursor, size_t columns)
{
    struct buf hint = { 0 }, shown = { 0 };

    add_hint(typed, cursor, columns, &hint);
    text_show(&shown, buf_str(&hint), SIZE_MAX);
    buf_release(&hint);
    return answer_with(typed->run.weir, &shown);
}

/* Where to take up the colours again after a stage that does not parse; 0 if nowhere. */
static size_t resumption(const struct typed *typed)
{
    size_t from = run_cell_offset(&typed->run, typed->error.at.end);
    const char *bar = typed->spell && !typed->parsed && !typed->run.parser.unfinished &&
                              from > typed->statement.start && from < typed->end
                          ? memmem(typed->cell.bytes + from, typed->end - from, " | ", 3)
                          : NULL;

    return bar ? (size_t)(bar - typed->cell.bytes) + 3 : 0;
}

struct weir_reading weir_read(struct weir *weir, const char *cell, size_t cursor, unsigned columns)
{
    struct weir_reading reading = { .hint = "" };
    size_t len = strlen(cell);
    unsigned char *roles;

    arena_reset(&weir->answers);
    reading.roles = roles = ARENA_ZEROS(&weir->answers, unsigned char, len + 1);
    for (size_t offset = 0, next; roles && offset < len; offset = next) {
        struct typed typed;

        next = len;
        if (typed_open(&typed, weir, cell, offset)) {
            roles_of_statement(&typed, offset, cursor, roles);
            next = resumption(&typed) ? resumption(&typed) : typed.end;
            if (cursor >= offset && (cursor < next || next == len))
                reading.hint = hint_of(&typed, cursor, columns);
        }
        typed_close(&typed);
    }
    return reading;
}

/* The first rows of the name or the files that a stage is. */
static void add_rows(struct typed *typed, const struct stage *stage, struct buf *out)
{
    struct table table = { INSPECTED_COLUMNS };
    struct sample sample = { 0 };
    struct binder binder;

    if (typed_bind(typed, &binder, &(struct spell){ (struct stage *)stage }, 1,
                   INSPECTED_NANOSECONDS) &&
        typed_sample(&binder, &sample, INSPECTED_ROWS, false)) {
        buf_add_byte(out, '\n');
        table_print(&table, &sample, 0, sample.count, out);
    }
    if (table.hidden) {
        table_name_hidden(&table, &sample, out);
        buf_add_byte(out, '\n');
    }
    table_release(&table);
    sample_release(&sample);
}

static void add_inspection(struct typed *typed, size_t cursor, struct buf *out)
{
    struct enclosing place = place_of(typed, cursor);
    const struct stage *stage = place.stage ? place.stage->stage : NULL;
    const struct dot_command *command = command_find(typed->statement.name);
    const struct op_table *ops = typed->run.host.ops;
    struct buf name = { 0 };
    struct entry entry = { 0 };

    if (add_name(typed, &place, &name)) {
        text_show_lines(out, buf_str(&name));
        buf_add_byte(out, '\n');
    } else if (!find_call(typed, &place, &entry) && stage) {
        entry = entry_of_op(stage->op);
    } else if (!entry.name && command) {
        entry =
            (struct entry){ ENTRY_COMMAND, NULL, command->name, command->synopsis, command->help };
    }
    buf_release(&name);
    if (entry.name)
        help_entry(out, &entry, INSPECTED_COLUMNS, false);
    if (stage && (stage->op == ops->name || stage->op == ops->paths) && stage->text.len)
        add_rows(typed, stage, out);
}

const char *weir_inspect(struct weir *weir, const char *cell, size_t cursor)
{
    struct buf text = { 0 };
    struct typed typed;
    const char *answer;

    arena_reset(&weir->answers);
    if (typed_open_at(&typed, weir, cell, cursor))
        add_inspection(&typed, cursor, &text);
    typed_close(&typed);
    answer = answer_with(weir, &text);
    return *answer ? answer : NULL;
}

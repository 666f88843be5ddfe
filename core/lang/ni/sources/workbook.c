/* xlsx:// and xlsxsheet://, which give a workbook's sheets as lines. */
#include "io/workbook/workbook.h"
#include "engine/drive.h"
#include "lang/ni/sources/address.h"
#include "lang/ops.h"

static const struct workbook *open_workbook(struct binder *binder, struct str name)
{
    struct read_input input = { .layout.path = binder_existing(binder, name) };
    struct container *container = input.layout.path ? binder_container(binder, input) : NULL;

    return container ? binder_workbook(binder, container) : NULL;
}

static bool listing_finish(struct step *step, struct error *err)
{
    const struct workbook *book = step->params;
    struct buf text = { 0 };

    for (size_t tab = 1; tab <= book->tabs.count; tab++)
        buf_printf(&text, "xlsxsheet://%s:%zu\n", book->container->path, tab);

    bool ok = text.failed ? error_memory(err) : step_drive_text(step, buf_str(&text), err);

    buf_release(&text);
    return ok;
}

static bool listing_bind(struct binder *binder, const struct stage *stage)
{
    static const struct node_type listing_node = { .name = "list a workbook",
                                                   .finish = listing_finish };
    const struct workbook *book = open_workbook(binder, stage->arguments[0].word.text);

    return book &&
           bind_source(binder, (struct node){ &listing_node, book, .schema = SCHEMA_LINES });
}

static bool sheet_bind(struct binder *binder, const struct stage *stage)
{
    const char *address = stage->arguments[0].word.text.bytes, *colon = strrchr(address, ':');
    struct number tab = colon ? number_read(str_of(colon + 1)) : (struct number){ NUMBER_NONE };

    if (tab.kind != NUMBER_INT)
        return error_spell(binder->error, NO_SPAN, "expected %s", stage->op->synopsis);

    const struct workbook *book = open_workbook(binder, str_between(address, colon));

    if (!book)
        return false;
    if ((size_t)tab.integer - 1 >= book->tabs.count)
        return error_failed(binder->error, "%s has no such sheet", book->container->path);
    return bind_sheet(binder, book, (size_t)tab.integer - 1, (struct spelling){ 0 },
                      (struct cell_range){ 0 }, &(struct read_options){ 0 });
}

const struct op ops_workbook[] = {
    SCHEME("xlsx", "PATH",
           "The address of each sheet of an Excel workbook, in the order of the tabs.",
           .examples = { { "xlsx://budget.xlsx r1 \\< | header", NULL } }, .bind = listing_bind),
    SCHEME("xlsxsheet", "PATH:NUMBER",
           "The rows of one sheet. Cells are as they are stored, so a date is a number; open reads "
           "it as a date.",
           .examples = { { "xlsxsheet://budget.xlsx:1", NULL } }, .bind = sheet_bind),
    { 0 },
};

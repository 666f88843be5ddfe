/* xlsx:// and xlsxsheet://. A workbook is a zip archive of XML. */
#include "base/codec/input.h"
#include "base/os/process.h"
#include "engine/drive.h"
#include "format/xlsx.h"
#include "lang/ni/sources/address.h"
#include "lang/ni/sources/archive.h"
#include "lang/ops.h"

#define SHEETS "xl/worksheets/sheet"
#define STRINGS "xl/sharedStrings.xml"

struct workbook {
    const char *path;
    const char *sheet; /* its entry; NULL to list them all */
};

/* Append an entry, or with none the names of all. */
static bool unzip(struct context *context, const char *path, const char *entry, struct buf *out,
                  struct error *err)
{
    const char *list[] = { UNZIP_LIST, NULL }, *extract[] = { UNZIP_EXTRACT, entry, NULL };
    struct command command = { entry ? extract : list, archiver_environment, .package = "unzip",
                               .title = path };
    struct input file;
    bool ok = input_open(&file, context, path, err);

    command.extra_fd = file.fd;
    ok = ok && process_run(context, &command, STR(""), out, err) &&
         (buf_text(out) || error_memory(err));

    input_close(&file);
    return ok;
}

static void list_sheets(const char *path, const char *entries, struct buf *out)
{
    for (const char *at = entries; (at = strstr(at, SHEETS));) {
        size_t digits = strspn(at += strlen(SHEETS), "0123456789");

        if (digits && !strncmp(at + digits, ".xml\n", 5))
            buf_printf(out, "xlsxsheet://%s:%.*s\n", path, (int)digits, at);
    }
}

static bool workbook_finish(struct step *step, struct error *err)
{
    const struct workbook *book = step->params;
    struct buf entries = { 0 }, strings = { 0 }, sheet = { 0 }, out = { 0 };
    bool ok = unzip(step->context, book->path, NULL, &entries, err);

    if (ok && !book->sheet)
        list_sheets(book->path, entries.bytes, &out);
    else if (ok)
        ok = (strstr(entries.bytes, book->sheet) ||
              error_failed(err, "%s has no such sheet", book->path)) &&
             (!strstr(entries.bytes, STRINGS) ||
              unzip(step->context, book->path, STRINGS, &strings, err)) &&
             unzip(step->context, book->path, book->sheet, &sheet, err) &&
             xlsx_print(&out, buf_str(&sheet), buf_str(&strings), err);
    buf_release(&entries);
    buf_release(&strings);
    buf_release(&sheet);
    ok = ok && (!out.failed || error_memory(err)) && step_drive_text(step, buf_str(&out), err);
    buf_release(&out);
    return ok;
}

static const struct node_type workbook_node = { .name = "read a workbook",
                                                .finish = workbook_finish };

enum { ALL_SHEETS, ONE_SHEET };

static bool workbook_bind(struct binder *binder, const struct stage *stage)
{
    struct workbook *book = BINDER_NEW(binder, struct workbook);
    struct str path = stage->arguments[0].word.text;
    const char *colon = strrchr(path.bytes, ':');

    if (!book)
        return false;
    if (stage->op->variant == ONE_SHEET) {
        if (!colon || number_read(str_of(colon + 1)).kind != NUMBER_INT)
            return error_spell(binder->error, NO_SPAN, "expected %s", stage->op->synopsis);
        if (!(book->sheet = arena_printf(binder->arena, SHEETS "%s.xml", colon + 1).bytes))
            return error_memory(binder->error);
        path = str_between(path.bytes, colon);
    }
    book->path = binder_existing(binder, path);
    return book->path &&
           bind_source(binder, (struct node){ &workbook_node, book, .schema = SCHEMA_LINES });
}

const struct op ops_workbook[] = {
    SCHEME("xlsx", "PATH", "The address of each sheet of an Excel workbook. It needs unzip.",
           .examples = { { "xlsx://budget.xlsx r1 \\< | header", NULL } }, .variant = ALL_SHEETS,
           .bind = workbook_bind),
    SCHEME("xlsxsheet", "PATH:NUMBER",
           "The rows of one sheet. Cells are as they are stored, so a date is a number.",
           .examples = { { "xlsxsheet://budget.xlsx:1", NULL } }, .variant = ONE_SHEET,
           .bind = workbook_bind),
    { 0 },
};

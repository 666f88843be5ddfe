/* Finding a workbook's parts, whose names are free, by the relationships between them. */
#include "io/workbook/workbook.h"

#include "base/limits.h"

#include <strings.h>

#define AS_XLSX "save it as .xlsx or CSV from a spreadsheet program"

bool path_names_workbook(const char *path)
{
    return path_has_extension(path, "xlsx xlsm xltx xltm xlsb xls ods");
}

/* The names of parts match in any letter case. */
static const struct member *part_named(const struct container *container, const char *name)
{
    const struct member *exact = NULL;

    if (container_find(container, name, &exact) && exact)
        return exact;
    for (size_t i = 0; i < container->count; i++)
        if (!strcasecmp(container->members[i]->key, name + (*name == '/')))
            return container->members[i];
    return NULL;
}

static bool is_open_document(const struct container *container)
{
    return part_named(container, "mimetype") && part_named(container, "content.xml");
}

bool container_is_workbook(const struct container *container)
{
    return part_named(container, "_rels/.rels") || is_open_document(container);
}

/* Read all of a member, into a buffer that the caller releases. */
static bool read_part(struct binder *binder, const struct workbook *book,
                      const struct member *member, struct buf *xml, struct part *part)
{
    struct input input = { 0 };
    bool ok = member_open(&input, member, binder->context, binder->error) &&
              input_read_up_to(&input, xml, LIMIT_RECORD_BYTES, binder->error);

    input_close(&input);
    *part = (struct part){ book->expat, binder->arena, member->path, buf_str(xml) };
    return ok;
}

/* The relationships of a part, whose targets are relative to its folder. */
struct links {
    struct relationships list;
    struct str folder;
};

/* `owner` is the name of a part, or empty for the package itself. */
static bool read_links(struct binder *binder, const struct workbook *book, const char *owner,
                       struct links *links)
{
    const char *slash = strrchr(owner, '/'), *base = slash ? slash + 1 : owner;

    *links = (struct links){ .folder = str_between(owner, base) };

    const char *name =
        arena_printf(binder->arena, "%.*s_rels/%s.rels", STR_ARG(links->folder), base).bytes;
    const struct member *member = name ? part_named(book->container, name) : NULL;
    struct buf xml = { 0 };
    struct part part;

    if (!member)
        return name || error_memory(binder->error);

    bool ok = read_part(binder, book, member, &xml, &part) &&
              xlsx_read_relationships(part, &links->list, binder->error);

    buf_release(&xml);
    return ok;
}

/* Sets *member to the first target of a type, which has that id unless it is NULL; or to NULL. */
static bool follow(struct binder *binder, const struct workbook *book, const struct links *links,
                   const char *type, const char *id, const struct member **member)
{
    *member = NULL;
    for (size_t i = 0; !*member && i < links->list.count; i++) {
        const struct relationship *link = &links->list.items[i];
        struct str folder = *link->target == '/' ? STR("") : links->folder;

        if (strcmp(link->type, type) || (id && strcmp(link->id, id)))
            continue;

        const char *name =
            arena_printf(binder->arena, "%.*s%s", STR_ARG(folder), link->target).bytes;

        if (!name)
            return error_memory(binder->error);
        *member = part_named(book->container, name);
        if (!*member && strcmp(type, "sharedStrings"))
            return error_failed(binder->error, "%s is damaged: it lacks its part %s",
                                book->container->path, name);
    }
    return true;
}

static bool has_link(const struct links *links, const char *id)
{
    for (size_t i = 0; i < links->list.count; i++)
        if (!strcmp(links->list.items[i].id, id))
            return true;
    return false;
}

static bool find_sheets(struct binder *binder, struct workbook *book, const struct links *links)
{
    struct tabs *tabs = &book->tabs;
    size_t kept = 0;

    book->sheets = BINDER_ARRAY(binder, const struct member *, tabs->count + 1);
    if (!book->sheets)
        return false;
    for (size_t i = 0; i < tabs->count; i++) {
        if (*tabs->items[i].id && !has_link(links, tabs->items[i].id))
            return error_failed(binder->error, "%s is damaged: its sheet %s has no part",
                                book->container->path, tabs->items[i].name);
        if (!follow(binder, book, links, "worksheet", tabs->items[i].id, &book->sheets[kept]))
            return false;
        if (book->sheets[kept])
            tabs->items[kept++] = tabs->items[i];
    }
    book->tab_count = tabs->count;
    tabs->count = kept;
    return kept || error_failed(binder->error, "%s has no sheet of cells", book->container->path);
}

static bool find_main_part(struct binder *binder, const struct workbook *book,
                           const struct member **main)
{
    const char *path = book->container->path;
    struct links links;

    if (!read_links(binder, book, "", &links) ||
        !follow(binder, book, &links, "officeDocument", NULL, main))
        return false;
    if (*main && !path_has_extension((*main)->key, "bin"))
        return true;
    if (!*main && !is_open_document(book->container))
        return error_failed(binder->error, "%s is an archive, but not a workbook", path) ||
               error_hint(binder->error, "--format zip reads the files in it");
    return error_failed(binder->error, "%s is %s, which cannot be read", path,
                        *main ? "a binary workbook (xlsb)" : "an OpenDocument file (ods)") ||
           error_hint(binder->error, AS_XLSX);
}

/* An encrypted workbook is kept in the same kind of file as an old one. */
static bool check_is_zip(struct binder *binder, const struct container *container)
{
    struct file_source file = { 0 };
    char head[4] = "";
    const char *path = container->path;
    bool ok = container->is_compressed ||
              (seekable_reopen(&file, path, &container->seekable, binder->context, binder->error) &&
               file.source.read(&file.source, 0, min_size(sizeof head, file.source.size), head,
                                binder->error));

    file_source_close(&file);
    if (!ok || !memcmp(head, "PK", 2))
        return ok;
    if (!memcmp(head, "\xd0\xcf\x11\xe0", sizeof head))
        return error_failed(binder->error,
                            "%s is an old xls workbook or has a password, and cannot be read",
                            path) ||
               error_hint(binder->error, AS_XLSX ", with no password");
    return error_failed(binder->error, "%s is not an xlsx workbook", path) ||
           error_hint(binder->error, "if it is text, give its --format, such as csv or tsv");
}

const struct workbook *binder_workbook(struct binder *binder, struct container *container)
{
    struct workbook *book = BINDER_NEW(binder, struct workbook);
    const struct member *main;
    struct buf xml = { 0 };
    struct links links;
    struct part part;

    if (!book || !check_is_zip(binder, container))
        return NULL;
    if (!container_list(container, false, binder->context, binder->error))
        return NULL;
    book->container = container;
    book->expat = expat_load(binder->arena, binder->error);

    bool ok = book->expat && find_main_part(binder, book, &main) &&
              read_part(binder, book, main, &xml, &part) &&
              xlsx_read_tabs(part, &book->tabs, binder->error) &&
              read_links(binder, book, main->key, &links) && find_sheets(binder, book, &links) &&
              follow(binder, book, &links, "sharedStrings", NULL, &book->strings) &&
              follow(binder, book, &links, "styles", NULL, &book->styles);

    buf_release(&xml);
    return ok ? book : NULL;
}

bool workbook_read_styles(struct binder *binder, const struct workbook *book, struct styles *styles)
{
    struct buf xml = { 0 };
    struct part part;
    bool ok = !book->styles || (read_part(binder, book, book->styles, &xml, &part) &&
                                xlsx_read_styles(part, styles, binder->error));

    buf_release(&xml);
    return ok;
}

/* Choosing a sheet */

/* Leaves out the tab `except`, if there is such a one, and then also those that are hidden. */
static const char *list_tabs(struct buf *out, const struct tabs *tabs, size_t except)
{
    for (size_t i = 0; i < tabs->count; i++)
        if (except >= tabs->count || (i != except && !tabs->items[i].is_hidden))
            buf_printf(out, "%s%s%s", out->len ? ", " : "", tabs->items[i].name,
                       tabs->items[i].is_hidden ? " (hidden)" : "");
    return buf_text(out) ? out->bytes : "";
}

static size_t find_tab(const struct tabs *tabs, struct str name)
{
    struct number number = name.bytes ? number_read(name) : (struct number){ 0 };

    for (size_t i = 0; i < tabs->count; i++)
        if (name.bytes ? !strcasecmp(tabs->items[i].name, name.bytes) : !tabs->items[i].is_hidden)
            return i;
    if (!name.bytes)
        return 0;
    return number.kind == NUMBER_INT ? (size_t)number.integer - 1 : SIZE_MAX;
}

bool workbook_choose(struct binder *binder, const struct workbook *book, struct word name,
                     size_t *tab)
{
    const char *path = book->container->path;
    struct buf names = { 0 };

    *tab = find_tab(&book->tabs, name.text);

    const char *others = list_tabs(&names, &book->tabs, *tab);
    bool found = *tab < book->tabs.count;

    if (!found) {
        (void)error_spell(binder->error, name.at, "%s has no sheet %s", path, name.text.bytes);
        error_set_hint(binder->error, "it has %s", others);
    } else if (!name.text.bytes && *others) {
        context_note(binder->context, "%s: reading the sheet %s; --sheet chooses another: %s", path,
                     book->tabs.items[*tab].name, others);
    }
    buf_release(&names);
    return found;
}

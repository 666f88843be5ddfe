#include "io/archive/inputs.h"

#include "base/codec/magic.h"
#include "io/workbook/workbook.h"

enum { ARCHIVE_NESTING = 4 };

struct read_input *inputs_add(struct binder *binder, struct inputs *inputs, const char *path,
                              const struct open_request *request)
{
    const struct format *format = request->options.format;

    inputs->items = arena_grow(binder->arena, inputs->items, inputs->count, sizeof *inputs->items);
    if (!inputs->items || !path) {
        error_memory(binder->error);
        return NULL;
    }
    inputs->items[inputs->count] = (struct read_input){
        { format ? format : format_of_path(path), path },
        .typed = request->typed || format ? request->typed : typed_reader_for_path(path),
    };
    return &inputs->items[inputs->count++];
}

enum packing { PACKED_NOT, PACKED_ARCHIVE, PACKED_WORKBOOK, PACKED_EITHER };

struct unpacking {
    struct binder *binder;
    const struct open_request *request;
    struct inputs *inputs;
    bool is_alone; /* one file was named, so a look at its content costs little */
};

/* A failure is left for whatever reads the file to report. */
static enum packing packing_by_content(struct context *context, const char *path)
{
    struct input input;
    struct buf head = { 0 };
    struct error ignored;
    bool ok = input_open(&input, context, path, &ignored) &&
              input_read_up_to(&input, &head, MAGIC_BYTES, &ignored);
    const struct binary_format *format = ok ? binary_format_of(buf_str(&head)) : NULL;
    enum packing packing = !format                                     ? PACKED_NOT
                           : format->kind == BINARY_ARCHIVE            ? PACKED_ARCHIVE
                           : str_starts_with(format->magic, STR("PK")) ? PACKED_EITHER
                                                                       : PACKED_NOT;

    if (input.regular)
        context->bytes_read -= input.offset;
    input_close(&input);
    buf_release(&head);
    return packing;
}

/* Any other --format is that of the files in an archive. */
static enum packing packing_of(const struct unpacking *un, const struct read_input *input)
{
    const char *path = input->layout.path, *named = un->request->container;

    if (named && strcmp(named, "xlsx") && !input->member)
        return PACKED_ARCHIVE;
    if (path_names_archive(path))
        return PACKED_ARCHIVE;
    if (named && !strcmp(named, "xlsx"))
        return PACKED_WORKBOOK;
    if (input->layout.format || input->typed)
        return PACKED_NOT;
    if (path_names_workbook(path))
        return PACKED_WORKBOOK;
    return un->is_alone && !input->bytes && !input->member
               ? packing_by_content(un->binder->context, path)
               : PACKED_NOT;
}

static bool add_sheet(const struct unpacking *un, struct container *container)
{
    const struct read_options *options = &un->request->options;
    struct spelling spelling = { true, options->decimal == VALUE_DECIMAL_COMMA };
    struct binder branch = binder_branch(un->binder);
    const struct workbook *book = binder_workbook(&branch, container);
    struct word cells = un->request->range;
    struct cell_range range = { 0 };
    size_t tab;

    if (book && cells.text.bytes && !xlsx_read_range(cells.text.bytes, &range))
        return error_spell(branch.error, cells.at,
                           "--range takes cells such as B5:D20, B5:D or B:D");
    if (!book || !workbook_choose(&branch, book, un->request->sheet, &tab) ||
        !bind_sheet(&branch, book, tab, spelling, range, options))
        return false;

    struct read_input *input = inputs_add(&branch, un->inputs, container->path, un->request);

    if (input)
        *input =
            (struct read_input){ { &format_csv, container->path }, branch.head, .is_sheet = true };
    return input;
}

static bool add_unpacked(const struct unpacking *un, struct read_input input, const char *pattern,
                         unsigned depth);

static bool add_members(const struct unpacking *un, struct container *container,
                        const char *pattern, unsigned depth)
{
    struct binder *binder = un->binder;
    struct members members;

    if (depth > ARCHIVE_NESTING)
        return error_failed(binder->error, "archives nest too deeply at %s", container->path);
    if (!container_list(container, true, binder->context, binder->error) ||
        !container_choose(container, pattern, binder->arena, &members, binder->error))
        return false;
    for (size_t i = 0; i < members.count; i++) {
        struct read_input *input =
            inputs_add(binder, un->inputs, members.items[i]->path, un->request);

        if (!input)
            return false;
        input->member = members.items[i];
        if (input->member->namesake && input->member->namesake->is_replaced)
            context_note(binder->context, "%s is in the archive more than once; reading the last",
                         input->member->path);
        input->size = input->member->header.size;
        un->inputs->count--;
        if (!add_unpacked(un, *input, NULL, depth + 1))
            return false;
    }
    return true;
}

static bool holds_workbook(struct binder *binder, struct read_input input, bool *holds)
{
    struct container *container = binder_container(binder, input);

    if (!container || !container_list(container, false, binder->context, binder->error))
        return false;
    *holds = container_is_workbook(container);
    return true;
}

static bool add_unpacked(const struct unpacking *un, struct read_input input, const char *pattern,
                         unsigned depth)
{
    struct binder *binder = un->binder;
    enum packing packing = packing_of(un, &input);
    bool is_workbook = packing == PACKED_WORKBOOK;

    if (packing == PACKED_NOT) {
        struct read_input *copy = inputs_add(binder, un->inputs, input.layout.path, un->request);

        if (copy)
            *copy = input;
        return copy;
    }
    if (un->request->follow)
        return error_spell(binder->error, NO_SPAN, "--follow reads one file of text");
    if (packing == PACKED_EITHER && !holds_workbook(binder, input, &is_workbook))
        return false;

    struct container *container = binder_container(binder, input);

    if (!container)
        return false;
    return is_workbook ? add_sheet(un, container) : add_members(un, container, pattern, depth);
}

bool inputs_unpack(struct binder *binder, struct inputs *inputs, size_t first, const char *pattern,
                   const struct open_request *request)
{
    size_t count = inputs->count - first;
    struct inputs unpacked = { 0 };
    struct unpacking un = { binder, request, &unpacked, count == 1 };

    for (size_t i = 0; i < count; i++)
        if (!add_unpacked(&un, inputs->items[first + i], pattern, 0))
            return false;
    inputs->count = first;
    for (size_t i = 0; i < unpacked.count; i++) {
        struct read_input *input = inputs_add(binder, inputs, "", request);

        if (!input)
            return false;
        *input = unpacked.items[i];
    }
    return true;
}

/*
 * Reading files and pipes as chunks of bytes. Workers claim ranges of a plain file in order, and
 * read them in parallel with pread. Anything else, such as a pipe or a compressed file, is read
 * serially, during the claim. Many small files and several compressed files have readers of their
 * own, in small_files.c and decode.c.
 */
#include "plan/input/files.h"

#include "base/codec/codec.h"
#include "base/codec/input.h"
#include "base/limits.h"
#include "base/os/file.h"
#include "base/os/parallel.h"
#include "base/remote/remote.h"
#include "base/simd/wide_hash.h"
#include "engine/drive.h"
#include "plan/input/decode.h"
#include "plan/input/frame.h"
#include "plan/input/small_files.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

enum { FOLLOW_MILLISECONDS = 20, SURVEY_FILES = 256, BLOCK_ALIGNMENT = 64 };

/* Workers may still be reading a file's blocks after the next has been opened. */
struct opened {
    struct input input;
    atomic_uint users;
};

/* A block that a worker has claimed, and has yet to read. */
struct ticket {
    struct opened *file;
    uint64_t offset;
};

struct file_reader {
    struct source source;
    struct context *context;
    struct paths paths;
    size_t file; /* the number of the current one */
    struct opened *current;
    bool follows;
    const struct printout *printout; /* or NULL */
    struct byte_range *range;        /* or NULL */
    struct ticket tickets[LIMIT_THREADS];
};

static void release_file(struct opened **file)
{
    if (*file && !--(*file)->users) {
        input_close(&(*file)->input);
        free(*file);
    }
    *file = NULL;
}

static bool make_current(struct file_reader *reader, struct error *err)
{
    reader->current = calloc(1, sizeof *reader->current);
    if (!reader->current)
        return error_memory(err);
    reader->current->users = 1;
    return true;
}

static bool list_folder(struct context *context, const char *path, struct batch *batch,
                        struct error *err)
{
    struct paths entries = { 0 };
    struct buf text = { 0 };

    if (!paths_list(&entries, batch->arena, context, path, err))
        return false;
    for (size_t i = 0; i < entries.count; i++)
        path_print_row(&text, entries.items[i]);
    batch->text = text.failed ? (struct str){ 0 } : arena_str(batch->arena, buf_str(&text));
    batch->origin.ends_file = true;
    buf_release(&text);
    return batch->text.bytes || error_memory(err);
}

/* The block is aligned, as on AMD's Zen 3 a read to 16 bytes past a page's start takes four times
 * as long. */
static char *make_block(struct batch *batch, size_t len)
{
    char *memory = arena_alloc(batch->arena, HEADROOM + BLOCK_ALIGNMENT + len);
    char *block = memory ? memory + HEADROOM + -(uintptr_t)memory % BLOCK_ALIGNMENT : NULL;

    batch->headroom = HEADROOM;
    batch->text = (struct str){ block, len };
    return block;
}

/* Whether a file that was read to its end has since been truncated, or replaced by a new one. */
static bool was_rotated(const struct input *input)
{
    struct stat ours, named;

    return !fstat(input->fd, &ours) && !stat(input->name, &named) && S_ISREG(named.st_mode) &&
           (named.st_ino == ours.st_ino ? (uint64_t)ours.st_size < input->offset
                                        : (uint64_t)ours.st_size <= input->offset && named.st_size);
}

static bool await_more(struct input *input)
{
    if (was_rotated(input)) {
        context_note(input->context,
                     "%s was truncated or replaced, and is being read from the start", input->name);
        return false;
    }
    poll(NULL, 0, FOLLOW_MILLISECONDS);
    input->drained = false;
    return true;
}

uint64_t hash_pages(struct str bytes, uint64_t offset)
{
    uint64_t sum = 0;

    for (size_t at = 0; at < bytes.len; at += HASH_PAGE_BYTES) {
        uint64_t page[] = { offset + at,
                            wide_hash((struct str){ bytes.bytes + at,
                                                    min_size(HASH_PAGE_BYTES, bytes.len - at) }) };

        sum += XXH3_64bits(page, sizeof page);
    }
    return sum;
}

static bool open_current(struct file_reader *reader, const char *path, struct error *err)
{
    const struct byte_range *range = reader->range;

    if (!make_current(reader, err) ||
        !input_open(&reader->current->input, reader->context, path, err))
        return false;

    struct input *input = &reader->current->input;

    if (!range)
        return true;
    if (!input_is_plain_file(input) && !input->object)
        return error_failed(err, "%s cannot be read from the middle", path);
    input->sniffed = true; /* Whoever cut an object has seen that it is not compressed. */
    input->offset = range->from;
    input->size = range->to;
    return true;
}

static bool is_open_ended(const struct file_reader *reader)
{
    return reader->range && reader->range->is_open;
}

static size_t block_bytes(const struct file_reader *reader)
{
    size_t bytes = reader->context->chunk_bytes;

    return is_open_ended(reader) ? max_size(bytes / HASH_PAGE_BYTES, 1) * HASH_PAGE_BYTES : bytes;
}

static bool claim_block(struct file_reader *reader, struct worker *worker, struct batch *batch)
{
    struct input *input = &reader->current->input;
    bool in_parallel = input_is_plain_file(input) && !reader->follows;
    uint64_t left = input->size > input->offset ? input->size - input->offset : 0;
    size_t len = min_size(block_bytes(reader), in_parallel ? left : SIZE_MAX);
    char *block = make_block(batch, len);

    if (!block)
        return error_memory(&worker->error);
    if (in_parallel) {
        reader->current->users++;
        reader->tickets[worker->id] = (struct ticket){ reader->current, input->offset };
        input->offset += len;
        batch->origin.ends_file = len == left;
        return true;
    }

    enum input_status status = input_read(input, block, len, &batch->text.len, &worker->error);

    if (status != INPUT_MORE && input->drained && reader->printout &&
        !reader->printout->ended_well(reader->printout->arg, &worker->error))
        return false;
    batch->origin.ends_file = status == INPUT_END && !(reader->follows && await_more(input));
    return status != INPUT_FAILED;
}

static enum flow files_claim(struct source *source, struct worker *worker, struct batch *batch)
{
    struct file_reader *reader = (struct file_reader *)source;
    struct error *err = &worker->error;
    bool ok;

    if (reader->file == reader->paths.count)
        return FLOW_DONE;

    const char *path = reader->paths.items[reader->file];

    batch->origin = (struct origin){ path, reader->file };
    if (reader->current)
        ok = claim_block(reader, worker, batch);
    else if (path_is_folder(path))
        ok = list_folder(reader->context, path, batch, err);
    else
        ok = open_current(reader, path, err) && claim_block(reader, worker, batch);
    if (batch->origin.ends_file) {
        release_file(&reader->current);
        reader->file += !reader->follows;
    }
    batch->origin.ends_file &= !is_open_ended(reader);
    return flow_of(ok);
}

static enum flow files_read(struct source *source, struct worker *worker, struct batch *batch)
{
    struct file_reader *reader = (struct file_reader *)source;
    struct ticket *ticket = &reader->tickets[worker->id];

    if (!ticket->file)
        return FLOW_MORE;

    const char *path = batch->origin.path;
    ssize_t got = fd_read_at(ticket->file->input.fd, (char *)batch->text.bytes, batch->text.len,
                             ticket->offset);
    bool ok = (size_t)got == batch->text.len ||
              (got < 0 ? error_errno(&worker->error, "cannot read %s", path)
                       : error_failed(&worker->error, "%s shrank while it was being read", path));

    if (ok && is_open_ended(reader))
        reader->range->hash += hash_pages(batch->text, ticket->offset);
    reader->context->bytes_read += batch->text.len;
    release_file(&ticket->file);
    return flow_of(ok);
}

static struct file_reader reader_of(const struct step *step, struct paths paths)
{
    return (
        struct file_reader){ { files_claim, files_read, .external = true }, step->context, paths };
}

/* This is only a guess, which is enough, since either reader can read any file. */
static bool seems_compressed(struct context *context, struct paths paths)
{
    struct input first;
    struct error ignored;

    for (size_t i = 0; i < paths.count; i++)
        if (codec_for_path(paths.items[i]))
            return true;

    bool compressed = input_open(&first, context, paths.items[0], &ignored) && first.codec;

    input_close(&first);
    return compressed;
}

/* The parameters of files_node. */
struct survey {
    struct paths paths;
    const struct context *context;
    atomic_size_t regular, streams, objects; /* an object is regular too */
    _Atomic uint64_t bytes;                  /* of the regular files */
    struct byte_range *range;                /* of the only one, or NULL */
};

static bool survey_some(void *arg, size_t task, UNUSED unsigned worker, UNUSED struct error *err)
{
    struct survey *survey = arg;
    size_t end = min_size(survey->paths.count, (task + 1) * SURVEY_FILES);
    struct stat info;

    for (size_t i = task * SURVEY_FILES; i < end; i++) {
        const struct object *object = object_named(survey->context, survey->paths.items[i]);

        if (object)
            info = (struct stat){ .st_mode = S_IFREG, .st_size = (off_t)object->version.size };
        else if (stat(survey->paths.items[i], &info))
            continue;
        survey->objects += object != NULL;
        survey->regular += S_ISREG(info.st_mode);
        survey->streams += !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode);
        survey->bytes += S_ISREG(info.st_mode) ? (uint64_t)info.st_size : 0;
    }
    return true;
}

static bool survey_take(struct survey *survey, struct context *context, struct error *err)
{
    survey->context = context;
    return parallel_for(context, (survey->paths.count + SURVEY_FILES - 1) / SURVEY_FILES,
                        survey_some, survey, err);
}

static void forecast_objects(const struct survey *survey, const struct context *context)
{
    const struct byte_range *range = survey->range;
    struct forecast forecast = { 0 };

    for (size_t i = 0; survey->objects && i < survey->paths.count; i++) {
        struct object *object = object_named(context, survey->paths.items[i]);

        if (object)
            forecast_add(&forecast, object, range ? range->from : 0,
                         range ? range->to - range->from : object->version.size);
    }
    forecast_end(&forecast);
}

static bool drive_surveyed(struct step *step, const struct survey *survey, struct error *err)
{
    struct paths paths = survey->paths;
    bool several = paths.count > 1 && survey->regular == paths.count;

    forecast_objects(survey, step->context);
    step->context->bytes_to_read +=
        survey->range ? survey->range->to - survey->range->from : survey->bytes;
    if (several && survey->bytes / paths.count <= SMALL_FILE_BYTES)
        return step_drive_small_files(step, paths, err);
    if (several && step->context->threads > 1 && seems_compressed(step->context, paths))
        return step_drive_decoded(step, paths, err);

    struct file_reader reader = reader_of(step, paths);

    reader.range = survey->range;

    bool ok = step_drive(step, &reader.source, err);

    release_file(&reader.current);
    return ok;
}

bool step_drive_files(struct step *step, struct paths paths, struct error *err)
{
    struct survey survey = { paths };

    return survey_take(&survey, step->context, err) && drive_surveyed(step, &survey, err);
}

static bool drive_descriptor(struct step *step, const struct printout *from, bool raw,
                             struct error *err)
{
    const char *name = from->name;
    struct file_reader reader = reader_of(step, (struct paths){ &name, 1 });

    reader.printout = from->ended_well ? from : NULL;

    bool ok = make_current(&reader, err) &&
              input_adopt(&reader.current->input, step->context, from->fd, name, raw, err) &&
              step_drive(step, &reader.source, err);

    release_file(&reader.current);
    return ok;
}

bool step_drive_fd(struct step *step, int fd, const char *name, bool raw, struct error *err)
{
    return drive_descriptor(step, &(struct printout){ fd, name }, raw, err);
}

bool step_drive_printout(struct step *step, const struct printout *printout, struct error *err)
{
    return drive_descriptor(step, printout, false, err);
}

static bool files_finish(struct step *step, struct error *err)
{
    const struct survey *survey = step->params;

    /* An earlier stage may have written some of them since. */
    if (survey->regular < survey->paths.count && !survey->range)
        return step_drive_files(step, survey->paths, err);
    return drive_surveyed(step, survey, err);
}

static void files_describe(const struct node *node, struct buf *out)
{
    const struct paths *paths = node->params;

    buf_add_text(out, paths->count ? paths->items[0] : "nothing");
    if (paths->count > 1)
        buf_printf(out, " and %zu more", paths->count - 1);
}

const struct node_type files_node = { .name = "read",
                                      .finish = files_finish,
                                      .describe = files_describe };

bool bind_file_range(struct binder *binder, struct paths paths, struct byte_range *range)
{
    struct survey *survey = BINDER_NEW(binder, struct survey);

    if (!survey)
        return false;
    survey->paths = paths;
    survey->range = range;
    return survey_take(survey, binder->context, binder->error) &&
           bind_source(
               binder,
               (struct node){ &files_node, survey,
                              .schema = { SHAPE_BYTES, .several_files = paths.count > 1 },
                              .effects = survey->streams || survey->objects ? EFFECT_OUTSIDE : 0 });
}

bool bind_files(struct binder *binder, struct paths paths)
{
    return bind_file_range(binder, paths, NULL);
}

struct byte_range *node_byte_range(const struct node *node)
{
    while (node->input && node->input->schema.shape == SHAPE_BYTES)
        node = node->input;
    return node->type == &files_node ? ((const struct survey *)node->params)->range : NULL;
}

struct byte_range *rel_byte_range(const struct rel *rel)
{
    return rel && rel->type == &files_node ? ((const struct survey *)rel->params)->range : NULL;
}

static bool follow_finish(struct step *step, struct error *err)
{
    struct file_reader reader = reader_of(step, *(const struct paths *)step->params);

    reader.follows = true;

    bool ok = step_drive(step, &reader.source, err);

    release_file(&reader.current);
    return ok;
}

const struct node_type follow_node = { .name = "follow",
                                       .finish = follow_finish,
                                       .describe = files_describe };

bool bind_followed_file(struct binder *binder, const char *path)
{
    struct paths *paths = BINDER_NEW(binder, struct paths);

    return paths && paths_add(paths, binder->arena, str_of(path), binder->error) &&
           bind_source(binder, (struct node){ &follow_node, paths, .schema = SCHEMA_BYTES,
                                              .effects = EFFECT_OUTSIDE });
}

static bool stdin_finish(struct step *step, struct error *err)
{
    int fd = *(const int *)step->params;

    if (!step_drive_fd(step, fd, "standard input", false, err))
        return false;
    lseek(fd, 0, SEEK_END); /* pread has not moved it, and whoever reads next would see it again */
    return true;
}

const struct node_type stdin_node = { .name = "read standard input", .finish = stdin_finish };

bool bind_stdin(struct binder *binder, int fd)
{
    int *params = BINDER_NEW(binder, int);

    if (!params)
        return false;
    *params = fd;
    return bind_node(binder, (struct node){ &stdin_node, params, .schema = SCHEMA_BYTES,
                                            .effects = EFFECT_OUTSIDE });
}

bool plan_only_reads(const struct rel *plan)
{
    if (!plan || plan->effects || !plan->input || plan->input->type != &files_node)
        return false;

    const struct paths *paths = plan->input->params;

    return (plan->kind == REL_SCAN ? plan->scan.is_quiet : plan->params == &line_framer) &&
           paths->count && !codec_for_path(paths->items[0]);
}

/* A chunk is a run of files. Its worker reads them all before it waits to pass on the first. */
#include "plan/input/small_files.h"

#include "base/codec/input.h"
#include "engine/drive.h"

enum { RUN_FILES = 32 };

struct small_files {
    struct source source;
    struct step *step;
    struct paths paths;
};

struct run {
    const struct small_files *files;
    struct worker *worker;
    size_t next, end;   /* of the files that are still to be read */
    struct input input; /* of the next, once it is open */
};

/* Read on in the next file, and close it if that was all. */
static bool read_piece(struct run *run, struct batch *piece)
{
    struct context *context = run->files->step->context;
    struct error *err = &run->worker->error;
    const char *path = run->files->paths.items[run->next];
    char *bytes = arena_alloc(piece->arena, context->chunk_bytes);
    size_t len;

    if (!bytes)
        return error_memory(err);
    if (!run->input.context && !input_open(&run->input, context, path, err))
        return false;

    enum input_status status = input_read(&run->input, bytes, context->chunk_bytes, &len, err);

    arena_trim(piece->arena, bytes + len);
    batch_set_bytes(piece, (struct str){ bytes, len });
    piece->origin =
        (struct origin){ path, run->next,
                         .ends_file = status == INPUT_END || input_is_spent(&run->input) };
    if (piece->origin.ends_file) {
        input_close(&run->input);
        run->next++;
    }
    return status != INPUT_FAILED;
}

/* Read as much as a few chunks would hold, and pass it on. */
static enum flow pass_some(struct run *run, struct batch *batch)
{
    struct step *step = run->files->step;
    struct batch pieces[RUN_FILES];
    size_t count = 0, bytes = 0;
    enum flow flow = FLOW_MORE;
    bool ok = true;

    while (run->next < run->end && count < RUN_FILES && bytes < 4 * step->context->chunk_bytes) {
        pieces[count] = *batch;
        ok = read_piece(run, &pieces[count]);
        if (!ok)
            break;
        bytes += pieces[count++].text.len;
    }
    for (size_t i = 0; i < count && flow == FLOW_MORE; i++)
        flow = step_emit(step, run->worker, &pieces[i]);
    return flow == FLOW_MORE ? flow_of(ok) : flow;
}

static enum flow run_read(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct small_files *files = (struct small_files *)source;
    size_t first = worker->chunk * RUN_FILES;
    struct run run = { files, worker, first, min_size(first + RUN_FILES, files->paths.count) };
    enum flow flow = FLOW_MORE;

    while (flow == FLOW_MORE && run.next < run.end) {
        struct arena_mark mark = arena_mark(batch->arena);

        flow = context_check(files->step->context, &worker->error) ? pass_some(&run, batch)
                                                                   : FLOW_FAILED;
        arena_rewind(batch->arena, mark);
    }
    input_close(&run.input);
    return flow;
}

bool step_drive_small_files(struct step *step, struct paths paths, struct error *err)
{
    struct small_files files = {
        { .read = run_read, .chunks = (paths.count + RUN_FILES - 1) / RUN_FILES, .external = true },
        step,
        paths,
    };

    return step_drive(step, &files.source, err);
}

/* Reading the heads of files and streams while binding, to learn their layouts. */
#include "io/text/layout_memo.h"
#include "io/text/read.h"
#include "io/typed/source.h"

#include "base/codec/input.h"
#include "base/limits.h"
#include "base/os/parallel.h"
#include "base/remote/remote.h"
#include "exec/lower.h"
#include "format/recode.h"
#include "io/workbook/workbook.h"

enum {
    HEAD_MIN = 4096,
    /* A live stream is judged by what it sends in this long after its first line. */
    PATIENCE_NANOSECONDS = 500 * 1000 * 1000,
};

/* The head of a stream as it arrives, in whatever pieces. */
struct gathering {
    struct buf text;
    size_t wanted;       /* bytes after the lines to skip */
    uint64_t skip;       /* lines that are still to pass */
    size_t start, clear; /* past the lines passed; and how far there is known to be no other */
};

static struct gathering gathering_for(const struct layout *layout,
                                      const struct read_options *options)
{
    size_t wanted = layout->format ? layout->format->head_bytes : HEAD_BYTES;

    return (struct gathering){ .wanted = max_size(wanted, HEAD_MIN), .skip = options->skip };
}

static bool has_enough(struct gathering *head)
{
    for (const char *text = head->text.bytes; head->skip && head->clear < head->text.len;) {
        char c = text[head->clear++];

        if (c == '\r' || (c == '\n' && (head->clear == 1 || text[head->clear - 2] != '\r'))) {
            head->start = head->clear;
            head->skip--;
        }
    }
    return head->text.failed || (!head->skip && head->text.len >= head->start + head->wanted);
}

static bool sniff(struct read_input *input, struct gathering *gathered, bool ended,
                  const struct read_options *options, struct head head, struct error *err)
{
    bool full = has_enough(gathered);

    if (!buf_reserve(&gathered->text, 1))
        return error_memory(err);
    head.text = buf_str(&gathered->text);
    head.text.len = full ? gathered->start + gathered->wanted : head.text.len;
    head.whole = ended && !full;
    input->empty = head.whole && !str_trim(head.text).len;
    input->typed = options->format ? NULL : typed_reader_of(head.text);
    return input->typed || layout_sniff(&input->layout, head, options, err);
}

/* Files, on all threads */

struct settling {
    struct context *context;
    struct read_input *inputs;
    const struct read_options *options;
    const struct stage *stage;
    struct layout_memo *memo; /* or NULL */
    struct arena scratch[LIMIT_THREADS], kept[LIMIT_THREADS];
};

static void settling_release(void *thing)
{
    struct settling *settling = thing;

    for (unsigned i = 0; i < settling->context->threads; i++)
        arena_release(&settling->kept[i]);
}

/* Damage past the first bytes is left for the run to meet, which may stop short of it. */
static bool gather_file(struct input *file, struct recoder *recoder, struct gathering *head,
                        bool *ended, struct error *err)
{
    struct buf raw = { 0 };
    bool ok = true;

    while (ok && !*ended && !has_enough(head)) {
        struct buf *into = recoder->converter ? &raw : &head->text;
        size_t limit = into->len + head->wanted;

        ok = input_read_up_to(file, into, limit, err);
        *ended = ok && into->len < limit;
        if (recoder->converter)
            ok &= recoder_add(recoder, buf_str(&raw), *ended, file->name, &head->text, err);
        raw.len = 0;
    }
    buf_release(&raw);
    return ok || (err->kind == ERROR_FAILED && head->text.len >= head->start + HEAD_MIN);
}

/* A preview of many files goes on without those whose heads it has had no time for. */
static bool leave_for_later(struct context *context, struct read_input *input)
{
    if (!context_is_late(context))
        return false;
    context->bytes_to_read += input->size;
    input->empty = true;
    return true;
}

static bool sniff_text(struct settling *settling, struct read_input *input, unsigned worker,
                       struct error *err)
{
    const struct read_options *options = settling->options;
    struct gathering gathered = gathering_for(&input->layout, options);
    struct head head = { .arena = &settling->scratch[worker], .simd = settling->context->simd };
    struct recoder recoder = { 0 };
    struct input file = { 0 };
    bool ended = false;
    bool ok = (!options->encoding || recoder_open(&recoder, options->encoding, err)) &&
              (input->member ? member_open(&file, input->member, settling->context, err)
                             : input_open(&file, settling->context, input->layout.path, err)) &&
              gather_file(&file, &recoder, &gathered, &ended, err) &&
              sniff(input, &gathered, ended, options, head, err) &&
              (layout_keep(&input->layout, &settling->kept[worker]) || error_memory(err));

    if (file.regular) /* it is all to be read again */
        settling->context->bytes_read -= file.offset;
    input_close(&file);
    recoder_release(&recoder);
    buf_release(&gathered.text);
    arena_reset(head.arena);
    return ok;
}

/* Members of an archive may share a path. */
static uint64_t key_in_memo(const struct settling *settling, const struct read_input *input)
{
    return input->member ? 0
                         : layout_memo_key(settling->memo, settling->context, settling->stage,
                                           input->layout.path);
}

static bool recall_or_sniff(struct settling *settling, struct read_input *input, unsigned worker,
                            struct error *err)
{
    uint64_t key = key_in_memo(settling, input);

    if (layout_memo_recall(settling->memo, key, input, &settling->scratch[worker])) {
        input->layout.nils = settling->options->nils;
        if (!layout_keep(&input->layout, &settling->kept[worker]))
            return error_memory(err);
    } else if (!sniff_text(settling, input, worker, err)) {
        return false;
    }
    layout_memo_add(settling->memo, key, input);
    return true;
}

static bool sniff_file(void *arg, size_t task, unsigned worker, struct error *err)
{
    struct settling *settling = arg;
    struct read_input *input = &settling->inputs[task];

    if (input->bytes || (task && leave_for_later(settling->context, input)))
        return true;
    if (!input->typed && !recall_or_sniff(settling, input, worker, err))
        return false;
    return !input->typed || input->member ||
           input->typed->describe_file(input, settling->context, &settling->kept[worker], err);
}

/* Of remote files, the heads of text and the footers of others are fetched side by side. */
static void forecast_sniffing(const struct settling *settling, size_t count)
{
    const struct read_input *inputs = settling->inputs;
    struct forecast forecast = { 0 };

    for (const struct read_input *input = inputs; input < inputs + count; input++) {
        struct object *object =
            input->bytes ? NULL : object_named(settling->context, input->layout.path);

        if (object && input->typed)
            forecast_add(&forecast, object, input->size - min_size(input->size, EXTENT_BYTES_MIN),
                         EXTENT_BYTES_MIN);
        else if (object && !layout_memo_knows(settling->memo, key_in_memo(settling, input)))
            forecast_add(&forecast, object, 0, HEAD_BYTES + HEAD_BYTES / 8); /* it reads ahead */
    }
    forecast_end(&forecast);
}

bool sniff_files(struct binder *binder, struct read_input *inputs, size_t count,
                 const struct read_options *options)
{
    struct settling *settling = BINDER_NEW(binder, struct settling);

    if (!settling)
        return false;
    settling->context = binder->context;
    settling->inputs = inputs;
    settling->options = options;
    settling->stage = binder->stage;
    settling->memo = binder->binding->layouts;
    forecast_sniffing(settling, count);

    bool ok = binder_defer(binder, settling_release, settling) &&
              parallel_for(binder->context, count, sniff_file, settling, binder->error);

    for (unsigned i = 0; i < binder->context->threads; i++)
        arena_release(&settling->scratch[i]);
    return ok;
}

/* Streams */

struct peek {
    struct gathering head;
    bool live;  /* it may never send as much as is wanted */
    bool brief; /* its first line says all */
    bool stopped, ended;
    uint64_t deadline;
};

static bool peek_is_enough(void *arg, struct batch *batch)
{
    struct peek *peek = arg;
    struct str text = batch_text(batch);

    buf_add_str(&peek->head.text, text);
    peek->head.text.failed |= !text.bytes;
    peek->ended = batch->origin.ends_file;
    peek->stopped = has_enough(&peek->head);
    if (peek->stopped || peek->head.skip || peek->deadline)
        return peek->stopped;

    size_t fresh = max_size(peek->head.start + 1, peek->head.text.len - text.len);
    struct str past = str_after(buf_str(&peek->head.text), min_size(fresh, peek->head.text.len));

    if (!memchr(past.bytes, '\n', past.len))
        return false;
    peek->deadline = peek->live ? clock_now() + PATIENCE_NANOSECONDS : 0;
    return peek->stopped = peek->brief;
}

bool sniff_stream(struct binder *binder, struct read_input *input,
                  const struct read_options *options)
{
    const struct format *format = input->layout.format;
    struct binder branch = binder_branch(binder);
    struct arena scratch = { 0 };
    struct peek peek = {
        gathering_for(&input->layout, options),
        .live = input->bytes->effects && !input->finite,
        .brief = format && format->shape == SHAPE_RECORDS && !options->skip_bad,
    };

    branch.head = input->bytes;

    bool ok = bind_recode(&branch, options->encoding) &&
              bind_peek_until(&branch, peek_is_enough, &peek, &peek.deadline);

    peek.ended |= !peek.stopped && (!peek.deadline || clock_now() < peek.deadline);
    ok = ok &&
         sniff(input, &peek.head, peek.ended, options,
               (struct head){ .arena = &scratch, .simd = binder->context->simd }, binder->error) &&
         (layout_keep(&input->layout, binder->arena) || error_memory(binder->error));
    input->bytes = branch.head;
    buf_release(&peek.head.text);
    arena_release(&scratch);
    return ok;
}

/* Sheets */

static enum flow gather_batch(void *head, UNUSED struct worker *worker, struct batch *batch)
{
    buf_add_str(&((struct gathering *)head)->text, batch->text);
    return has_enough(head) ? FLOW_DONE : FLOW_MORE;
}

/* The dialect is our own, and no text in a column changes what its stored numbers mean. */
bool sniff_sheet(struct binder *binder, struct read_input *input,
                 const struct read_options *options)
{
    struct read_options own = *options;
    struct gathering head = gathering_for(&input->layout, options);
    struct binder branch = binder_branch(binder);
    struct arena scratch = { 0 };

    own.format = input->layout.format;
    own.separator = ',';
    own.header_is_first |= range_has_rows(sheet_of(input, NULL)->range);
    own.omits_units = !options->has_footer_rows || options->footer_rows;
    own.decimal = options->decimal ? options->decimal : VALUE_DECIMAL_POINT;
    branch.head = input->bytes;

    bool ok = binder_visit(&branch, true, gather_batch, &head);
    struct head text = { .arena = &scratch, .simd = binder->context->simd };

    ok = ok && sniff(input, &head, !binder->context->partial, &own, text, binder->error) &&
         (layout_keep(&input->layout, binder->arena) || error_memory(binder->error));
    text.text = buf_str(&head.text);
    text.whole = !binder->context->partial && !has_enough(&head);
    ok = ok && check_sheet_layout(binder, input, text, options);

    buf_release(&head.text);
    arena_release(&scratch);
    return ok;
}

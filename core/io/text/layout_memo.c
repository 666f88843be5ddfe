/* The bytes of a memo are entries, each of which is followed by an encoded layout. */
#include "io/text/layout_memo.h"

#include "base/os/platform.h"
#include "format/layout_codec.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

struct entry {
    uint64_t key, is_empty, len;
};

struct key_text {
    char text[17];
};

static struct key_text text_of(uint64_t key)
{
    struct key_text made;

    snprintf(made.text, sizeof made.text, "%" PRIx64, key);
    return made;
}

bool layout_memo_open(struct layout_memo *memo, uint64_t seed, struct str earlier)
{
    *memo = (struct layout_memo){ seed, .lock = PTHREAD_MUTEX_INITIALIZER };
    for (struct entry entry; earlier.len >= sizeof entry;
         earlier = str_after(earlier, sizeof entry + entry.len)) {
        memcpy(&entry, earlier.bytes, sizeof entry);
        if (entry.len > earlier.len - sizeof entry)
            break;
        if (!dict_put(&memo->known, text_of(entry.key).text, (void *)earlier.bytes))
            return false;
    }
    return true;
}

void layout_memo_close(void *memo)
{
    dict_release(&((struct layout_memo *)memo)->known, NULL);
    buf_release(&((struct layout_memo *)memo)->bytes);
}

uint64_t layout_memo_key(const struct layout_memo *memo, struct context *context,
                         const struct stage *stage, const char *path)
{
    const struct listener *listener = &context->listener;
    struct stat info;

    if (memo && stage && memo->is_for_tasks)
        return XXH3_64bits_withSeed(path, strlen(path),
                                    XXH3_64bits(stage->text.bytes, stage->text.len));
    if (!memo || !stage || !listener->read_file || stat(path, &info))
        return 0;
    listener->read_file(listener->self, path, &info);

    struct timespec modified = stat_modified(&info), changed = stat_changed(&info);
    const int64_t words[] = {
        info.st_size,
        (int64_t)info.st_ino,
        modified.tv_sec,
        modified.tv_nsec,
        changed.tv_sec,
        changed.tv_nsec,
        (int64_t)XXH3_64bits(path, strlen(path)),
        (int64_t)XXH3_64bits(stage->text.bytes, stage->text.len),
    };

    return XXH3_64bits_withSeed(words, sizeof words, memo->seed);
}

bool layout_memo_knows(const struct layout_memo *memo, uint64_t key)
{
    return key && dict_get(&memo->known, text_of(key).text);
}

bool layout_memo_recall(const struct layout_memo *memo, uint64_t key, struct read_input *input,
                        struct arena *arena)
{
    const char *bytes = key ? dict_get(&memo->known, text_of(key).text) : NULL;
    struct layout layout = { .path = input->layout.path };
    struct entry entry;

    if (!bytes)
        return false;
    memcpy(&entry, bytes, sizeof entry);
    if (!layout_decode(&layout, (struct str){ bytes + sizeof entry, entry.len }, arena))
        return false;
    input->layout = layout;
    input->empty = entry.is_empty;
    return true;
}

void layout_memo_add(struct layout_memo *memo, uint64_t key, const struct read_input *input)
{
    struct buf layout = { 0 };

    if (!key || input->typed)
        return;
    layout_encode(&input->layout, &layout);
    if (!layout.failed) {
        pthread_mutex_lock(&memo->lock);
        buf_add(&memo->bytes, &(struct entry){ key, input->empty, layout.len },
                sizeof(struct entry));
        buf_add_str(&memo->bytes, buf_str(&layout));
        pthread_mutex_unlock(&memo->lock);
    }
    buf_release(&layout);
}

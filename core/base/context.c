#include "base/context.h"

#include "base/number.h"
#include "base/os/file.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

uint64_t clock_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void context_note(struct context *context, const char *format, ...)
{
    char text[4096];
    va_list args;

    if (!context->listener.note)
        return;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    context->listener.note(context->listener.self, text);
}

bool budget_reserve(struct context *context, size_t bytes)
{
    size_t used = atomic_load(&context->memory_used);

    do {
        if (used > context->memory || bytes > context->memory - used)
            return false;
    } while (!atomic_compare_exchange_weak(&context->memory_used, &used, used + bytes));
    return true;
}

void budget_force(struct context *context, size_t bytes)
{
    atomic_fetch_add(&context->memory_used, bytes);
}

void budget_return(struct context *context, size_t bytes)
{
    atomic_fetch_sub(&context->memory_used, bytes);
}

static size_t group_limit(struct str group)
{
    char path[PATH_MAX];
    struct buf text = { 0 };
    struct number limit = { NUMBER_NONE };

    snprintf(path, sizeof path, "/sys/fs/cgroup%.*s/memory.max", STR_ARG(group));
    if (file_read(path, &text))
        limit = number_read(str_trim(buf_str(&text)));
    buf_release(&text);
    return limit.kind == NUMBER_INT ? (size_t)limit.integer : SIZE_MAX;
}

size_t budget_default(void)
{
    size_t limit = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    struct buf groups = { 0 };
    const char *text = file_read("/proc/self/cgroup", &groups) ? buf_text(&groups) : NULL;
    const char *path = text ? strstr(text, "0::/") : NULL;

    if (path) {
        path += strlen("0::");

        /* A limit on any group above this one binds it too. */
        struct str group = str_between(path, strchrnul(path, '\n'));

        for (size_t len = 0; len <= group.len; len++)
            if (len == group.len || path[len] == '/')
                limit = min_size(limit, group_limit((struct str){ path, len }));
    }
    buf_release(&groups);
    return limit / 2;
}

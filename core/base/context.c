#include "base/context.h"

#include "base/os/platform.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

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

size_t budget_default(void)
{
    return memory_allowed() / 2;
}

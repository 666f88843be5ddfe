#include "session/settings.h"

#include "base/limits.h"
#include "base/number.h"
#include "base/os/parallel.h"
#include "base/os/platform.h"
#include "base/os/system.h"

#include <limits.h>
#include <unistd.h>

/* A chunk, its index and its output stay in a core's own cache together. */
enum { CHUNK_BYTES = 256 << 10 };

static bool resolve_threads(struct context *settings, unsigned given, struct error *err)
{
    const char *text = given ? NULL : from_environment("WEIR_THREADS");
    struct number n =
        text ? number_read(str_of(text))
             : (struct number){ NUMBER_INT, .integer = given ? given : processors_available() };

    if (n.kind != NUMBER_INT || n.integer < 1 || n.integer > LIMIT_THREADS)
        return error_spell(err, NO_SPAN, "the number of threads must be from 1 to %d",
                           LIMIT_THREADS);
    settings->threads = (unsigned)n.integer;
    return true;
}

static bool resolve_memory(struct context *settings, const char *given, struct error *err)
{
    const char *text = given ? given : from_environment("WEIR_MEMORY");
    uint64_t bytes = 0;

    if (text && (!number_read_size(str_of(text), &bytes) || !bytes)) {
        (void)error_spell(err, NO_SPAN, "%s is not an amount of memory", text);
        return error_hint(err, "write it as 512M or 2G");
    }
    settings->memory = text ? bytes : budget_default();
    return true;
}

struct str program_folder(struct arena *arena)
{
    char program[PATH_MAX];
    const char *slash = program_path(program, sizeof program) ? strrchr(program, '/') : NULL;

    return arena_str(arena, slash ? str_between(program, slash) : STR("."));
}

/* Beside the program where it was built; else where it is installed. */
static const char *find_share(struct arena *arena)
{
    struct str folder = program_folder(arena);
    const char *beside =
        folder.bytes ? arena_printf(arena, "%s/share/preludes", folder.bytes).bytes : NULL;

    if (!beside)
        return NULL;
    if (!access(beside, F_OK))
        return arena_printf(arena, "%s/share", folder.bytes).bytes;

    /* The folder's path holds no link, so its parent is a prefix of it. */
    const char *slash = strrchr(folder.bytes, '/');

    folder.len = slash ? (size_t)(slash - folder.bytes) : 0;
    return arena_printf(arena, "%.*s/share/weir", STR_ARG(folder)).bytes;
}

bool settings_resolve(struct context *settings, const struct weir_options *options,
                      struct arena *arena, struct error *err)
{
    const char *simd = options->simd ? options->simd : from_environment("WEIR_SIMD");
    const char *rules = from_environment("WEIR_RULES");

    if (!(settings->simd = simd_choose(simd)))
        return error_spell(err, NO_SPAN, "this processor cannot run the %s SIMD code", simd);
    settings->rules_off = options->rules_off || (rules && !strcmp(rules, "off"));
    settings->chunk_bytes = options->chunk_bytes ? options->chunk_bytes : CHUNK_BYTES;
    settings->share = find_share(arena);
    settings->master = options->master ? arena_str(arena, str_of(options->master)).bytes : NULL;
    settings->session = options->session ? arena_str(arena, str_of(options->session)).bytes : NULL;
    if (!settings->share || (options->master && !settings->master) ||
        (options->session && !settings->session))
        return error_memory(err);
    return resolve_threads(settings, options->threads, err) &&
           resolve_memory(settings, options->memory, err);
}

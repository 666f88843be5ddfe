#include "io/database/postgres/connection.h"

#include "base/os/parallel.h"
#include "base/redact.h"
#include "io/database/sql.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

static const char *const names[] = { POSTGRES_FUNCTIONS(LIBRARY_NAME) NULL };
static const struct library library = { "libpq.so.5", "libpq5", names };

enum { POLL_MS = 20, CANCEL_WAIT_MS = 250 };

/* Errors */

/* libpq's messages take several lines, of which the first says what happened. */
static bool fail_with(const struct postgres *postgres, const char *message, struct error *err)
{
    bool is_lost = postgres->link && postgres->PQstatus(postgres->link) == CONNECTION_BAD;

    return error_failed(err, "%s %s: %.*s",
                        !postgres->link    ? "cannot connect to"
                        : is_lost          ? "lost the connection to"
                        : postgres->writes ? "cannot write"
                                           : "cannot read",
                        postgres->shown, (int)strcspn(message, "\n"), message);
}

bool postgres_failed(const struct postgres *postgres, struct error *err)
{
    return fail_with(postgres, postgres->PQerrorMessage(postgres->link), err);
}

static bool result_failed(const struct postgres *postgres, struct error *err)
{
    const char *message = postgres->PQresultErrorField(postgres->result, PG_DIAG_MESSAGE_PRIMARY);
    const char *more = postgres->PQresultErrorField(postgres->result, PG_DIAG_MESSAGE_DETAIL);

    if (!more)
        more = postgres->PQresultErrorField(postgres->result, PG_DIAG_MESSAGE_HINT);
    fail_with(postgres, message ? message : postgres->PQresultErrorMessage(postgres->result), err);
    return more && error_hint(err, "%.*s", (int)strcspn(more, "\n"), more);
}

/* Calls that block */

/*
 * libpq blocks while it looks up a host or sends a cancel request. Such a call runs on a thread,
 * and whichever side leaves last frees it. A thread that is left behind must stay out of TLS and
 * Kerberos, whose exit handlers would crash it, so the caller does the handshake itself.
 */
struct blocking_call {
    struct postgres postgres; /* for its functions, and the link that is made */
    PGcancel *cancel;         /* to send; or NULL, to connect */
    atomic_bool has_left;     /* either side */
    char url[];
};

static void call_free(struct blocking_call *call)
{
    call->postgres.PQfreeCancel(call->cancel);
    call->postgres.PQfinish(call->postgres.link);
    free(call);
}

static void *call_run(void *arg)
{
    struct blocking_call *call = arg;
    const char *keys[] = { "dbname", "fallback_application_name", "client_encoding", NULL };
    const char *values[] = { call->url, "weir", "UTF8", NULL };
    char ignored[256];

    if (call->cancel)
        call->postgres.PQcancel(call->cancel, ignored, sizeof ignored);
    else
        call->postgres.link = call->postgres.PQconnectStartParams(keys, values, true);
    if (atomic_exchange(&call->has_left, true))
        call_free(call);
    return NULL;
}

/* Start to connect, or send a cancel request. Gives the new link, if it was waited for. */
static PGconn *call_blocking(const struct postgres *postgres, const char *url, PGcancel *cancel,
                             struct error *err)
{
    struct blocking_call *call = calloc(1, sizeof *call + strlen(url) + 1);
    uint64_t deadline = clock_now() + CANCEL_WAIT_MS * MILLISECOND;
    pthread_t thread;

    if (!call) {
        postgres->PQfreeCancel(cancel);
        error_memory(err);
        return NULL;
    }
    call->postgres = *postgres;
    call->postgres.link = NULL;
    call->cancel = cancel;
    memcpy(call->url, url, strlen(url));
    if (!thread_start(&thread, call_run, call, err)) {
        call_free(call);
        return NULL;
    }
    while (!call->has_left &&
           (cancel ? clock_now() < deadline : context_check(postgres->context, err)))
        poll(NULL, 0, 1);
    if (!atomic_exchange(&call->has_left, true)) {
        pthread_detach(thread);
        return NULL;
    }
    pthread_join(thread, NULL);

    PGconn *link = call->postgres.link;

    call->postgres.link = NULL;
    call_free(call);
    if (!link)
        error_memory(err);
    return link;
}

/* Connecting */

/* libpq's own messages would quote a password that it cannot parse, or takes for a host. */
static bool is_well_formed(struct postgres *postgres, const char *url)
{
    const char *rest = strstr(url, "://") + strlen("://"), *at = strrchr(rest, '@');
    PQconninfoOption *options = postgres->PQconninfoParse(url, NULL);
    bool parses = options;

    postgres->PQconninfoFree(options);
    return parses && (!at || at == strpbrk(rest, "@/") || !memchr(rest, ':', (size_t)(at - rest)));
}

const char *postgres_check_url(struct arena *arena, struct str url, struct error *err)
{
    struct postgres postgres;
    struct buf text = { 0 };

    if (!library_load(&library, &postgres, err))
        return NULL;
    if (!is_well_formed(&postgres, url.bytes)) {
        (void)error_spell(err, NO_SPAN, "the URL is malformed, or has an unknown parameter");
        (void)error_hint(err, "write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with %%40 for "
                              "any other @, %%2F for / and %%25 for %%");
        return NULL;
    }
    redact_shown(&text, url);

    const char *shown = text.failed ? NULL : arena_str(arena, buf_str(&text)).bytes;

    buf_release(&text);
    if (!shown)
        error_memory(err);
    return shown;
}

static void ignore_notice(UNUSED void *arg, UNUSED const char *message)
{
}

/*
 * The settings fix how values are spelled within text and JSON. A database in SQL_ASCII has no
 * encoding to convert from, so its bytes pass as they are.
 */
static bool begin(struct postgres *postgres, struct error *err)
{
    const char *encoding = postgres->PQparameterStatus(postgres->link, "server_encoding");
    struct buf sql = { 0 };

    buf_printf(&sql,
               "BEGIN%s; SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = iso_8601;"
               " SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex;"
               " SET LOCAL client_encoding = %s",
               postgres->writes ? "" : " READ ONLY",
               encoding && !strcmp(encoding, "SQL_ASCII") ? "SQL_ASCII" : "UTF8");

    bool ok = buf_text(&sql)
                  ? postgres_await(postgres, postgres->PQsendQuery(postgres->link, sql.bytes), err)
                  : error_memory(err);

    buf_release(&sql);
    return ok;
}

/* Of connect_timeout, which libpq leaves to a caller that polls; or 0 for none. */
static uint64_t patience_of(const struct postgres *postgres, PGconn *link)
{
    PQconninfoOption *options = postgres->PQconninfo(link);
    long seconds = 0;

    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        if (option->val && !strcmp(option->keyword, "connect_timeout"))
            seconds = strtol(option->val, NULL, 10);
    postgres->PQconninfoFree(options);
    return seconds > 0 && seconds < INT_MAX ? (uint64_t)seconds * 1000 * MILLISECOND : 0;
}

/* A socket that is late is shut down, on which libpq tries any other address. */
static bool shake_hands(const struct postgres *postgres, PGconn *link, struct error *err)
{
    PostgresPollingStatusType wanted =
        postgres->PQstatus(link) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    uint64_t patience = patience_of(postgres, link);
    bool is_late = false;

    while (wanted != PGRES_POLLING_OK && wanted != PGRES_POLLING_FAILED) {
        struct pollfd socket = { postgres->PQsocket(link),
                                 wanted == PGRES_POLLING_READING ? POLLIN : POLLOUT };
        uint64_t start = clock_now();

        for (is_late = false; !is_late && poll(&socket, 1, POLL_MS) <= 0;) {
            if (!context_check(postgres->context, err))
                return false;
            is_late = patience && clock_now() - start > patience;
        }
        if (is_late)
            shutdown(socket.fd, SHUT_RDWR);
        wanted = postgres->PQconnectPoll(link);
    }
    if (wanted == PGRES_POLLING_OK && !postgres->PQsetnonblocking(link, true))
        return true;
    return fail_with(postgres,
                     is_late ? "no answer within connect_timeout" : postgres->PQerrorMessage(link),
                     err);
}

bool postgres_open(struct postgres *postgres, struct context *context, const char *url,
                   const char *shown, bool writes, struct error *err)
{
    *postgres = (struct postgres){ .context = context, .shown = shown, .writes = writes };
    if (!library_load(&library, postgres, err))
        return false;

    PGconn *link = call_blocking(postgres, url, NULL, err);

    if (!link)
        return false;
    postgres->PQsetNoticeProcessor(link, ignore_notice, NULL);
    if (!shake_hands(postgres, link, err)) {
        postgres->PQfinish(link);
        return false;
    }
    postgres->link = link;
    return begin(postgres, err);
}

/* A server notices that its client has gone only when it next writes, so it must be told. */
void postgres_close(struct postgres *postgres)
{
    struct error ignored;

    if (!postgres->link)
        return;

    PGcancel *cancel = postgres->PQtransactionStatus(postgres->link) == PQTRANS_ACTIVE
                           ? postgres->PQgetCancel(postgres->link)
                           : NULL;

    if (cancel)
        call_blocking(postgres, "", cancel, &ignored);
    postgres->PQclear(postgres->result);
    postgres->PQfinish(postgres->link);
    *postgres = (struct postgres){ 0 };
}

/* Statements */

static bool wait_for(struct postgres *postgres, short events, struct error *err)
{
    struct pollfd socket = { postgres->PQsocket(postgres->link), events };

    if (socket.fd >= 0)
        poll(&socket, 1, POLL_MS);
    return context_check(postgres->context, err) &&
           (postgres->PQconsumeInput(postgres->link) || postgres_failed(postgres, err));
}

bool postgres_poll(struct postgres *postgres, struct error *err)
{
    return wait_for(postgres, POLLIN, err);
}

bool postgres_flush(struct postgres *postgres, struct error *err)
{
    int left;

    while ((left = postgres->PQflush(postgres->link)) > 0)
        if (!wait_for(postgres, POLLIN | POLLOUT, err))
            return false;
    return !left || postgres_failed(postgres, err);
}

bool postgres_await(struct postgres *postgres, int sent, struct error *err)
{
    if (sent != 1)
        return postgres_failed(postgres, err);
    if (!postgres_flush(postgres, err))
        return false;
    for (;;) {
        while (postgres->PQisBusy(postgres->link))
            if (!postgres_poll(postgres, err))
                return false;

        PGresult *result = postgres->PQgetResult(postgres->link);

        if (!result)
            return true;
        postgres->PQclear(postgres->result);
        postgres->result = result;

        ExecStatusType status = postgres->PQresultStatus(result);

        if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT)
            return true;
        if (status > PGRES_TUPLES_OK)
            return result_failed(postgres, err);
    }
}

bool postgres_ask(struct postgres *postgres, const char *sql, const char *text, struct error *err)
{
    if (!sql)
        return error_memory(err);
    return postgres_await(
        postgres,
        postgres->PQsendQueryParams(postgres->link, sql, text != NULL, NULL, &text, NULL, NULL, 0),
        err);
}

/* Names */

/* Take a name up to a dot, or one in double quotes; or with `is_last`, all that is left. */
static const char *read_name(const char *at, bool is_last, struct buf *name)
{
    const char *start = at;

    for (at += *at == '"'; *start == '"' && *at; at++) {
        if (*at == '"' && (!at[1] || (at[1] == '.' && !is_last)))
            return at + 1;
        at += at[0] == '"' && at[1] == '"';
        buf_add_byte(name, *at);
    }
    name->len = 0;
    buf_add(name, start, strcspn(start, is_last ? "" : "."));
    return start + name->len;
}

const char *postgres_table_name(struct arena *arena, const char *name, struct error *err)
{
    struct buf parts[2] = { 0 }, sql = { 0 };
    const char *rest = read_name(name, false, &parts[0]), *quoted = NULL;
    size_t count = *rest ? 2 : 1;
    bool fits = true;

    if (*rest)
        read_name(rest + 1, true, &parts[1]);
    for (size_t i = 0; i < count; i++) {
        fits &= parts[i].len && parts[i].len <= POSTGRES_NAME_BYTES;
        buf_add_text(&sql, i ? "." : "");
        sql_add_quoted(&sql, buf_str(&parts[i]), '"');
        sql.failed |= parts[i].failed;
        buf_release(&parts[i]);
    }
    if (fits && !sql.failed)
        quoted = arena_str(arena, buf_str(&sql)).bytes;
    if (!fits)
        (void)error_spell(err, NO_SPAN, "the name of a table or a schema takes 1 to %d bytes",
                          POSTGRES_NAME_BYTES);
    else if (!quoted)
        error_memory(err);
    buf_release(&sql);
    return quoted;
}

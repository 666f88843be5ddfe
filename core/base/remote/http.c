/*
 * Each request borrows a connection from a pool, and drives it on the caller's thread through
 * libcurl's multi interface, so that it can look for cancellation and silence between polls. A GET
 * that breaks off is resumed at the first byte that its sink has not had. libcurl decodes no body:
 * it would let a cut-off gzip stream pass as whole.
 */
#include "base/remote/http.h"

#include "base/os/library.h"
#include "base/os/system.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    POLL_MILLISECONDS = 20,
    SILENCE_SECONDS = 60,
    BRIEF_SECONDS = 3,
    RETRIES = 5,
    FIRST_PAUSE_MILLISECONDS = 200,
    PAUSE_SECONDS_MAX = 60,
    REDIRECTS_MAX = 50,
    BUFFER_BYTES = 256 << 10,
    BODY_BYTES_MAX = 16 << 20, /* that no sink takes */
};

/* clang-format off */
#define FUNCTIONS(X) \
    X(curl_global_init) X(curl_easy_init) X(curl_easy_reset) X(curl_easy_setopt) \
    X(curl_easy_getinfo) X(curl_easy_strerror) X(curl_easy_cleanup) X(curl_multi_init) \
    X(curl_multi_add_handle) X(curl_multi_perform) X(curl_multi_poll) X(curl_multi_info_read) \
    X(curl_multi_remove_handle) X(curl_multi_cleanup)
/* clang-format on */

struct libcurl {
    FUNCTIONS(LIBRARY_POINTER)
};

struct connection {
    struct connection *next;
    CURLM *multi; /* it holds the sockets between requests */
    CURL *easy;
};

struct http {
    struct libcurl lib;
    struct context *context;
    unsigned silence_seconds, retries;
    atomic_bool has_connected; /* until then, a refused connection is no passing fault */
    pthread_mutex_t lock;
    struct connection *idle;
};

/* A request, over all its attempts. */
struct exchange {
    struct http *http;
    const struct http_request *request;
    struct http_response *response;
    struct error *err;
    struct connection *connection;
    struct http_version version; /* as first known */
    uint64_t next;               /* the offset of the byte that the sink wants */
    bool is_resumable;
    struct attempt {
        uint64_t heard;    /* when the server last sent or took a byte */
        uint64_t position; /* of the next byte of the body, once that has begun */
        bool has_begun, was_secure;
        bool has_failed; /* a callback has set the error */
        bool may_retry;
        char range[48], problem[CURL_ERROR_SIZE];
        struct curl_slist headers[COUNT_OF(((struct http_request *)0)->headers)];
    } attempt;
};

/* The pool */

static bool read_setting(const char *name, unsigned *value, struct error *err)
{
    const char *text = from_environment(name);

    if (!text)
        return true;
    if (strlen(text) > 6 || text[strspn(text, "0123456789")])
        return error_failed(err, "%s must be a whole number below a million", name);
    *value = (unsigned)strtoul(text, NULL, 10);
    return true;
}

struct http *http_new(struct context *context, struct error *err)
{
    static const char *const names[] = { FUNCTIONS(LIBRARY_NAME) NULL };
    static const struct library library = { "libcurl.so.4", "libcurl4", names };
    struct http made = { .context = context, SILENCE_SECONDS, RETRIES };

    if (!read_setting("WEIR_HTTP_TIMEOUT", &made.silence_seconds, err) ||
        !read_setting("WEIR_HTTP_RETRIES", &made.retries, err) ||
        !library_load(&library, &made.lib, err))
        return NULL;

    struct http *http = made.lib.curl_global_init(CURL_GLOBAL_DEFAULT) ? NULL : malloc(sizeof made);

    if (!http) {
        error_memory(err);
        return NULL;
    }
    *http = made;
    pthread_mutex_init(&http->lock, NULL);
    return http;
}

static void connection_free(const struct libcurl *lib, struct connection *connection)
{
    lib->curl_easy_cleanup(connection->easy);
    lib->curl_multi_cleanup(connection->multi);
    free(connection);
}

void http_free(struct http *http)
{
    while (http && http->idle) {
        struct connection *connection = http->idle;

        http->idle = connection->next;
        connection_free(&http->lib, connection);
    }
    free(http);
}

static struct connection *borrow_connection(struct http *http)
{
    pthread_mutex_lock(&http->lock);

    struct connection *connection = http->idle;

    if (connection)
        http->idle = connection->next;
    pthread_mutex_unlock(&http->lock);
    if (connection)
        return connection;
    connection = malloc(sizeof *connection);
    if (!connection)
        return NULL;
    *connection =
        (struct connection){ NULL, http->lib.curl_multi_init(), http->lib.curl_easy_init() };
    if (connection->multi && connection->easy)
        return connection;
    connection_free(&http->lib, connection);
    return NULL;
}

static void return_connection(struct http *http, struct connection *connection)
{
    pthread_mutex_lock(&http->lock);
    connection->next = http->idle;
    http->idle = connection;
    pthread_mutex_unlock(&http->lock);
}

/* Headers */

uint64_t http_hash_etag(struct str etag)
{
    if (str_starts_with(etag, STR("W/")))
        etag = str_after(etag, 2);
    if (etag.len > 1 && etag.bytes[0] == '"') /* a listing may leave out the quotes */
        etag = (struct str){ etag.bytes + 1, etag.len - 2 };
    return etag.len ? XXH3_64bits(etag.bytes, etag.len) : 0;
}

/* A number, or HTTP_UNKNOWN if the text does not start with one. */
static uint64_t number_at(const char *text)
{
    return text && is_digit(*text) ? strtoull(text, NULL, 10) : HTTP_UNKNOWN;
}

static void note_header(struct http_response *response, const char *name, const char *value)
{
    const char *space = strchr(value, ' '), *slash = strchr(value, '/');

    if (!strcasecmp(name, "Content-Length") && !response->is_range) {
        response->version.size = number_at(value);
    } else if (!strcasecmp(name, "Content-Range") && space && slash) {
        response->is_range = true;
        response->offset = number_at(space + 1);
        response->version.size = number_at(slash + 1);
    } else if (!strcasecmp(name, "ETag")) {
        response->version.etag = http_hash_etag(str_of(value));
        snprintf(response->etag, sizeof response->etag, "%s", value);
    } else if (!strcasecmp(name, "Last-Modified")) {
        response->version.modified = XXH3_64bits(value, strlen(value));
    } else if (!strcasecmp(name, "Content-Encoding")) {
        snprintf(response->encoding, sizeof response->encoding, "%s", value);
    } else if (!strcasecmp(name, "Accept-Ranges")) {
        response->accepts_ranges = !strcasecmp(value, "bytes");
    } else if (!strcasecmp(name, "Retry-After") && is_digit(*value)) {
        response->retry_after = (unsigned)min_size(number_at(value), UINT32_MAX);
    } else if (!strcasecmp(name, "x-amz-bucket-region")) {
        snprintf(response->region, sizeof response->region, "%s", value);
    }
    response->is_resumable = *response->etag && *response->etag != 'W' && !*response->encoding;
}

static void start_response(struct http_response *response, long status)
{
    buf_release(&response->body);
    *response =
        (struct http_response){ status, { HTTP_UNKNOWN }, status == 206 ? HTTP_UNKNOWN : 0 };
}

/* Each redirection, and a proxy's answer, starts with a status line of its own. */
static size_t hear_header(const char *bytes, UNUSED size_t one, size_t len, void *arg)
{
    struct exchange *exchange = arg;
    struct str text = str_trim((struct str){ bytes, len });
    char line[256];

    snprintf(line, sizeof line, "%.*s", STR_ARG(text));
    exchange->attempt.heard = clock_now();
    exchange->http->has_connected = true;

    char *space = strchr(line, ' '), *colon = strchr(line, ':');

    if (space && str_starts_with(text, STR("HTTP/"))) {
        start_response(exchange->response, strtol(space, NULL, 10));
    } else if (colon) {
        *colon++ = '\0';
        note_header(exchange->response, line, colon + strspn(colon, " \t"));
    }
    return len;
}

/* Bodies */

static bool is_success(long status)
{
    return status >= 200 && status < 300;
}

static bool versions_differ(struct http_version a, struct http_version b)
{
    if (a.size != HTTP_UNKNOWN && b.size != HTTP_UNKNOWN && a.size != b.size)
        return true;
    return a.etag && b.etag ? a.etag != b.etag
                            : a.modified && b.modified && a.modified != b.modified;
}

static bool error_changed(const struct exchange *exchange)
{
    return error_failed(exchange->err, "%s changed while it was read", exchange->request->name);
}

static bool asks_for_range(const struct exchange *exchange)
{
    return exchange->request->to || exchange->next;
}

/* Check that a body is of the right version, and has the next byte. It may start earlier. */
static bool begin_body(struct exchange *exchange)
{
    const struct http_response *response = exchange->response;

    exchange->attempt.has_begun = true;
    exchange->attempt.position = response->offset;
    if (response->offset > exchange->next || (response->status == 206 && !asks_for_range(exchange)))
        return error_failed(exchange->err,
                            "cannot read %s: the server answered 206, with a part "
                            "that was not asked for",
                            exchange->request->name);
    if (str_in_list(str_of(response->encoding), "br deflate compress"))
        return error_failed(exchange->err, "%s is encoded as %s, which weir cannot decode",
                            exchange->request->name, response->encoding);
    if (!exchange->request->version && exchange->next == exchange->request->from) {
        exchange->version = response->version;
        exchange->is_resumable = response->is_resumable;
    }
    return !versions_differ(exchange->version, response->version) || error_changed(exchange);
}

/* The offset at which the sink has had all; or HTTP_UNKNOWN. */
static uint64_t end_of(const struct exchange *exchange)
{
    return min_size(exchange->request->to ? exchange->request->to : HTTP_UNKNOWN,
                    exchange->version.size);
}

static bool pass_to_sink(struct exchange *exchange, struct str bytes)
{
    const struct http_request *request = exchange->request;

    if (!exchange->attempt.has_begun && !begin_body(exchange))
        return false;

    uint64_t start = exchange->attempt.position;

    exchange->attempt.position += bytes.len;
    bytes = str_after(bytes, min_size(exchange->next - min_size(start, exchange->next), bytes.len));
    bytes.len = min_size(bytes.len, end_of(exchange) - exchange->next);
    exchange->next += bytes.len;
    return request->sink(request->arg, exchange->response, bytes, exchange->err);
}

bool http_collect(void *arg, UNUSED const struct http_response *response, struct str bytes,
                  struct error *err)
{
    struct buf *into = arg;

    buf_add_str(into, bytes);
    return !into->failed || error_memory(err);
}

/* To give less than `len` ends the transfer, as when a server ignores the end of a range. */
static size_t hear_body(const char *bytes, UNUSED size_t one, size_t len, void *arg)
{
    struct exchange *exchange = arg;
    struct http_response *response = exchange->response;
    struct str piece = { bytes, len };
    bool ok;

    if (exchange->request->sink && is_success(response->status))
        ok = pass_to_sink(exchange, piece);
    else if (response->body.len < BODY_BYTES_MAX)
        ok = http_collect(&response->body, response, piece, exchange->err);
    else
        ok = error_failed(exchange->err, "the server's answer for %s is too long",
                          exchange->request->name);
    exchange->attempt.has_failed = !ok;
    exchange->attempt.heard = clock_now(); /* the time that the sink took was no silence */
    return ok && exchange->attempt.position <= end_of(exchange) ? len : 0;
}

/* One attempt */

/* This runs before each request of a chain of redirections. */
static int refuse_downgrade(void *arg, UNUSED char *server, UNUSED char *local,
                            UNUSED int server_port, UNUSED int local_port)
{
    struct exchange *exchange = arg;
    const char *url = NULL;

    exchange->http->lib.curl_easy_getinfo(exchange->connection->easy, CURLINFO_EFFECTIVE_URL, &url);

    bool is_secure = url && !strncasecmp(url, "https:", 6);

    if (exchange->attempt.was_secure && !is_secure) {
        (void)error_failed(exchange->err, "%s redirects from https to http",
                           exchange->request->name);
        exchange->attempt.has_failed = true;
        return CURL_PREREQFUNC_ABORT;
    }
    exchange->attempt.was_secure = is_secure;
    return CURL_PREREQFUNC_OK;
}

static int close_on_exec(UNUSED void *arg, curl_socket_t socket, UNUSED curlsocktype purpose)
{
    return fcntl(socket, F_SETFD, FD_CLOEXEC) ? CURL_SOCKOPT_ERROR : CURL_SOCKOPT_OK;
}

static struct curl_slist *link_headers(struct exchange *exchange)
{
    struct curl_slist *first = NULL, *links = exchange->attempt.headers;

    for (size_t i = 0; i < COUNT_OF(exchange->request->headers); i++) {
        if (!exchange->request->headers[i])
            continue;
        links[i] = (struct curl_slist){ (char *)exchange->request->headers[i], first };
        first = &links[i];
    }
    return first;
}

static const char *spell_range(struct exchange *exchange)
{
    char *range = exchange->attempt.range;
    size_t room = sizeof exchange->attempt.range;

    if (exchange->request->to)
        snprintf(range, room, "%" PRIu64 "-%" PRIu64, exchange->next, exchange->request->to - 1);
    else
        snprintf(range, room, "%" PRIu64 "-", exchange->next);
    return asks_for_range(exchange) ? range : NULL;
}

#define SET(option, value)                                                                         \
    (refused |= exchange->http->lib.curl_easy_setopt(exchange->connection->easy, option, value))

static bool set_request(struct exchange *exchange)
{
    const struct http_request *request = exchange->request;
    unsigned refused = 0;

    SET(CURLOPT_URL, request->url);
    SET(CURLOPT_CUSTOMREQUEST, request->method);
    SET(CURLOPT_HTTPHEADER, link_headers(exchange));
    SET(CURLOPT_RANGE, spell_range(exchange));
    SET(CURLOPT_FOLLOWLOCATION, (long)request->follows_redirects);
    SET(CURLOPT_PATH_AS_IS, (long)!request->follows_redirects);
    if (request->body.bytes) {
        SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
        SET(CURLOPT_POSTFIELDS, request->body.bytes);
    }
    if (request->signature) {
        SET(CURLOPT_AWS_SIGV4, request->signature);
        SET(CURLOPT_USERNAME, request->key_id);
        SET(CURLOPT_PASSWORD, request->secret);
    }
    return !refused;
}

/* libcurl knows only the place on the system where it was built, and a wheel takes it to others. */
static const char *system_certificates(void)
{
    static const char *const places[] = {
        "/etc/ssl/certs/ca-certificates.crt", /* Debian, Ubuntu, Arch */
        "/etc/pki/tls/certs/ca-bundle.crt",   /* Red Hat, Fedora */
        "/etc/ssl/ca-bundle.pem",             /* SUSE */
        "/etc/ssl/cert.pem",
    };

    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (!access(places[i], R_OK))
            return places[i];
    return NULL;
}

/* The variables that name certificates are those of the curl program. libcurl reads the proxies'.
 */
static bool set_transport(struct exchange *exchange)
{
    const char *bundle = exchange->request->certificates,
               *folder = from_environment("SSL_CERT_DIR");
    unsigned refused = 0;

    bundle = bundle ? bundle : from_environment("CURL_CA_BUNDLE");
    bundle = bundle ? bundle : from_environment("SSL_CERT_FILE");
    bundle = bundle ? bundle : system_certificates();
    if (bundle) {
        SET(CURLOPT_CAINFO, bundle);
        SET(CURLOPT_PROXY_CAINFO, bundle);
    }
    if (folder)
        SET(CURLOPT_CAPATH, folder);
    SET(CURLOPT_PROTOCOLS_STR, "http,https");
    SET(CURLOPT_MAXREDIRS, (long)REDIRECTS_MAX);
    SET(CURLOPT_USERAGENT, "weir");
    SET(CURLOPT_NOSIGNAL, 1L);
    SET(CURLOPT_QUICK_EXIT, 1L); /* Ctrl-C does not wait for the lookup of a name */
    SET(CURLOPT_TCP_KEEPALIVE, 1L);
    SET(CURLOPT_BUFFERSIZE, (long)BUFFER_BYTES);
    SET(CURLOPT_UPLOAD_BUFFERSIZE, (long)BUFFER_BYTES);
    SET(CURLOPT_ERRORBUFFER, exchange->attempt.problem);
    SET(CURLOPT_SOCKOPTFUNCTION, close_on_exec);
    SET(CURLOPT_PREREQFUNCTION, refuse_downgrade);
    SET(CURLOPT_PREREQDATA, exchange);
    SET(CURLOPT_HEADERFUNCTION, hear_header);
    SET(CURLOPT_HEADERDATA, exchange);
    SET(CURLOPT_WRITEFUNCTION, hear_body);
    SET(CURLOPT_WRITEDATA, exchange);
    return !refused;
}

static const char *verb_of(const struct exchange *exchange)
{
    return exchange->request->method ? "write" : "read";
}

static bool is_still_wanted(const struct exchange *exchange)
{
    const struct http_request *request = exchange->request;

    if (request->stop && *request->stop)
        return error_interrupted(exchange->err);
    return request->outlasts_cancellation || context_check(exchange->http->context, exchange->err);
}

static bool is_brief(const struct exchange *exchange)
{
    const atomic_bool *cancel = exchange->http->context->cancel;

    return exchange->request->is_brief || (cancel && *cancel);
}

static bool check_silence(struct exchange *exchange)
{
    unsigned limit = is_brief(exchange) ? BRIEF_SECONDS : exchange->http->silence_seconds;

    if (!limit || clock_now() - exchange->attempt.heard < 1000 * MILLISECOND * limit)
        return true;
    (void)error_failed(exchange->err, "cannot %s %s: the server was silent for %u s",
                       verb_of(exchange), exchange->request->name, limit);
    return error_hint(exchange->err, "WEIR_HTTP_TIMEOUT sets that limit, in seconds");
}

/* Run the transfer until libcurl has a result. */
static bool drive(struct exchange *exchange, CURLcode *result)
{
    const struct libcurl *lib = &exchange->http->lib;
    const struct connection *connection = exchange->connection;

    for (curl_off_t sent = 0, sent_before = 0;; sent_before = sent) {
        int count;

        if (lib->curl_multi_perform(connection->multi, &count))
            return error_memory(exchange->err);

        const CURLMsg *ending = lib->curl_multi_info_read(connection->multi, &count);

        if (ending) {
            *result = ending->data.result;
            return !exchange->attempt.has_failed;
        }
        lib->curl_easy_getinfo(connection->easy, CURLINFO_SIZE_UPLOAD_T, &sent);
        if (sent != sent_before)
            exchange->attempt.heard = clock_now();
        if (!is_still_wanted(exchange) || !check_silence(exchange))
            return false;
        if (lib->curl_multi_poll(connection->multi, NULL, 0, POLL_MILLISECONDS, NULL))
            return error_memory(exchange->err);
    }
}

static bool fail_in_transit(struct exchange *exchange, CURLcode result)
{
    const char *problem = exchange->attempt.problem;
    bool broke = result == CURLE_PARTIAL_FILE || result == CURLE_GOT_NOTHING ||
                 result == CURLE_RECV_ERROR || result == CURLE_SEND_ERROR ||
                 result == CURLE_HTTP2 || result == CURLE_HTTP2_STREAM;
    bool refused = result == CURLE_COULDNT_CONNECT || result == CURLE_SSL_CONNECT_ERROR;

    exchange->attempt.may_retry = broke || (refused && exchange->http->has_connected);
    (void)error_failed(exchange->err, "cannot %s %s: %s%s", verb_of(exchange),
                       exchange->request->name, broke ? "the transfer broke off: " : "",
                       *problem ? problem : exchange->http->lib.curl_easy_strerror(result));
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        error_set_hint(exchange->err, "CURL_CA_BUNDLE names a file of certificates to trust");
    return false;
}

static bool fail_by_status(struct exchange *exchange)
{
    long status = exchange->response->status;

    if (status == 416 && exchange->version.size != HTTP_UNKNOWN)
        return error_changed(exchange);
    exchange->attempt.may_retry =
        status == 408 || status == 429 || (status >= 500 && status != 501);
    return error_failed(exchange->err, "cannot %s %s: the server answered %ld", verb_of(exchange),
                        exchange->request->name, status);
}

static bool judge(struct exchange *exchange, CURLcode result)
{
    struct http_response *response = exchange->response;

    if (response->status == 416 && exchange->request->to && !exchange->next &&
        !exchange->request->version) { /* no range of an empty resource can be satisfied */
        response->version.size = 0;
        return true;
    }
    if (response->status >= 400 || (!result && !is_success(response->status)))
        return fail_by_status(exchange);
    if (exchange->attempt.has_begun && exchange->next == end_of(exchange))
        return true;
    if (result)
        return fail_in_transit(exchange, result);
    if (!exchange->request->sink)
        return true;
    if (!exchange->attempt.has_begun && !begin_body(exchange))
        return false;
    return exchange->version.size == HTTP_UNKNOWN || exchange->next == end_of(exchange) ||
           fail_in_transit(exchange, CURLE_PARTIAL_FILE);
}

static bool attempt(struct exchange *exchange)
{
    const struct libcurl *lib = &exchange->http->lib;
    const struct connection *connection = exchange->connection;
    CURLcode result = CURLE_OK;

    exchange->attempt = (struct attempt){ clock_now() };
    start_response(exchange->response, 0);
    if (!is_still_wanted(exchange))
        return false;

    bool ok = set_request(exchange) && set_transport(exchange) &&
              !lib->curl_multi_add_handle(connection->multi, connection->easy);

    ok = ok ? drive(exchange, &result)
            : error_failed(exchange->err, "libcurl is older than 7.87, or out of memory");
    lib->curl_multi_remove_handle(connection->multi, connection->easy);
    lib->curl_easy_reset(connection->easy);
    return ok && judge(exchange, result);
}

/* Retries */

/* The pause doubles with each failure. Its jitter keeps parallel requests from retrying together.
 */
static bool back_off(const struct exchange *exchange, unsigned failures)
{
    uint64_t now = clock_now();
    uint64_t longest = MILLISECOND * FIRST_PAUSE_MILLISECONDS << min_size(failures, 7);
    uint64_t pause = longest / 2 + XXH3_64bits(&now, sizeof now) % (longest / 2);
    uint64_t until = now + max_size(pause, 1000 * MILLISECOND * exchange->response->retry_after);

    while (clock_now() < until) {
        if (!is_still_wanted(exchange))
            return false;
        poll(NULL, 0, POLL_MILLISECONDS);
    }
    return true;
}

static bool may_retry(const struct exchange *exchange, unsigned failures)
{
    return exchange->attempt.may_retry && failures < exchange->http->retries &&
           !is_brief(exchange) && exchange->response->retry_after <= PAUSE_SECONDS_MAX &&
           (exchange->next == exchange->request->from || exchange->is_resumable);
}

bool http_send(struct http *http, const struct http_request *request,
               struct http_response *response, struct error *err)
{
    struct error failure = { 0 }; /* that of an attempt which is made good is not the caller's */
    struct exchange exchange = {
        http,
        request,
        response,
        &failure,
        borrow_connection(http),
        request->version ? *request->version : (struct http_version){ HTTP_UNKNOWN },
        request->from,
        .is_resumable = request->version,
    };
    bool ok;

    *response = (struct http_response){ 0 };
    if (!exchange.connection)
        return error_memory(err);
    for (unsigned failures = 0;; failures++) {
        uint64_t before = exchange.next;

        ok = attempt(&exchange);
        if (exchange.next >=
            before + BUFFER_BYTES) /* a long transfer may break any number of times */
            failures = 0;
        if (ok || !is_still_wanted(&exchange) || !may_retry(&exchange, failures) ||
            !back_off(&exchange, failures))
            break;
    }
    return_connection(http, exchange.connection);
    if (!ok)
        *err = failure;
    return ok;
}

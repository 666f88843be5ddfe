/*
 * libcurl signs a URL just as it is given, so each is built in the canonical form of Signature
 * Version 4: escaped, with its query sorted, and with = after every name. No redirection is
 * followed, so no key goes to a host but the endpoint.
 */
#include "base/remote/s3.h"

#include "base/percent.h"
#include "base/remote/xml.h"

#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_REGION "us-east-1"

/* Addresses */

static struct str bucket_of(const char *path)
{
    const char *bucket = path + strlen(S3_SCHEME);

    return (struct str){ bucket, strcspn(bucket, "/") };
}

const char *s3_key_of(const char *path)
{
    struct str bucket = bucket_of(path);

    return bucket.bytes + bucket.len + (bucket.bytes[bucket.len] == '/');
}

/* Amazon's certificates cover a bucket's own host only if its name is one label. */
static bool has_own_host(struct str bucket)
{
    return strspn(bucket.bytes, "abcdefghijklmnopqrstuvwxyz0123456789-") == bucket.len;
}

static void add_bucket_url(struct buf *url, const char *endpoint, struct str bucket,
                           const char *region)
{
    const char *domain = strncmp(region, "cn-", 3) ? "amazonaws.com" : "amazonaws.com.cn";

    if (endpoint)
        buf_printf(url, "%s%s%.*s", endpoint, str_ends_with(str_of(endpoint), STR("/")) ? "" : "/",
                   STR_ARG(bucket));
    else if (has_own_host(bucket))
        buf_printf(url, "https://%.*s.s3.%s.%s", STR_ARG(bucket), region, domain);
    else
        buf_printf(url, "https://s3.%s.%s/%.*s", region, domain, STR_ARG(bucket));
}

static const char *build_url(struct buf *url, const struct s3 *s3, const struct s3_request *request,
                             const char *region)
{
    const char *path = request->http.name;
    char separator = '?';

    add_bucket_url(url, s3->settings.endpoint, bucket_of(path), region);
    buf_add_byte(url, '/');
    percent_encode(url, str_of(request->is_for_bucket ? "" : s3_key_of(path)), "/");
    for (size_t i = 0; i < COUNT_OF(request->query); i++) {
        if (!request->query[i].value)
            continue;
        buf_printf(url, "%c%s=", separator, request->query[i].name);
        percent_encode(url, str_of(request->query[i].value), "");
        separator = '&';
    }
    return buf_text(url);
}

/* Errors */

/* Only the code of an error is shown, since its message may quote the request and so the key. */
static const struct cause {
    const char *codes, *text, *hint;
} causes[] = {
    { "NoSuchBucket", "there is no such bucket" },
    { "NoSuchKey", "there is no such key" },
    { "AccessDenied AllAccessDisabled", "access is denied" },
    { "InvalidAccessKeyId", "access is denied, as the server does not know the key's id" },
    { "SignatureDoesNotMatch", "access is denied, as the key's secret is wrong" },
    { "ExpiredToken InvalidToken TokenRefreshRequired",
      "access is denied, as the session token is wrong or has expired" },
    { "RequestTimeTooSkewed", "this machine's clock is too far from the server's" },
    { "PermanentRedirect AuthorizationHeaderMalformed IllegalLocationConstraintException",
      "the bucket is in another region", "set AWS_REGION" },
    { "InvalidObjectState", "the object is archived", "restore it first" },
};

static bool explain_failure(const struct s3 *s3, const struct s3_request *request,
                            const struct http_response *response, const char *code,
                            struct error *err)
{
    const char *verb = request->http.method ? "write" : request->is_for_bucket ? "list" : "read";
    const struct cause *cause = causes;

    while (cause < causes + COUNT_OF(causes) && !str_in_list(str_of(code), cause->codes))
        cause++;
    if (cause == causes + COUNT_OF(causes)) {
        (void)error_failed(err, "cannot %s %s: the server answered %ld %s", verb,
                           request->http.name, response->status,
                           str_is_word(str_of(code), ".") ? code : "");
    } else {
        (void)error_failed(err, "cannot %s %s: %s", verb, request->http.name, cause->text);
        error_set_hint(err, "%s", cause->hint ? cause->hint : "");
    }
    if (response->status == 403 && !s3->settings.key_id)
        error_set_hint(err, "no key was found in AWS_ACCESS_KEY_ID or ~/.aws/credentials");
    return false;
}

/* Requests */

void s3_release(struct s3 *s3)
{
    dict_release(&s3->regions, free);
    arena_release(&s3->arena);
}

struct place {
    char bucket[256], region[32];
};

static bool find_place(struct s3 *s3, const char *path, struct place *place, struct error *err)
{
    struct str bucket = bucket_of(path);

    if (!bucket.len || bucket.len >= sizeof place->bucket || *bucket.bytes == '.' ||
        !str_is_word(bucket, ".-"))
        return error_spell(err, NO_SPAN, "%s does not start with the name of a bucket", path) ||
               error_hint(
                   err,
                   "write s3://bucket/key; keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    snprintf(place->bucket, sizeof place->bucket, "%.*s", STR_ARG(bucket));
    pthread_mutex_lock(&s3->lock);
    if (!s3->has_settings)
        s3->has_settings = aws_settings_read(&s3->settings, &s3->arena, err);

    const char *region = dict_get(&s3->regions, place->bucket);
    bool ok = s3->has_settings;

    region = region ? region : s3->settings.region;
    snprintf(place->region, sizeof place->region, "%s", region ? region : DEFAULT_REGION);
    pthread_mutex_unlock(&s3->lock);
    return ok;
}

static bool send_to(struct s3 *s3, const struct s3_request *request, const char *region,
                    struct http_response *response, struct error *err)
{
    const struct aws_settings *settings = &s3->settings;
    struct http_request http = request->http;
    struct buf url = { 0 }, token = { 0 };
    char signature[64];

    http.url = build_url(&url, s3, request, region);
    http.certificates = settings->certificates;
    if (settings->key_id) {
        snprintf(signature, sizeof signature, "aws:amz:%s:s3", region);
        http.signature = signature;
        http.key_id = settings->key_id;
        http.secret = settings->secret;
        http.headers[2] = "x-amz-content-sha256: UNSIGNED-PAYLOAD"; /* an upload has its MD5 */
    }
    if (settings->key_id && settings->token) {
        buf_printf(&token, "x-amz-security-token: %s", settings->token);
        http.headers[3] = buf_text(&token);
    }

    bool ok =
        url.failed || token.failed ? error_memory(err) : http_send(s3->http, &http, response, err);

    buf_release(&url);
    buf_release(&token);
    return ok;
}

/* Whether a refusal says that the bucket is in another region, which is then in the response. */
static bool names_other_region(struct http_response *response, const struct place *place)
{
    struct error ignored;

    if (response->status != 301 && response->status != 307 && response->status != 400)
        return false;
    if (!*response->region)
        xml_find(buf_str(&response->body), "", "Region", response->region, sizeof response->region,
                 &ignored);
    return aws_is_region(response->region) && strcmp(response->region, place->region);
}

static bool send_to_other_region(struct s3 *s3, const struct s3_request *request,
                                 const struct place *place, struct http_response *response,
                                 struct error *err)
{
    char region[sizeof response->region];

    memcpy(region, response->region, sizeof region);
    buf_release(&response->body);
    pthread_mutex_lock(&s3->lock);

    bool noted = dict_put_text(&s3->regions, place->bucket, region);

    pthread_mutex_unlock(&s3->lock);
    return noted ? send_to(s3, request, region, response, err) : error_memory(err);
}

bool s3_send(struct s3 *s3, const struct s3_request *request, struct http_response *response,
             struct error *err)
{
    struct place place;
    struct error failure = { 0 }, ignored;
    char code[64];

    *response = (struct http_response){ 0 };
    if (!find_place(s3, request->http.name, &place, err))
        return false;

    bool ok = send_to(s3, request, place.region, response, &failure);

    if (!ok && names_other_region(response, &place))
        ok = send_to_other_region(s3, request, &place, response, &failure);
    if (ok && (!request->http.method || !response->body.len))
        return true;
    if (!ok &&
        (failure.kind != ERROR_FAILED || response->status < 300 || response->status == 416)) {
        *err = failure;
        return false;
    }
    if (!ok && names_other_region(response, &place))
        return error_failed(err, "the bucket of %s is in the region %s", request->http.name,
                            response->region) ||
               error_hint(err, "set AWS_REGION, and any AWS_ENDPOINT_URL, for that region");

    /* A write may fail after its status, 200, has been sent. */
    xml_find(buf_str(&response->body), "", "Code", code, sizeof code, &ignored);
    return (ok && !*code) || explain_failure(s3, request, response, code, err);
}

/* Listings */

struct listing {
    s3_visitor *visit;
    void *arg;
    struct buf path; /* of the entry that is being read */
    size_t base;     /* the length of s3://bucket/ */
    struct http_version version;
    struct buf token; /* of the next page */
    bool is_listing, is_truncated;
};

static bool read_element(void *arg, const char *element, struct str text, struct error *err)
{
    struct listing *listing = arg;
    struct str name = str_of(element);

    if (str_in_list(name, "Key Prefix")) {
        listing->path.len = listing->base;
        buf_add_str(&listing->path, text);
    } else if (str_is(name, "Size")) {
        listing->version.size = strtoull(text.bytes, NULL, 10);
    } else if (str_is(name, "ETag")) {
        listing->version.etag = http_hash_etag(text);
    } else if (str_is(name, "NextContinuationToken")) {
        buf_add_str(&listing->token, text);
    } else if (str_is(name, "IsTruncated")) {
        listing->is_truncated = str_is(text, "true");
    } else if (str_in_list(name, "Contents CommonPrefixes")) {
        struct http_version version = listing->version;

        listing->version = (struct http_version){ HTTP_UNKNOWN };
        if (!buf_text(&listing->path))
            return error_memory(err);
        if (str_is(name, "Contents") && version.size == HTTP_UNKNOWN)
            return error_failed(err, "the server does not report the size of %s",
                                listing->path.bytes);
        return listing->visit(listing->arg, listing->path.bytes,
                              str_is(name, "Contents") ? &version : NULL, err);
    }
    listing->is_listing = str_starts_with(name, STR("ListBucket")); /* the root ends last */
    return true;
}

static bool list_page(struct s3 *s3, const char *prefix, bool shallow, struct listing *listing,
                      struct error *err)
{
    struct buf token = listing->token;
    struct s3_request request = {
        { .name = prefix },
        { { "continuation-token", token.len ? buf_text(&token) : NULL },
          { "delimiter", shallow ? "/" : NULL },
          { "list-type", "2" },
          { "prefix", s3_key_of(prefix) } },
        .is_for_bucket = true,
    };
    struct http_response response = { 0 };

    listing->token = (struct buf){ 0 };
    listing->is_truncated = false;

    bool ok = (!token.failed || error_memory(err)) && s3_send(s3, &request, &response, err) &&
              xml_visit(buf_str(&response.body), prefix, read_element, listing, err);
    bool is_stuck = !listing->token.len || str_equal(buf_str(&token), buf_str(&listing->token));

    if (ok && (!listing->is_listing || (listing->is_truncated && is_stuck)))
        ok = error_failed(err, "cannot list %s: the server's listing is incomplete", prefix);
    buf_release(&response.body);
    buf_release(&token);
    return ok;
}

bool s3_list(struct s3 *s3, const char *prefix, bool shallow, s3_visitor *visit, void *arg,
             struct error *err)
{
    struct listing listing = { visit, arg, .version.size = HTTP_UNKNOWN, .is_truncated = true };
    bool ok = true;

    buf_printf(&listing.path, S3_SCHEME "%.*s/", STR_ARG(bucket_of(prefix)));
    listing.base = listing.path.len;
    while (ok && listing.is_truncated)
        ok = list_page(s3, prefix, shallow, &listing, err);
    buf_release(&listing.path);
    buf_release(&listing.token);
    return ok;
}

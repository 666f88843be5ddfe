#include "wire.h"

#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <utf8proc.h>

enum { SIGNATURE, HEADER, PARENT, METADATA, CONTENT, PARTS };
enum { SIGNATURE_TEXT = 2 * crypto_auth_hmacsha256_BYTES };

static const char delimiter[] = "<IDS|MSG>";

struct part {
    const char *bytes;
    size_t len;
};

void wire_init(struct wire *wire, const char *key)
{
    unsigned char random[sizeof wire->session / 2];

    randombytes_buf(random, sizeof random);
    sodium_bin2hex(wire->session, sizeof wire->session, random, sizeof random);
    pthread_mutex_init(&wire->lock, NULL);
    wire->key = key;
}

static void sign(const struct wire *wire, const struct part *parts, char text[SIGNATURE_TEXT + 1])
{
    crypto_auth_hmacsha256_state state;
    unsigned char digest[crypto_auth_hmacsha256_BYTES];

    crypto_auth_hmacsha256_init(&state, (const unsigned char *)wire->key, strlen(wire->key));
    for (int i = HEADER; i < PARTS; i++)
        crypto_auth_hmacsha256_update(&state, (const unsigned char *)parts[i].bytes, parts[i].len);
    crypto_auth_hmacsha256_final(&state, digest);
    sodium_bin2hex(text, SIGNATURE_TEXT + 1, digest, sizeof digest);
}

static bool is_first_sight(struct wire *wire, const char *signature)
{
    char start[17] = { 0 };
    uint64_t mark = strtoull(memcpy(start, signature, 16), NULL, 16);
    bool seen = false;

    pthread_mutex_lock(&wire->lock);
    for (size_t i = 0; i < wire->signatures_seen && i < SIGNATURES_KEPT; i++)
        seen |= wire->signatures[i] == mark;
    if (!seen)
        wire->signatures[wire->signatures_seen++ % SIGNATURES_KEPT] = mark;
    pthread_mutex_unlock(&wire->lock);
    return !seen;
}

static bool is_genuine(struct wire *wire, const struct part *parts)
{
    char expected[SIGNATURE_TEXT + 1];

    if (!wire->key[0])
        return true;
    sign(wire, parts, expected);
    return parts[SIGNATURE].len == SIGNATURE_TEXT &&
           !sodium_memcmp(parts[SIGNATURE].bytes, expected, SIGNATURE_TEXT) &&
           is_first_sight(wire, expected);
}

static json_t *load_object(struct part part)
{
    json_t *json = json_loadb(part.bytes, part.len, 0, NULL);

    if (json_is_object(json))
        return json;
    json_decref(json);
    return NULL;
}

static struct part part_of(zmq_msg_t *frame)
{
    return (struct part){ zmq_msg_data(frame), zmq_msg_size(frame) };
}

static bool is_delimiter(struct part part)
{
    return part.len == strlen(delimiter) && !memcmp(part.bytes, delimiter, part.len);
}

static struct message *decode(struct wire *wire, zmq_msg_t *frames, size_t count)
{
    struct part parts[PARTS];
    size_t identities = 0;

    while (identities < count && !is_delimiter(part_of(&frames[identities])))
        identities++;
    if (identities > IDENTITIES_MAX || identities + 1 + PARTS > count)
        return NULL;
    for (size_t i = 0; i < PARTS; i++)
        parts[i] = part_of(&frames[identities + 1 + i]);

    struct message *message = is_genuine(wire, parts) ? calloc(1, sizeof *message) : NULL;

    if (!message)
        return NULL;
    for (; message->identity_count < identities; message->identity_count++) {
        zmq_msg_init(&message->identities[message->identity_count]);
        zmq_msg_move(&message->identities[message->identity_count],
                     &frames[message->identity_count]);
    }
    message->header = load_object(parts[HEADER]);
    message->metadata = load_object(parts[METADATA]);
    message->content = load_object(parts[CONTENT]);
    message->type = json_string_value(json_object_get(message->header, "msg_type"));
    if (message->type)
        return message;
    message_free(message);
    return NULL;
}

static bool receive_frame(void *socket, zmq_msg_t *frame)
{
    while (zmq_msg_recv(frame, socket, 0) < 0)
        if (errno != EINTR)
            return false;
    return true;
}

struct message *wire_receive(struct wire *wire, void *socket)
{
    /* The last takes each binary buffer in turn: no request that weir serves has a use for them. */
    zmq_msg_t frames[IDENTITIES_MAX + 1 + PARTS + 1];
    const size_t room = sizeof frames / sizeof *frames;
    size_t count = 0;
    bool ok = true;

    for (size_t i = 0; i < room; i++)
        zmq_msg_init(&frames[i]);
    for (bool more = true; more && ok; count += count + 1 < room) {
        ok = receive_frame(socket, &frames[count]);
        more = zmq_msg_more(&frames[count]);
    }

    struct message *message = ok ? decode(wire, frames, count) : NULL;

    for (size_t i = 0; i < room; i++)
        zmq_msg_close(&frames[i]);
    return message;
}

void message_free(struct message *message)
{
    if (!message)
        return;
    for (size_t i = 0; i < message->identity_count; i++)
        zmq_msg_close(&message->identities[i]);
    json_decref(message->header);
    json_decref(message->metadata);
    json_decref(message->content);
    free(message);
}

static void send_frame(void *socket, struct part part, bool more)
{
    while (zmq_send(socket, part.bytes, part.len, more ? ZMQ_SNDMORE : 0) < 0 && errno == EINTR)
        continue;
}

static json_t *new_header(struct wire *wire, const char *type)
{
    struct timespec now;
    struct tm utc;
    char second[32];

    clock_gettime(CLOCK_REALTIME, &now);
    strftime(second, sizeof second, "%FT%T", gmtime_r(&now.tv_sec, &utc));
    return json_pack("{so ss ss so ss ss}", "msg_id",
                     json_sprintf("%s-%lu", wire->session, wire->sent++), "session", wire->session,
                     "username", "weir", "date",
                     json_sprintf("%s.%06ldZ", second, now.tv_nsec / 1000), "msg_type", type,
                     "version", PROTOCOL_VERSION);
}

static void send_message(struct wire *wire, void *socket, const struct part *route, size_t hops,
                         const struct message *parent, const char *type, json_t *content)
{
    json_t *header = new_header(wire, type);
    char signature[SIGNATURE_TEXT + 1] = "";
    char *dumps[] = { json_dumps(header, JSON_COMPACT),
                      parent ? json_dumps(parent->header, JSON_COMPACT) : NULL,
                      json_dumps(content, JSON_COMPACT) };
    const char *texts[PARTS] = { signature, dumps[0], dumps[1], "{}", dumps[2] };
    struct part parts[PARTS];

    for (int i = 0; i < PARTS; i++)
        parts[i] =
            texts[i] ? (struct part){ texts[i], strlen(texts[i]) } : (struct part){ "{}", 2 };
    if (wire->key[0])
        sign(wire, parts, signature);
    parts[SIGNATURE].len = strlen(signature);
    for (size_t i = 0; i < hops; i++)
        send_frame(socket, route[i], true);
    send_frame(socket, (struct part){ delimiter, strlen(delimiter) }, true);
    for (int i = 0; i < PARTS; i++)
        send_frame(socket, parts[i], i + 1 < PARTS);
    for (size_t i = 0; i < sizeof dumps / sizeof *dumps; i++)
        free(dumps[i]);
    json_decref(header);
    json_decref(content);
}

void wire_reply(struct wire *wire, void *socket, const struct message *request, json_t *content)
{
    struct part route[IDENTITIES_MAX];
    char type[64];

    for (size_t i = 0; i < request->identity_count; i++)
        route[i] = part_of((zmq_msg_t *)&request->identities[i]);
    snprintf(type, sizeof type, "%.*sreply", (int)(strlen(request->type) - strlen("request")),
             request->type);
    send_message(wire, socket, route, request->identity_count, request, type, content);
}

void wire_publish(struct wire *wire, void *socket, const struct message *parent, const char *topic,
                  const char *type, json_t *content)
{
    topic = topic ? topic : type;
    send_message(wire, socket, &(struct part){ topic, strlen(topic) }, 1, parent, type, content);
}

void wire_forward(void *from, void *to)
{
    zmq_msg_t frame;

    zmq_msg_init(&frame);
    for (bool more = true; more && receive_frame(from, &frame);) {
        more = zmq_msg_more(&frame);
        send_frame(to, part_of(&frame), more);
    }
    zmq_msg_close(&frame);
}

json_t *json_text(const char *bytes, size_t len)
{
    static const char replacement[] = "\xef\xbf\xbd";
    char *text = malloc(3 * len + 1), *end = text;

    for (size_t at = 0; text && at < len;) {
        int32_t character;
        ptrdiff_t size =
            utf8proc_iterate((const uint8_t *)bytes + at, (ptrdiff_t)(len - at), &character);

        end = size > 0 ? mempcpy(end, bytes + at, (size_t)size) : stpcpy(end, replacement);
        at += size > 0 ? (size_t)size : 1;
    }

    json_t *json = text ? json_stringn(text, (size_t)(end - text)) : NULL;

    free(text);
    return json;
}

json_t *json_words(const char *text)
{
    return json_text(text, strlen(text));
}

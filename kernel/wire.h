/* Jupyter's messages as ZeroMQ frames, signed. */
#pragma once

#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <zmq.h>

#define PROTOCOL_VERSION "5.5"

enum {
    IDENTITIES_MAX = 8,
    SIGNATURES_KEPT = 1 << 16, /* as many as Jupyter's own clients remember */
};

struct wire {
    const char *key; /* empty if messages are not signed */
    char session[33];
    atomic_ulong sent;
    pthread_mutex_t lock; /* of the signatures */
    uint64_t signatures[SIGNATURES_KEPT];
    size_t signatures_seen;
};

struct message {
    struct message *next; /* in a queue */
    zmq_msg_t identities[IDENTITIES_MAX];
    size_t identity_count;
    json_t *header;
    json_t *metadata, *content; /* NULL if they are not JSON objects */
    const char *type;
};

void wire_init(struct wire *wire, const char *key);

/* The next message; NULL, for one that is malformed, forged or replayed, or if the socket fails. */
struct message *wire_receive(struct wire *wire, void *socket);
void message_free(struct message *message);

/* These take over content. */

void wire_reply(struct wire *wire, void *socket, const struct message *request, json_t *content);
/* parent may be NULL, and topic too, which is then the type. */
void wire_publish(struct wire *wire, void *socket, const struct message *parent, const char *topic,
                  const char *type, json_t *content);

/* Pass one whole message on, just as it is. */
void wire_forward(void *from, void *to);

/* A JSON string of any bytes: those that are not UTF-8 become U+FFFD. */
json_t *json_text(const char *bytes, size_t len);
json_t *json_words(const char *text);

/*
 * The folder of a session: a catalog, and the checkpoints that it refers to. Many processes may use
 * it at once, and any of them may die at any moment. share/doc/store.md gives the layout.
 *
 * A checkpoint is known by a random id, and in JSON by an object that is the member "rows" of
 * another. It is removed once the catalog no longer refers to it and no process holds it.
 */
#pragma once

#include "base/file.h"
#include "store/record.h"

struct store {
    char *folder; /* NULL if there is no place for one */
    char *owner;  /* the working folder that it belongs to */
    int holds;    /* the lock file, where the byte at each id that is held is locked; or -1 */
    /* If set, nothing on the disk changes: this has the descriptors of new checkpoints, by id. */
    json_t *scratch;
};

/* Touches nothing. `chosen` is a folder, or NULL for the default. */
bool store_open(struct store *store, const char *chosen, struct error *err);
void store_close(struct store *store);

/* The folder of all default sessions, to be freed; or NULL. */
char *store_home(void);

/* The catalog as it is now, which is empty where there is none. It takes no lock. */
json_t *store_read(const struct store *store, struct error *err);

/* The catalog under a lock. Checkpoints that it refers to may be held until the end. */
struct transaction {
    struct store *store;
    int lock;
    json_t *catalog;
};

enum access { STORE_READ, STORE_WRITE };

/* Waits for the lock until cancelled. Call transaction_end whether or not it succeeds. */
bool transaction_begin(struct transaction *transaction, struct store *store, enum access access,
                       const struct context *context, struct error *err);
bool transaction_commit(struct transaction *transaction, struct error *err);
/* The same for a change that only gives rows up, so that a full disk cannot stop it. */
bool transaction_commit_freeing(struct transaction *transaction, struct error *err);
void transaction_sweep(struct transaction *transaction); /* of a writer, after any commit */
void transaction_end(struct transaction *transaction);

/* Hold every checkpoint that some JSON refers to, or let go of each. Holds are not counted. */
void store_hold(struct store *store, const json_t *json, bool hold);

/* Its descriptor, which is the caller's; or -1, with the cause in errno. */
int store_open_rows(const struct store *store, const json_t *rows);

/* A checkpoint on its way into the store. A zeroed one is safe to release. */
struct deposit {
    struct store *store;
    uint64_t id;
    int fd;
    struct draft draft;
};

bool deposit_open(struct deposit *deposit, struct store *store, const struct context *context,
                  struct error *err);

/* Make it durable, and give its JSON. It stays held. */
json_t *deposit_commit(struct deposit *deposit, uint64_t rows, struct error *err);
void deposit_release(struct deposit *deposit);

/* A random number above 0 that JSON and a file offset can hold; 0 with the error set. */
uint64_t store_new_id(struct error *err);

/*
 * The folder of a session: a catalog, and the checkpoints that it refers to. Many processes may use
 * it at once, and any of them may die at any moment. share/doc/store.md gives the layout.
 *
 * A checkpoint is immutable, is known by an id, and belongs to one name or one kept file. It is
 * made durable before the catalog refers to it, and removed once the catalog no longer does and no
 * process holds it. Byte-range locks on one file do all the locking: byte 0 guards the catalog, and
 * a shared lock on the byte at a checkpoint's id is a hold. A process that dies loses its locks, so
 * a later sweep collects what it left.
 */
#pragma once

#include "base/os/file.h"
#include "store/catalog_file.h"

struct store {
    char *folder;     /* NULL if there is no place for one */
    char *owner;      /* the working folder that it belongs to */
    int holds;        /* the lock file, where the byte at each id that is held is locked; or -1 */
    bool chosen;      /* the user said where it is, so it may lie in a project and move with that */
    bool swept;       /* this process has removed what crashes had left */
    uint64_t next_id; /* for a checkpoint; 0 until one is needed */
    struct catalog_file file;

    bool scratch;              /* nothing on the disk changes, and nothing is committed */
    struct dict scratch_files; /* then has the descriptor of each new checkpoint */
};

/* Touches nothing. `chosen` is a folder, or NULL for the default. */
bool store_open(struct store *store, const char *chosen, struct error *err);
void store_close(struct store *store);

/* The folder of all default sessions, to be freed; or NULL. */
char *store_home(void);

/* Bring file.catalog up to date. It is empty where there is none. This takes no lock. */
bool store_read(struct store *store, struct error *err);

/* A missing folder counts as deleted only while the file system that held it is mounted. */
enum presence { OWNER_PRESENT, OWNER_DELETED, OWNER_OFFLINE };
enum presence store_owner_presence(const struct store *store); /* after store_read */

/* The catalog under a lock. Checkpoints that it refers to may be held until the end. */
struct transaction {
    struct store *store;
    int lock;
    struct catalog *catalog;
};

enum access { STORE_READ, STORE_WRITE };

/* Waits for the lock until cancelled. Call transaction_end whether or not it succeeds. */
bool transaction_begin(struct transaction *transaction, struct store *store, enum access access,
                       const struct context *context, struct error *err);
void transaction_end(struct transaction *transaction);

/* Set a name, or remove it for NULL, and commit that, in amortised constant time. */
bool transaction_put(struct transaction *transaction, const char *name, struct catalog_entry *entry,
                     struct error *err);

/* Commit any other change, by writing the whole catalog; then sweep. */
bool transaction_commit(struct transaction *transaction, struct error *err);
/* The same for a change that only gives rows up, so that a full disk cannot stop it. */
bool transaction_commit_freeing(struct transaction *transaction, struct error *err);

/* For a writer: remove every file that nothing refers to or holds. */
void transaction_sweep(struct transaction *transaction);

/* The same for only these rows of a name, or those of a definition that it had, or of NULL. */
void transaction_discard_rows(struct transaction *transaction, const char *name,
                              const struct stored_rows *rows);
void transaction_discard(struct transaction *transaction, const char *name,
                         const struct catalog_entry *old);

/* Hold some rows or all of a definition's, or let go of them. Holds are not counted. */
void store_hold_rows(struct store *store, const struct stored_rows *rows, bool hold);
void store_hold(struct store *store, const struct catalog_entry *entry, bool hold);

/* Open a checkpoint or a pack; or give -1, with the cause in errno. */
int store_open_file(const struct store *store, uint64_t id);

/* A checkpoint on its way into the store. A zeroed one is safe to release. */
struct deposit {
    struct store *store;
    uint64_t id;
    int fd;
    struct draft draft;
};

bool deposit_open(struct deposit *deposit, struct store *store, const struct context *context,
                  struct error *err);

/* Make it durable, and describe it in *rows. It stays held. */
bool deposit_commit(struct deposit *deposit, uint64_t count, struct stored_rows *rows,
                    struct error *err);
void deposit_release(struct deposit *deposit);

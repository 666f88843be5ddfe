/* A connection to PostgreSQL, on which no wait outlasts a cancellation. */
#pragma once

#include "base/os/library.h"
#include "engine/node.h"

#include <libpq-fe.h>

/* clang-format off */
#define POSTGRES_FUNCTIONS(X) \
    X(PQconninfoParse) X(PQconninfoFree) X(PQconninfo) X(PQconnectStartParams) \
    X(PQconnectPoll) X(PQfinish) X(PQstatus) X(PQsocket) \
    X(PQerrorMessage) X(PQparameterStatus) X(PQtransactionStatus) X(PQsetNoticeProcessor) \
    X(PQsetnonblocking) X(PQflush) X(PQconsumeInput) X(PQisBusy) X(PQsendQuery) \
    X(PQsendQueryParams) X(PQsendPrepare) X(PQsendDescribePrepared) X(PQgetResult) X(PQclear) \
    X(PQresultStatus) X(PQresultErrorField) X(PQresultErrorMessage) X(PQntuples) X(PQnfields) \
    X(PQfname) X(PQftype) X(PQfmod) X(PQgetvalue) X(PQgetCopyData) X(PQputCopyData) \
    X(PQputCopyEnd) X(PQfreemem) X(PQgetCancel) X(PQcancel) X(PQfreeCancel)
/* clang-format on */

/* A zeroed one is safe to close. */
struct postgres {
    POSTGRES_FUNCTIONS(LIBRARY_POINTER)
    PGconn *link;
    PGresult *result; /* of the last statement */
    struct context *context;
    const char *shown;
    bool writes;
};

/* The URL without its secrets; or NULL, with the error set, if it is unfit to be used. */
const char *postgres_check_url(struct arena *arena, struct str url, struct error *err);

/* Connect, and start a transaction. */
bool postgres_open(struct postgres *postgres, struct context *context, const char *url,
                   const char *shown, bool writes, struct error *err);
/* Cancels the statement that is running, and rolls back. */
void postgres_close(struct postgres *postgres);

/* Report the last failure of the connection. Returns false. */
bool postgres_failed(const struct postgres *postgres, struct error *err);

/* Wait briefly for the server, and take in what it has sent. */
bool postgres_poll(struct postgres *postgres, struct error *err);
bool postgres_flush(struct postgres *postgres, struct error *err);

/* Wait for the result of what was sent, or for the start of its COPY. `sent` is libpq's answer. */
bool postgres_await(struct postgres *postgres, int sent, struct error *err);

/* Run exactly one statement, with `text` as $1 unless it is NULL. A NULL sql lacked memory. */
bool postgres_ask(struct postgres *postgres, const char *sql, const char *text, struct error *err);

static inline const char *postgres_text(const struct postgres *postgres, int row, int column)
{
    return postgres->PQgetvalue(postgres->result, row, column);
}

enum { POSTGRES_NAME_BYTES = 63 }; /* the server cuts longer names short */

/* SQL for the oid of the table $1: as that is spelled, or else in lower case, as SQL takes it. */
#define POSTGRES_TABLE_OID "coalesce(to_regclass($1), to_regclass(lower($1)))"

/* SQL for TABLE or SCHEMA.TABLE, each perhaps in double quotes; or NULL with the error set. */
const char *postgres_table_name(struct arena *arena, const char *name, struct error *err);

/*
 * The comm over which the extension in lab/ talks to the kernel. A request has a `kind`, a `number`
 * and a `slot`. It cancels the earlier request in its slot, which is all that an unknown kind does.
 * Its answers bear its number, and the last is {done: true}. The types in lab/static/link.js
 * describe each kind.
 */
#include "kernel.h"

#include <string.h>

#define TARGET "weir"

static const struct job_type *find_type(const char *kind)
{
    static const struct job_type *const types[] = { &colour_job, &preview_job, &rows_job, NULL };
    const struct job_type *const *type = types;

    while (*type && strcmp(kind, (*type)->kind))
        type++;
    return *type;
}

json_t *on_comm_info(const struct exchange *exchange)
{
    const char *target = field_text(exchange, "target_name");
    bool wanted = !*target || !strcmp(target, TARGET);

    return json_pack("{ss so}", "status", "ok", "comms",
                     wanted ? json_copy(exchange->kernel->comms) : json_object());
}

json_t *on_comm_open(const struct exchange *exchange)
{
    const char *comm = field_text(exchange, "comm_id");

    if (strcmp(field_text(exchange, "target_name"), TARGET))
        publish(exchange, "comm_close", json_pack("{ss s{}}", "comm_id", comm, "data"));
    else
        json_object_set_new(exchange->kernel->comms, comm,
                            json_pack("{ss}", "target_name", TARGET));
    return NULL;
}

json_t *on_comm_close(const struct exchange *exchange)
{
    const char *comm = field_text(exchange, "comm_id");

    json_object_del(exchange->kernel->comms, comm);
    jobs_drop(exchange->kernel, comm, NULL);
    return NULL;
}

bool comm_take_message(const struct exchange *exchange)
{
    struct kernel *kernel = exchange->kernel;
    const json_t *data = json_object_get(exchange->request->content, "data");
    const char *comm = field_text(exchange, "comm_id"), *kind = member_text(data, "kind");
    const struct job_type *type = find_type(kind);

    if (exchange->socket != kernel->sockets.shell || strcmp(exchange->request->type, "comm_msg") ||
        !json_object_get(kernel->comms, comm))
        return false;
    if (type)
        jobs_push(kernel, exchange->request, type);
    else if (strcmp(kind, "heartbeat")) /* which only shows that the page is still open */
        jobs_drop(kernel, comm, member_text(data, "slot"));
    return true;
}

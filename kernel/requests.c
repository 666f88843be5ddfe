/* The table of requests, and those that are answered at once. */
#include "kernel.h"

#include <string.h>

void publish(const struct exchange *exchange, const char *type, json_t *content)
{
    wire_publish(&exchange->kernel->wire, exchange->iopub, exchange->request, NULL, type, content);
}

const char *member_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));

    return text ? text : "";
}

size_t member_count(const json_t *object, const char *name, size_t most)
{
    json_int_t count = json_integer_value(json_object_get(object, name));

    return count < 0 ? 0 : (size_t)count < most ? (size_t)count : most;
}

const char *field_text(const struct exchange *exchange, const char *name)
{
    return member_text(exchange->request->content, name);
}

bool field_flag(const struct exchange *exchange, const char *name, bool otherwise)
{
    const json_t *flag = json_object_get(exchange->request->content, name);

    return json_is_boolean(flag) ? json_is_true(flag) : otherwise;
}

json_int_t field_number(const struct exchange *exchange, const char *name, json_int_t otherwise)
{
    const json_t *number = json_object_get(exchange->request->content, name);

    return json_is_integer(number) ? json_integer_value(number) : otherwise;
}

json_t *failure_content(const char *name, const char *message, json_t *traceback)
{
    return json_pack("{ss ss so so}", "status", "error", "ename", name, "evalue",
                     json_words(message), "traceback", traceback ? traceback : json_array());
}

/* JupyterLab looks for the mode by its name, which the extension provides, and then by its mime. */
static json_t *on_kernel_info(const struct exchange *exchange)
{
    json_t *language =
        json_pack("{ss ss ss ss s{ss ss} ss}", "name", "weir", "version", weir_version(),
                  "mimetype", "text/x-sh", "file_extension", ".weir", "codemirror_mode", "name",
                  "weir", "mime", "text/x-sh", "pygments_lexer", "sh");

    (void)exchange;
    return json_pack("{ss ss ss ss so so s[] s[] sb}", "status", "ok", "protocol_version",
                     PROTOCOL_VERSION, "implementation", "weir", "implementation_version",
                     weir_version(), "banner",
                     json_sprintf("weir %s. Run .help to begin.", weir_version()), "language_info",
                     language, "help_links", "supported_features", "debugger", false);
}

static json_t *on_interrupt(const struct exchange *exchange)
{
    interrupt(exchange->kernel);
    return json_pack("{ss}", "status", "ok");
}

static json_t *on_shutdown(const struct exchange *exchange)
{
    json_t *content =
        json_pack("{ss sb}", "status", "ok", "restart", field_flag(exchange, "restart", false));

    publish(exchange, "shutdown_reply", json_incref(content));
    return content;
}

enum need {
    NEEDS_NOTHING,
    NEEDS_SHELL, /* it uses what belongs to the shell's thread */
    NEEDS_SESSION,
};

struct handler {
    const char *type;
    json_t *(*answer)(const struct exchange *exchange);
    enum need need;
};

static const struct handler handlers[] = {
    { "execute_request", on_execute, NEEDS_SESSION },
    { "complete_request", on_complete, NEEDS_SESSION },
    { "inspect_request", on_inspect, NEEDS_SESSION },
    { "is_complete_request", on_is_complete, NEEDS_SESSION },
    { "history_request", on_history, NEEDS_SESSION },
    { "comm_info_request", on_comm_info, NEEDS_SHELL },
    { "comm_open", on_comm_open, NEEDS_SHELL },
    { "comm_close", on_comm_close, NEEDS_SHELL },
    { "kernel_info_request", on_kernel_info },
    { "interrupt_request", on_interrupt },
    { "shutdown_request", on_shutdown },
};

static const struct handler *find_handler(const char *type)
{
    for (size_t i = 0; i < sizeof handlers / sizeof *handlers; i++)
        if (!strcmp(type, handlers[i].type))
            return &handlers[i];
    return NULL;
}

static json_t *answer(const struct exchange *exchange, const struct handler *handler, bool aborted)
{
    struct kernel *kernel = exchange->kernel;

    if (handler->need == NEEDS_NOTHING)
        return handler->answer(exchange);
    if (exchange->socket != kernel->sockets.shell)
        return strstr(handler->type, "_request")
                   ? failure_content("BadRequest", "this request belongs on the shell channel",
                                     NULL)
                   : NULL;
    if (handler->need == NEEDS_SHELL)
        return handler->answer(exchange);
    if (!exchange->request->content && handler->answer != on_execute)
        return failure_content("BadRequest", "the content is not a JSON object of valid text",
                               NULL);
    if (aborted && handler->answer == on_execute)
        return json_pack("{ss sI}", "status", "aborted", "execution_count",
                         kernel->execution_count);

    jobs_pause(kernel);

    /* An interrupt that came while the kernel was idle is void, but an order to stop is not. */
    weir_resume(kernel->weir);
    if (kernel->stopping)
        weir_cancel(kernel->weir);
    return handler->answer(exchange);
}

void handle(const struct exchange *exchange, bool aborted)
{
    const struct handler *handler = find_handler(exchange->request->type);

    if (comm_take_message(exchange))
        return;
    publish(exchange, "status", json_pack("{ss}", "execution_state", "busy"));

    json_t *reply = handler ? answer(exchange, handler, aborted) : NULL;

    if (reply)
        wire_reply(&exchange->kernel->wire, exchange->socket, exchange->request, reply);
    publish(exchange, "status", json_pack("{ss}", "execution_state", "idle"));
    if (handler && handler->answer == on_shutdown)
        exchange->kernel->stopping = true;
}

/*
 * A notebook's cells may run again, and in any order. So each keeps its own result, and the cell
 * that it follows: the one that gave the latest result before it first ran.
 */
#include "session/session.h"
#include "session/statement.h"

#include <fcntl.h>
#include <stdlib.h>

enum {
    CELLS_WITH_ROWS = 100, /* each holds a file open */
    CELLS_WITHOUT_ID = 100,
};

struct notebook_cell {
    char *key; /* its id; or its text, where it has none */
    bool has_id;
    unsigned number;
    bool continues;                /* its text starts with `|` */
    struct notebook_cell *follows; /* or NULL */
    struct last_result result;
    struct notebook_cell *next;
};

static void cell_free(struct notebook_cell *cell)
{
    last_result_release(&cell->result);
    free(cell->key);
    free(cell);
}

void notebook_cells_release(struct notebook_cell *cells)
{
    while (cells) {
        struct notebook_cell *next = cells->next;

        cell_free(cells);
        cells = next;
    }
}

/* These give a link, which holds NULL if there is no such cell. */

static struct notebook_cell **find_by_id(struct weir *weir, const char *id)
{
    struct notebook_cell **link = &weir->cells;

    while (*link && !((*link)->has_id && !strcmp((*link)->key, id)))
        link = &(*link)->next;
    return link;
}

static struct notebook_cell **find_latest_result(struct notebook_cell **link)
{
    while (*link && !(*link)->result.spell)
        link = &(*link)->next;
    return link;
}

static struct notebook_cell *unlink_cell(struct notebook_cell **link)
{
    struct notebook_cell *cell = *link;

    *link = cell->next;
    return cell;
}

/* The record of a cell's earlier run, taken out of the list; or else a new one. */
static struct notebook_cell *take_cell(struct weir *weir, const struct weir_cell *given)
{
    struct notebook_cell **link =
        given->id ? find_by_id(weir, given->id) : find_latest_result(&weir->cells);
    struct notebook_cell *cell = *link;

    if (cell &&
        (given->id || (given->may_repeat && !cell->has_id && !strcmp(cell->key, given->text))))
        return unlink_cell(link);
    cell = calloc(1, sizeof *cell);
    if (!cell)
        return NULL;
    cell->has_id = given->id;
    cell->key = strdup(given->id ? given->id : given->text);
    if (cell->key)
        return cell;
    free(cell);
    return NULL;
}

static bool comes_after(const struct notebook_cell *cell, const struct notebook_cell *earlier)
{
    while (cell && cell != earlier)
        cell = cell->follows;
    return cell;
}

static struct notebook_cell *choose_followed(struct weir *weir, const struct notebook_cell *cell)
{
    struct notebook_cell *other = *find_latest_result(&weir->cells);

    while (comes_after(other, cell))
        other = *find_latest_result(&other->next);
    return other;
}

static bool copy_result(struct last_result *copy, const struct last_result *result)
{
    *copy = *result;
    copy->spell = result->spell ? strdup(result->spell) : NULL;
    copy->sources = result->sources ? sources_copy(result->sources) : NULL;
    if (result->rows.lineage) {
        copy->rows.lineage = sources_copy(result->rows.lineage);
        copy->rows.fd = copy->rows.lineage ? fcntl(result->rows.fd, F_DUPFD_CLOEXEC, 0) : -1;
        if (copy->rows.fd < 0)
            cached_release(&copy->rows);
    }
    if (!result->spell || (copy->spell && copy->sources))
        return true;
    last_result_release(copy);
    return false;
}

/* Make the result of the cell that this one follows the session's last result. */
static bool inherit(struct weir *weir, const struct notebook_cell *cell)
{
    last_result_release(&weir->last);
    if (!cell->follows)
        return true;

    bool ok = copy_result(&weir->last, &cell->follows->result);

    weir->last.inherited = true;
    weir->last.cell_number = cell->follows->number;
    return ok;
}

/* All cells together keep no more bytes of rows than the stage cache may. */
static void release_old_rows(struct weir *weir)
{
    uint64_t bytes = 0;
    size_t count = 0;

    for (struct notebook_cell *cell = weir->cells; cell; cell = cell->next) {
        bytes += cell->result.rows.bytes;
        count += cell->result.rows.lineage != NULL;
        if (cell != weir->cells && (bytes > weir->cache.limit || count > CELLS_WITH_ROWS))
            cached_release(&cell->result.rows);
    }
}

static void forget(struct weir *weir, struct notebook_cell **link)
{
    struct notebook_cell *gone = unlink_cell(link);

    for (struct notebook_cell *cell = weir->cells; cell; cell = cell->next)
        if (cell->follows == gone)
            cell->follows = gone->continues ? gone->follows : NULL;
    cell_free(gone);
}

/* Whether a cell may yet be continued. Of those with no id, only the latest can run again. */
static bool may_be_continued(struct weir *weir, const struct notebook_cell *cell)
{
    const struct notebook_cell *latest = *find_latest_result(&weir->cells);

    for (const struct notebook_cell *other = weir->cells; other; other = other->next)
        if (other->follows == cell && (other->has_id || other == latest))
            return true;
    return cell == latest;
}

/* No client tells when a cell with no id is deleted, so the old ones would pile up. */
static void forget_old_cells(struct weir *weir)
{
    size_t count = 0;

    for (struct notebook_cell **link = &weir->cells; *link;) {
        if (!(*link)->has_id && ++count > CELLS_WITHOUT_ID && !may_be_continued(weir, *link))
            forget(weir, link);
        else
            link = &(*link)->next;
    }
}

static bool fail_for_memory(struct weir_error *error)
{
    struct error err;

    error_memory(&err);
    return error_publish(&err, STR(""), error);
}

bool weir_eval_cell(struct weir *weir, const struct weir_cell *given,
                    const struct weir_output *output, struct weir_error *error)
{
    struct notebook_cell *cell = take_cell(weir, given);

    if (!cell)
        return fail_for_memory(error);
    if (!cell->follows)
        cell->follows = choose_followed(weir, cell);
    cell->number = given->number;
    cell->continues = statement_continues(str_of(given->text), 0);
    cell->next = weir->cells;
    weir->cells = cell;
    last_result_release(&cell->result);
    if (!inherit(weir, cell))
        return fail_for_memory(error);

    bool ok = weir_eval(weir, given->text, output, error);

    if (!weir->last.inherited && !copy_result(&cell->result, &weir->last))
        ok = fail_for_memory(error);
    forget_old_cells(weir);
    release_old_rows(weir);
    return ok;
}

void weir_enter_cell(struct weir *weir, const char *id)
{
    const struct notebook_cell *known = *find_by_id(weir, id);
    struct notebook_cell cell = { .follows = known ? known->follows : NULL };

    if (!cell.follows)
        cell.follows = choose_followed(weir, known ? known : &cell);
    inherit(weir, &cell); /* where memory runs out, there is nothing to continue */
}

void weir_forget_cell(struct weir *weir, const char *id)
{
    struct notebook_cell **link = find_by_id(weir, id);

    if (*link)
        forget(weir, link);
}

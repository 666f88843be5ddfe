#include "session/output/plots.h"

#include "session/output/notebook.h"
#include "session/session.h"
#include "view/html.h"
#include "view/text.h"

struct drawing *plot_bind_for_screen(struct run *run, struct binder *binder)
{
    struct weir_screen screen = run->output->screen;

    if (run->output->medium == WEIR_NOTEBOOK)
        return bind_drawing(binder, (struct text_room){ 0 }, true);
    return bind_drawing(binder, (struct text_room){ screen.columns, 0, screen.colour }, false);
}

static void display(struct run *run, struct weir_display shown)
{
    pthread_mutex_lock(&run->root->speaking);
    progress_display(run->root, &shown);
    pthread_mutex_unlock(&run->root->speaking);
}

static bool display_title(struct run *run, const char *title)
{
    struct buf text = { 0 }, html = { 0 };

    text_show(&text, str_of(title), SIZE_MAX);
    html_aside(&html, str_of(title));

    struct weir_display shown = { buf_text(&text), buf_text(&html) };
    bool ok = shown.text && shown.html;

    if (ok)
        display(run, shown);
    buf_release(&text);
    buf_release(&html);
    return ok || error_memory(run->error);
}

bool plot_show_drawing(struct run *run, const struct drawing *drawing, const char *title)
{
    bool in_notebook = run->output->medium == WEIR_NOTEBOOK;

    if (title && !(in_notebook ? display_title : screen_show_title)(run, title))
        return false;
    if (!in_notebook)
        return result_write(run, buf_str(&drawing->text));
    display(run, (struct weir_display){ drawing->text.bytes, .svg = drawing->svg.bytes,
                                        .vega_lite = drawing->vega_lite.bytes });
    return true;
}

bool plot_show(struct run *run, struct binder *binder)
{
    struct drawing *drawing = plot_bind_for_screen(run, binder);

    run->progress.drawing = drawing;
    if (!drawing || !run_unseen(run, binder) || !plot_show_drawing(run, drawing, NULL))
        return false;
    if (run->output->medium == WEIR_NOTEBOOK)
        return notebook_tell_continued(run);
    if (run->reused && !run->output->screen.rows)
        result_note(run, run->reused);
    return true;
}

#include "terminal.h"
#include "console.h"
#include "platform.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { SEQUENCE_PATIENCE_MS = 40 }; /* after this, an Esc was a key of its own */

static struct {
    struct weir *weir;
    struct termios original;
    int wake[2];
    atomic_bool editing, full_screen, interrupted, suspended, resized;
    atomic_int fatal_signal;
    unsigned char input[4096];
    size_t used, filled;
} tty;

static void bracket_pastes(bool on)
{
    console_write(STDOUT_FILENO, on ? "\033[?2004h" : "\033[?2004l", 8);
}

static void switch_screen(bool full)
{
    const char *codes =
        full ? "\033[?1049h\033[?25l\033[?7l" : PLAIN "\033[?7h\033[?25h\033[?1049l";

    console_write(STDOUT_FILENO, codes, strlen(codes));
}

static bool takes_keys(void)
{
    return tty.editing || tty.full_screen;
}

static void restore(void)
{
    if (tty.full_screen)
        switch_screen(false);
    if (takes_keys())
        bracket_pastes(false);
    tcsetattr(STDIN_FILENO, TCSANOW, &tty.original);
}

void terminal_wake(void)
{
    int saved = errno;

    /* This fails only where the pipe is full, and so will wake its reader anyway. */
    if (write(tty.wake[1], "", 1) < 0)
        errno = saved;
}

void terminal_suspend(void)
{
    struct sigaction stop = { .sa_handler = SIG_DFL }, ours;
    struct termios modes;
    bool known = !tcgetattr(STDIN_FILENO, &modes);

    restore();
    sigaction(SIGTSTP, &stop, &ours);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
    if (known)
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    if (takes_keys())
        bracket_pastes(true);
    if (tty.full_screen)
        switch_screen(true);
}

static void on_signal(int number)
{
    int saved = errno;

    if (number == SIGWINCH) {
        tty.resized = true;
    } else if (number == SIGTSTP && takes_keys()) {
        tty.suspended = true;
    } else if (number == SIGTSTP) {
        terminal_suspend();
    } else {
        if (number == SIGINT)
            tty.interrupted = true;
        else
            tty.fatal_signal = number;
        weir_cancel(tty.weir);
    }
    terminal_wake();
    errno = saved;
}

static void on_crash(int number)
{
    restore();
    raise(number);
}

bool terminal_open(struct weir *weir)
{
    static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH };
    static const int crashes[] = { SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV };
    struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART | SA_NODEFER };
    struct sigaction last_act = { .sa_handler = on_crash, .sa_flags = SA_RESETHAND }, old;

    tty.weir = weir;
    if (tcgetattr(STDIN_FILENO, &tty.original) || !open_wake_pipe(tty.wake))
        return false;
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaction(caught[i], &action, NULL);
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        if (!sigaction(crashes[i], NULL, &old) && old.sa_handler == SIG_DFL)
            sigaction(crashes[i], &last_act, NULL);
    return true;
}

void terminal_close(void)
{
    sigset_t late;

    /* The session is about to go, and the handler must not meet it. */
    sigemptyset(&late);
    sigaddset(&late, SIGINT);
    sigaddset(&late, SIGTERM);
    sigaddset(&late, SIGHUP);
    sigaddset(&late, SIGQUIT);
    pthread_sigmask(SIG_BLOCK, &late, NULL);
    restore();
}

void terminal_set_editing(bool editing)
{
    tty.editing = editing;
    bracket_pastes(editing);
}

void terminal_set_full_screen(bool full)
{
    if (atomic_exchange(&tty.full_screen, full) == full)
        return;
    switch_screen(full);
    bracket_pastes(takes_keys());
}

bool terminal_take_interrupt(void)
{
    return atomic_exchange(&tty.interrupted, false);
}

int terminal_fatal_signal(void)
{
    return tty.fatal_signal;
}

static bool input_within(int patience)
{
    struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
    int ready;

    if (tty.used < tty.filled)
        return true;
    do
        ready = poll(&input, 1, patience);
    while (ready < 0 && errno == EINTR);
    return ready > 0;
}

bool terminal_has_input(void)
{
    return input_within(0);
}

/* A byte, KEY_NONE or KEY_HANGUP. */
static int next_byte(void)
{
    if (!input_within(SEQUENCE_PATIENCE_MS))
        return KEY_NONE;
    if (tty.used == tty.filled) {
        ssize_t got = read(STDIN_FILENO, tty.input, sizeof tty.input);

        if (got <= 0)
            return got && (errno == EINTR || errno == EAGAIN) ? KEY_NONE : KEY_HANGUP;
        tty.used = 0;
        tty.filled = (size_t)got;
    }
    return tty.input[tty.used++];
}

static int read_character(int byte)
{
    mbstate_t state = { 0 };

    for (; byte < KEY_NONE; byte = next_byte()) {
        wchar_t c;
        size_t size = mbrtowc(&c, &(char){ (char)byte }, 1, &state);

        if (size != (size_t)-2)
            return size == (size_t)-1 ? KEY_NONE : c;
    }
    return byte;
}

/* Read the rest of ESC [ … or ESC O …, all of it, so that an unknown key types nothing. */
static int read_sequence(void)
{
    static const struct {
        const char *ending;
        int key;
    } known[] = {
        { "A", KEY_UP },
        { "B", KEY_DOWN },
        { "C", KEY_RIGHT },
        { "D", KEY_LEFT },
        { "1;5C", KEY_WORD_RIGHT },
        { "1;3C", KEY_WORD_RIGHT },
        { "1;5D", KEY_WORD_LEFT },
        { "1;3D", KEY_WORD_LEFT },
        { "H", KEY_HOME },
        { "1~", KEY_HOME },
        { "7~", KEY_HOME },
        { "F", KEY_END },
        { "4~", KEY_END },
        { "8~", KEY_END },
        { "3~", KEY_DELETE },
        { "5~", KEY_PAGE_UP },
        { "6~", KEY_PAGE_DOWN },
        { "Z", KEY_BACK_TAB },
        { "P", KEY_F1 },
        { "11~", KEY_F1 },
        { "Q", KEY_F2 },
        { "12~", KEY_F2 },
        { "R", KEY_F3 },
        { "13~", KEY_F3 },
        { "200~", KEY_PASTE },
        { "201~", KEY_PASTE_END },
    };
    char ending[32] = "";
    size_t len = 0;
    int byte;

    do {
        byte = next_byte();
        if (byte >= KEY_NONE)
            return byte;
        if (len < sizeof ending - 1)
            ending[len++] = (char)byte;
    } while (byte < '@');
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (!strcmp(ending, known[i].ending))
            return known[i].key;
    return KEY_NONE;
}

static int read_key(void)
{
    int key = read_character(next_byte());

    if (key != KEY_ESCAPE)
        return key;
    key = read_character(next_byte());
    if (key == '[' || key == 'O')
        return read_sequence();
    if (key == KEY_ESCAPE)
        tty.used--;
    return key == KEY_ESCAPE || key >= KEY_NONE ? KEY_ESCAPE : KEY_ALT + key;
}

static int signalled_key(void)
{
    if (tty.fatal_signal)
        return KEY_HANGUP;
    if (terminal_take_interrupt()) {
        tty.used = tty.filled;
        return KEY_INTERRUPT;
    }
    if (atomic_exchange(&tty.suspended, false))
        return KEY_SUSPEND;
    return atomic_exchange(&tty.resized, false) ? KEY_RESIZE : KEY_NONE;
}

int terminal_key(int patience)
{
    struct pollfd events[] = { { .fd = STDIN_FILENO, .events = POLLIN },
                               { .fd = tty.wake[0], .events = POLLIN } };
    int key = signalled_key();
    char wakes[256];

    if (key != KEY_NONE)
        return key;
    if (tty.used < tty.filled)
        return read_key();
    if (poll(events, COUNT_OF(events), patience) < 0 && errno != EINTR)
        return KEY_HANGUP;
    key = signalled_key();
    if (key != KEY_NONE)
        return key;
    if (events[0].revents)
        return read_key();
    return read(tty.wake[0], wakes, sizeof wakes) > 0 ? KEY_WOKEN : KEY_NONE;
}

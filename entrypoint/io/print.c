#include "io/print.h"

#include "base/escape.h"
#include "base/files.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

bool can_print_at_once(int fd)
{
    struct pollfd watched = {.fd = fd, .events = POLLOUT};
    return poll(&watched, 1, 0) > 0 && (watched.revents & POLLOUT);
}

bool print_text(int fd, const char *text)
{
    return file_write_all(fd, text, strlen(text));
}

void print_complaint(const char *message)
{
    (void)print_text(STDERR_FILENO, text_format("cudagate: %s\n", escape_printable(message)));
}

void print_why_output_is_lost(void)
{
    if (errno != EPIPE) /* A reader such as `head` has all that it wanted. */
        print_complaint(text_format("cannot write the output: %s", strerror(errno)));
}

static atomic_int seconds_shown;

void print_progress(const char *activity, double seconds)
{
    int whole_seconds = (int)seconds;
    if (whole_seconds == 0 || whole_seconds == seconds_shown)
        return;

    /* A terminal that Ctrl-S has stopped must not hold up the checks. */
    if (!isatty(STDERR_FILENO) || !can_print_at_once(STDERR_FILENO))
        return;

    seconds_shown = whole_seconds;
    (void)print_text(STDERR_FILENO, text_format(CLEAR_LINE "cudagate: %s (%d s)", activity, whole_seconds));
}

void print_clear_progress(void)
{
    if (seconds_shown && can_print_at_once(STDERR_FILENO))
        (void)print_text(STDERR_FILENO, CLEAR_LINE);
    seconds_shown = 0;
}

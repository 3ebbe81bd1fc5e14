#include "output/output.h"

#include "base/escape.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

void output_text(int fd, const char *text)
{
    file_write_all(fd, text, strlen(text)); /* A closed or full stream does not change the verdict. */
}

bool output_wants_colour(int fd)
{
    const char *no_colour = getenv("NO_COLOR");
    return isatty(fd) && !(no_colour && *no_colour) && !text_equal(getenv("TERM"), "dumb");
}

static const char *report_path(const struct result *result)
{
    struct utsname machine = {0};
    uname(&machine);
    struct buffer path = {0};
    for (const char *c = result->options->report_file; *c; c++) {
        if (c[0] != '%' || !c[1] || !strchr("hp%", c[1]))
            buffer_append(&path, c, 1);
        else if (*++c == 'p')
            buffer_format(&path, "%d", result->pid);
        else
            buffer_format(&path, "%s", *c == 'h' ? machine.nodename : "%");
    }
    return buffer_text(&path);
}

/* Only when the container is about to fail: Kubernetes shows the file after a success too. */
static void write_termination_log(const struct result *result)
{
    bool stops_the_job = report_stops_job(result->report);
    int fd = stops_the_job || result->job_exit > 0
                 ? open("/dev/termination-log", O_WRONLY | O_TRUNC | O_CLOEXEC | O_NONBLOCK)
                 : -1;
    if (fd >= 0) {
        output_text(fd, render_termination_message(result));
        close(fd);
    }
}

void output_result(const struct result *result)
{
    const struct options *options = result->options;
    int fd = options->verb == VERB_RUN || options->verb == VERB_INIT ? STDERR_FILENO : STDOUT_FILENO;
    struct error error = {0};
    if (options->report_file) {
        const char *json = render_json(result);
        file_replace(report_path(result), json, strlen(json), 0666, &error);
    }
    write_termination_log(result);
    if (options->format == FORMAT_JSON)
        output_text(fd, render_json(result));
    else if (options->format == FORMAT_JUNIT)
        output_text(fd, render_junit(result));
    else if (options->verb == VERB_INSPECT && result->gate)
        output_text(fd, render_inspection(result->gate, output_wants_colour(fd)));
    else
        output_text(fd, render_text(result, output_wants_colour(fd)));
    if (error.message)
        output_text(STDERR_FILENO, text_format("cudagate: %s\n", escape_printable(error.message)));
}

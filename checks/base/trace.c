#include "base/trace.h"

#include "base/escape.h"
#include "base/files.h"

#include <unistd.h>

static bool is_enabled;

void trace_enable(void)
{
    is_enabled = true;
}

bool trace_is_enabled(void)
{
    return is_enabled;
}

void trace(const char *format, ...)
{
    if (!is_enabled)
        return;

    const char *message;
    FORMAT_INTO(message, format);

    const char *line = text_format("cudagate: verbose: %s\n", escape_printable(message));
    (void)file_write_all(STDERR_FILENO, line, strlen(line));
}

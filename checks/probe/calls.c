#include "probe.h"

#include "base/clock.h"

#include <dlfcn.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_FILES = 256 };

static char files[MAX_FILES][WIRE_TEXT_SIZE];
static size_t file_count;
static void *library; /* the last that was opened */

static const char *current_call = "";
static double call_began;

static struct wire_record ending;
static size_t ending_size; /* 0 until the command has failed */

bool command_has_failed(void)
{
    return ending_size > 0;
}

static void send_bytes(const struct wire_record *record, size_t size)
{
    if (send(WIRE_DESCRIPTOR, record, size, MSG_NOSIGNAL) < 0)
        _exit(EXIT_FAILURE); /* The checker is gone. */
}

static void reply(enum wire_kind kind, int index, int64_t value, const char *name, const char *text)
{
    struct wire_record record;
    send_bytes(&record, wire_encode(&record, kind, index, value, name, text));
}

void report_number(const char *name, int gpu, int64_t value)
{
    reply(WIRE_FACT, gpu, value, name, NULL);
}

void report_text(const char *name, int gpu, const char *text)
{
    reply(WIRE_FACT, gpu, 0, name, text);
}

void set_current_call(const char *name)
{
    current_call = name;
}

void call_begins(const char *name)
{
    set_current_call(name);
    reply(WIRE_CALLING, 0, 0, name, NULL);
    call_began = clock_monotonic();
}

int call_returns(int status)
{
    double microseconds = MIN((clock_monotonic() - call_began) * 1e6, INT32_MAX);
    reply(WIRE_RETURNED, (int32_t)microseconds, status, current_call, NULL);
    return status;
}

bool command_fails(enum outcome outcome, int64_t status, const char *format, ...)
{
    char detail[WIRE_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);

    bool is_worse = ending.index == OUTCOME_UNCHECKED && outcome != OUTCOME_UNCHECKED;
    if (!command_has_failed() || is_worse)
        ending_size = wire_encode(&ending, WIRE_DONE, (int32_t)outcome, status, current_call, detail);
    return false;
}

bool call_fails(int status, const char *name, const char *reason)
{
    return command_fails(OUTCOME_CALL_FAILED, status, "%s%s%s", name, *reason ? ": " : "", reason);
}

void command_finish(void)
{
    if (!command_has_failed())
        ending_size = wire_encode(&ending, WIRE_DONE, OUTCOME_SUCCEEDED, 0, NULL, NULL);
    send_bytes(&ending, ending_size);

    ending_size = 0;
    file_count = 0;
}

void files_add(const char *path)
{
    if (file_count == MAX_FILES) {
        (void)command_fails(OUTCOME_UNCHECKED, 0, "more than %d files to open", MAX_FILES);
        return;
    }

    (void)snprintf(files[file_count], sizeof *files, "%s", path);
    file_count++;
}

void *library_call(const char *name)
{
    return dlsym(library, name);
}

bool files_open_and_bind(void *api, const struct binding *bindings, size_t count)
{
    if (command_has_failed())
        return false;

    for (size_t i = 0; i < file_count; i++) {
        call_begins(WIRE_LOADING_CALL);
        library = dlopen(files[i], RTLD_LAZY | RTLD_LOCAL);
        if (!library)
            return command_fails(OUTCOME_UNCHECKED, 0, "%s", dlerror());
        (void)call_returns(0);
    }

    for (const struct binding *binding = bindings; binding < bindings + count; binding++) {
        void *address = library_call(binding->name);
        if (!address && binding->need == REQUIRED)
            return command_fails(OUTCOME_UNCHECKED, 0, "%s has no %s", files[file_count - 1], binding->name);
        memcpy((char *)api + binding->offset, &address, sizeof address); /* ISO C has no cast for this. */
    }

    (void)dlerror(); /* cuDNN 8.4 would take a leftover error for its own. */
    return true;
}

static int report_if_nvidia(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    if (strstr(object->dlpi_name, "/libcu") || strstr(object->dlpi_name, "/libnccl"))
        report_text(FACT_MAPPED_FILE, 0, object->dlpi_name);
    return 0;
}

void files_report_mapped(void)
{
    (void)dl_iterate_phdr(report_if_nvidia, NULL);
}

#include "calls.h"

#include <dlfcn.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_FILES = 256 };

static char *files[MAX_FILES];
static size_t file_count;
static const char *current_call = "";
static struct wire_record ending;
static size_t ending_size;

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

void blame_call(const char *name)
{
    current_call = name;
}

void call_begins(const char *name)
{
    blame_call(name);
    reply(WIRE_CALLING, 0, 0, name, NULL);
}

int call_returns(int status)
{
    reply(WIRE_RETURNED, 0, status, current_call, NULL);
    return status;
}

bool command_fails(enum wire_ending how, int64_t status, const char *format, ...)
{
    char detail[WIRE_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    if (!ending_size || (ending.index == WIRE_UNSUPPORTED && how != WIRE_UNSUPPORTED))
        ending_size = wire_encode(&ending, WIRE_DONE, (int32_t)how, status, current_call, detail);
    return false;
}

void command_finish(void)
{
    if (!ending_size)
        ending_size = wire_encode(&ending, WIRE_DONE, WIRE_SUCCEEDED, 0, NULL, NULL);
    send_bytes(&ending, ending_size);
    ending_size = 0;
    while (file_count)
        free(files[--file_count]);
}

void files_add(const char *path)
{
    char *copy = file_count < MAX_FILES ? strdup(path) : NULL;
    if (copy)
        files[file_count++] = copy;
    else
        command_fails(WIRE_CANNOT_LOAD, 0, "more than %d files to open", MAX_FILES);
}

bool files_open_and_bind(void *api, const struct binding *bindings, size_t count)
{
    void *library = NULL;
    for (size_t i = 0; i < file_count && !ending_size; i++) {
        call_begins("dlopen");
        library = dlopen(files[i], RTLD_LAZY | RTLD_LOCAL);
        if (!library)
            return command_fails(WIRE_CANNOT_LOAD, 0, "%s", dlerror());
        call_returns(0);
    }
    for (size_t i = 0; library && i < count && !ending_size; i++) {
        void *address = dlsym(library, bindings[i].name);
        if (!address && bindings[i].need == REQUIRED)
            return command_fails(WIRE_CANNOT_LOAD, 0, "%s has no %s", files[file_count - 1],
                                 bindings[i].name);
        memcpy((char *)api + bindings[i].offset, &address, sizeof address); /* ISO C has no cast for this. */
    }
    dlerror(); /* cuDNN 8.4 would take a leftover error for its own. */
    return !ending_size;
}

static int report_if_nvidia(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    if (strstr(object->dlpi_name, "/libcu") || strstr(object->dlpi_name, "/libnccl"))
        report_text("mapped", 0, object->dlpi_name);
    return 0;
}

void files_report_mapped(void)
{
    dl_iterate_phdr(report_if_nvidia, NULL);
}

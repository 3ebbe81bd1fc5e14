#include "sim.h"

#include <dlfcn.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <unistd.h>

static int number_of(const char *text)
{
    return (int)strtol(text, NULL, 0);
}

int setting(const char *name, int fallback)
{
    const char *value = getenv(name);
    return value ? number_of(value) : fallback;
}

/* SIMGPU_FAULTS is CALL=ACTION or CALL@GPU=ACTION, with semicolons between. */
const char *fault_action(const char *call, int gpu)
{
    static _Thread_local char action[512];
    size_t length = strlen(call);
    for (const char *entry = getenv("SIMGPU_FAULTS"); entry;
         entry = strchr(entry, ';') ? strchr(entry, ';') + 1 : NULL) {
        const char *rest = entry + length;
        if (strncmp(entry, call, length) == 0 &&
            (*rest == '=' || (*rest == '@' && number_of(rest + 1) == gpu))) {
            const char *value = strchr(rest, '=') + 1;
            snprintf(action, sizeof action, "%.*s", (int)strcspn(value, ";"), value);
            return action;
        }
    }
    return NULL;
}

bool fault_is(const char *call, int gpu, const char *action)
{
    const char *planted = fault_action(call, gpu);
    return planted && strcmp(planted, action) == 0;
}

static _Noreturn void hang(void)
{
    for (;;)
        pause();
}

/* A tracer that never waits keeps its tracee from being reaped, as a stuck driver does. */
static _Noreturn void become_unkillable(void)
{
    pid_t victim = getpid();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (fork() == 0) {
        setsid();
        ptrace(PTRACE_SEIZE, victim, NULL, NULL);
    }
    hang();
}

static void misbehave(const char *action)
{
    if (!strcmp(action, "hang"))
        hang();
    if (!strcmp(action, "unkillable"))
        become_unkillable();
    if (!strcmp(action, "orphan") && fork() == 0)
        hang();
    if (!strcmp(action, "crash") || !strcmp(action, "orphan"))
        raise(SIGSEGV);
    if (!strcmp(action, "bus"))
        raise(SIGBUS);
    if (!strcmp(action, "abort") && fputs("simulated last words\n", stderr))
        abort();
    if (!strcmp(action, "exit"))
        _exit(0);
    if (!strcmp(action, "garble"))
        send(3, "garbage", 7, 0);
    if (!strcmp(action, "kill-checker"))
        kill(getppid(), SIGKILL);
    if (!strcmp(action, "stop-checker"))
        kill(getppid(), SIGSTOP);
    while (!strcmp(action, "flood"))
        puts("a line that never ends the call");
}

int fault_status(const char *call, int gpu)
{
    const char *action = fault_action(call, gpu);
    if (!action)
        return 0;
    misbehave(action);
    if (!strncmp(action, "sleep ", 6))
        usleep((useconds_t)number_of(action + 6) * 1000);
    if (number_of(action) && strchr(action, ' '))
        puts(strchr(action, ' ') + 1);
    return number_of(action);
}

float value_load(const void *array, size_t index, bool is_half)
{
    if (!is_half)
        return ((const float *)array)[index];
    int bits = ((const uint16_t *)array)[index], exponent = bits >> 10 & 31;
    return ldexpf((float)((bits & 1023) + (exponent ? 1024 : 0)), (exponent ? exponent : 1) - 25) *
           (bits >> 15 ? -1.0F : 1.0F);
}

void value_store(void *array, size_t index, bool is_half, float value)
{
    int exponent, fraction = (int)(frexpf(fabsf(value), &exponent) * 2048) & 1023;
    if (is_half) /* A zero is stored negative, which is equal in value and not in bytes. */
        ((uint16_t *)array)[index] =
            (uint16_t)(value == 0 ? 0x8000 : (value < 0) << 15 | (exponent + 14) << 10 | fraction);
    else
        ((float *)array)[index] = value;
}

const struct sim_driver *sim_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    const struct sim_driver *driver = library ? dlsym(library, "simulated_driver") : NULL;
    return driver && driver->current_gpu() >= 0 ? driver : NULL;
}

int sim_gpu(void)
{
    return sim_driver() ? sim_driver()->current_gpu() : -1;
}

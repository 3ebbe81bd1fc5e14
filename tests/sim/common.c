#include "sim.h"

#include <dlfcn.h>
#include <fcntl.h>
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

/* SIMGPU_FAULT_FILE names a file that replaces the variable once it exists, so that a job can break a GPU. */
static const char *planted_faults(void)
{
    static _Thread_local char line[512];
    const char *path = getenv("SIMGPU_FAULT_FILE");
    FILE *file = path ? fopen(path, "r") : NULL;
    if (!file)
        return getenv("SIMGPU_FAULTS");

    const char *faults = fgets(line, sizeof line, file);
    fclose(file);
    return faults;
}

/* SIMGPU_FAULTS is CALL=ACTION or CALL@GPU=ACTION, with semicolons between. */
const char *fault_action(const char *call, int gpu)
{
    static _Thread_local char action[512];
    size_t length = strlen(call);

    for (const char *entry = planted_faults(); entry; entry = strchr(entry, ';')) {
        entry += strspn(entry, ";");
        if (strncmp(entry, call, length) != 0)
            continue;

        const char *rest = entry + length;
        if (*rest == '=' || (*rest == '@' && number_of(rest + 1) == gpu)) {
            const char *value = strchr(rest, '=') + 1;
            snprintf(action, sizeof action, "%.*s", (int)strcspn(value, ";\n"), value);
            return action;
        }
    }
    return NULL;
}

unsigned fault_number(const char *name, int gpu, unsigned fallback)
{
    const char *value = fault_action(name, gpu);
    return value ? (unsigned)strtoul(value, NULL, 0) : fallback;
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

/* A tracer that does not wait keeps its tracee from being reaped, as a slow or stuck driver does. */
static void delay_reaping(int milliseconds)
{
    pid_t victim = getpid();
    int ready[2];
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (pipe(ready) != 0)
        abort();

    if (fork() == 0) {
        setsid();
        ptrace(PTRACE_SEIZE, victim, NULL, NULL);
        close(ready[1]);
        usleep((useconds_t)milliseconds * 1000);
        _exit(0);
    }

    close(ready[1]);
    if (read(ready[0], &(char){0}, 1) != 0)
        abort();
}

/* The test's image has a plain directory in place of the cgroup's. */
static void die_as_if_out_of_memory(void)
{
    FILE *events = fopen("/sys/fs/cgroup/memory.events", "w");
    if (events) {
        fputs("oom 1\noom_kill 1\n", events);
        fclose(events);
    }
    raise(SIGKILL);
}

/* Its size counts the calls of all processes together. */
static int open_tally(const char *call)
{
    char path[128];
    snprintf(path, sizeof path, "/tmp/simgpu-%s.count", call);

    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
    if (write(fd, ".", 1) != 1)
        abort();
    return fd;
}

static int count_call(const char *call)
{
    int tally = open_tally(call);
    int count = (int)lseek(tally, 0, SEEK_CUR);
    close(tally);
    return count;
}

static void wait_for_calls(const char *call, int count)
{
    int tally = open_tally(call);
    while (lseek(tally, 0, SEEK_END) < count)
        usleep(1000);
    close(tally);
}

static void misbehave(const char *action)
{
    enum { AN_HOUR = 3600 * 1000 };

    if (!strncmp(action, "linger ", 7))
        delay_reaping(number_of(action + 7));
    if (!strcmp(action, "unkillable"))
        delay_reaping(AN_HOUR);
    if (!strcmp(action, "hang") || !strcmp(action, "unkillable"))
        hang();
    if (!strcmp(action, "oom"))
        die_as_if_out_of_memory();
    if (!strcmp(action, "kill"))
        raise(SIGKILL);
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

    /* "call 2 ACTION" acts only on the second call. */
    if (!strncmp(action, "call ", 5)) {
        char *rest;
        if (strtol(action + 5, &rest, 10) != count_call(call))
            return 0;
        action = rest + 1;
    }

    misbehave(action);
    if (!strncmp(action, "meet ", 5))
        wait_for_calls(call, number_of(action + 5));
    if (!strncmp(action, "open ", 5) && !dlopen(action + 5, RTLD_NOW) && puts(dlerror()))
        return 2;
    if (!strncmp(action, "sleep ", 6))
        usleep((useconds_t)number_of(action + 6) * 1000);
    if (number_of(action) && strchr(action, ' '))
        puts(strchr(action, ' ') + 1);
    return number_of(action);
}

/* The fields of an IEEE 754 half-precision number. */
enum { HALF_SIGN = 0x8000, HALF_FRACTION_BITS = 10, HALF_ONE = 1 << HALF_FRACTION_BITS, HALF_BIAS = 15 };

float value_load(const void *array, size_t index, bool is_half)
{
    if (!is_half)
        return ((const float *)array)[index];

    int bits = ((const uint16_t *)array)[index];
    int exponent = (bits & ~HALF_SIGN) >> HALF_FRACTION_BITS;
    int significand = bits % HALF_ONE;
    if (exponent)
        significand += HALF_ONE;
    else
        exponent = 1;

    float magnitude = ldexpf((float)significand, exponent - HALF_BIAS - HALF_FRACTION_BITS);
    return bits & HALF_SIGN ? -magnitude : magnitude;
}

static uint16_t half_of(float value)
{
    if (value == 0)
        return HALF_SIGN; /* A negative zero is equal in value, and not in bytes. */

    int exponent;
    int fraction = (int)(frexpf(fabsf(value), &exponent) * 2 * HALF_ONE) % HALF_ONE;
    int sign = value < 0 ? HALF_SIGN : 0;
    return (uint16_t)(sign | (exponent - 1 + HALF_BIAS) << HALF_FRACTION_BITS | fraction);
}

void value_store(void *array, size_t index, bool is_half, float value)
{
    if (is_half)
        ((uint16_t *)array)[index] = half_of(value);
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

#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { HELPER_STACK_BYTES = 256 << 10 };

struct queue {
    parallel_work *work;
    void *context;
    size_t count;
    atomic_size_t next;
};

static void *drain(void *argument)
{
    struct queue *queue = argument;

    for (size_t index = queue->next++; index < queue->count; index = queue->next++)
        queue->work(queue->context, index);
    return NULL;
}

static bool has_second_core(void)
{
    cpu_set_t cores;

    /* It fails on a machine with more cores than the set can hold. */
    return sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) > 1;
}

static bool start_helper(pthread_t *helper, struct queue *queue)
{
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;

    (void)pthread_attr_setstacksize(&attributes, HELPER_STACK_BYTES);
    bool has_started = pthread_create(helper, &attributes, drain, queue) == 0;
    (void)pthread_attr_destroy(&attributes);
    return has_started;
}

void parallel_for(size_t count, parallel_work *work, void *context)
{
    struct queue queue = {.work = work, .context = context, .count = count};
    pthread_t helper;

    /* Where no thread can be made, as under a limit on processes, this one does it all. */
    bool has_helper = count > 1 && has_second_core() && start_helper(&helper, &queue);
    (void)drain(&queue);
    if (has_helper)
        (void)pthread_join(helper, NULL);
}

#include "base/mapping.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile sig_atomic_t cut_short;
static uintptr_t page_size;

static void *page_of(const void *address)
{
    return (char *)address - ((uintptr_t)address & (page_size - 1));
}

static void replace_lost_page(int number, siginfo_t *fault, void *context)
{
    (void)context;
    cut_short = true;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    if (fault->si_code != BUS_ADRERR ||
        mmap(page_of(fault->si_addr), page_size, PROT_READ, flags, -1, 0) == MAP_FAILED) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

bool mapping_open(int fd, uint64_t size, struct reader *bytes)
{
    if (!page_size) {
        page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
        sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO},
                  NULL);
    }
    *bytes = (struct reader){0};
    if (!size)
        return true;
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return false;
    madvise(data, size, MADV_RANDOM); /* Read-ahead would fetch megabytes around each header. */
    *bytes = (struct reader){data, size, false};
    return true;
}

bool mapping_was_cut_short(void)
{
    return cut_short;
}

void mapping_prefetch(struct reader range)
{
    if (range.size && page_size)
        madvise(page_of(range.data), range.size, MADV_WILLNEED);
}

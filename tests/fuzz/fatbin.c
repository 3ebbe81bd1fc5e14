#include "fuzz.h"

#include "rules/fit/device_code_rules.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void fuzz(const char *data, size_t size)
{
    int fd = memfd_create("section", 0);
    if (!file_write_all(fd, data, size))
        abort();

    struct device_code code = fatbin_parse((struct file_extent){.fd = fd, .size = size});
    close(fd);
    device_code_names(&code, FORM_MACHINE_CODE);
    code_coverage(&code, (struct platform){.capability = 90, .driver_cuda = VERSION(12, 4)});
}

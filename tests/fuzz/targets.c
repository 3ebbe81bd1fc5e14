#include "fuzz.h"

#include "request/target_list.h"

static void fuzz(const char *data, size_t size)
{
    (void)size;
    target_vec targets = {0};
    struct error error = {0};

    bool was_read = target_list_parse(data, &targets, &error);
    if (was_read ? !targets.count : !error.message)
        __builtin_trap();
}

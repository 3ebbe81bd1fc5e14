/* Runs every file's tests or, given a word, those of the files that have it in their names. */
#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

static struct unit_group *groups;

void unit_register(struct unit_group *group)
{
    group->next = groups;
    groups = group;
}

__attribute__((weak)) int run_host_tests(void)
{
    return 0;
}

int main(int argc, char **argv)
{
    int failures = run_host_tests();

    for (const struct unit_group *group = groups; group; group = group->next) {
        if (argc > 1 && !strstr(group->file, argv[1]))
            continue;
        failures += _cmocka_run_group_tests(group->file, group->tests, group->count, NULL, NULL);
    }

    arena_release_to((struct arena_mark){0});
    if (failures != 0)
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

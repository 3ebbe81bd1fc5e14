#include "unit.h"

#include "base/arena.h"

int main(void)
{
    int failures = run_base_tests() + run_property_tests() + run_host_tests() + run_rule_tests();
    arena_release_all();
    return failures != 0;
}

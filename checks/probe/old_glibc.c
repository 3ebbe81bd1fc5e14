/* The C runtime's call of __libc_start_main is sent here by the linker's --wrap, to reach its old version.
 * Before 2.34 that runs no constructors of the program unless told to, and the probe has none. */
#include "old_glibc.h"

typedef int start_main(int (*main)(int, char **, char **), int argc, char **argv, void (*init)(void),
                       void (*fini)(void), void (*loader_fini)(void), void *stack_end);

start_main old_start_main, wrapped_start_main __asm__("__wrap___libc_start_main");
__asm__(".symver old_start_main, __libc_start_main@" OLDEST_GLIBC);

int wrapped_start_main(int (*main)(int, char **, char **), int argc, char **argv, void (*init)(void),
                       void (*fini)(void), void (*loader_fini)(void), void *stack_end)
{
    return old_start_main(main, argc, argv, init, fini, loader_fini, stack_end);
}

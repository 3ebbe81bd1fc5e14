/* Spoils one call of NVIDIA's, so that `make gpu-check` can show on real hardware that each live test fails
 * when it should. The variable SPOIL names the call.
 *
 * The workers find their calls with dlsym, which LD_PRELOAD does not reach. So this is a library for
 * LD_AUDIT, which the loader asks about every symbol that it binds: see rtld-audit(7). */
#include <link.h>
#include <stdlib.h>
#include <string.h>

static const uintptr_t *program_cookie;

/* It stands in for any call that returns a status, where 0 is success. */
static int succeed_without_working(void)
{
    return 0;
}

static int report_failed_row_remap(void *device, unsigned *correctable, unsigned *uncorrectable,
                                   unsigned *is_pending, unsigned *has_failed)
{
    (void)device;

    *correctable = 0;
    *uncorrectable = 1;
    *is_pending = 0;
    *has_failed = 1;
    return 0;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): link.h has reserved names. */

unsigned la_version(unsigned version)
{
    return version;
}

unsigned la_objopen(struct link_map *object, Lmid_t namespace, uintptr_t *cookie)
{
    (void)namespace;

    if (object->l_name[0] != '\0')
        return LA_FLG_BINDTO;

    program_cookie = cookie;
    return LA_FLG_BINDFROM;
}

/* Only the program's own look-up is changed. NVIDIA's libraries still get the real call from each other. */
uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *user_cookie, uintptr_t *definer_cookie,
                       unsigned *flags, const char *name)
{
    (void)index;
    (void)definer_cookie;
    (void)flags;

    const char *spoiled = getenv("SPOIL");
    if (user_cookie != program_cookie || !spoiled || strcmp(name, spoiled) != 0)
        return symbol->st_value;

    if (strcmp(name, "nvmlDeviceGetRemappedRows") == 0)
        return (uintptr_t)report_failed_row_remap;
    return (uintptr_t)succeed_without_working;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

#include "live/shared_files.h"

#include "base/files.h"
#include "base/path.h"
#include "base/quantity.h"

#define PREFIX "/dev/shm/nccl-"

void shared_files_note(pid_t pid, string_vec *paths)
{
    const char *maps = file_head(&own_root, text_format("/proc/%d/maps", pid), 16 * MIB);
    for (const char *at = maps; at && (at = strstr(at, PREFIX)); at++) {
        const char *path = text_until(at, "\n");
        if (!strchr(path, ' ')) /* as in "(deleted)" */
            strings_add_once(paths, path);
    }
    const char *descriptors = text_format("/proc/%d/fd", pid);
    string_vec names = file_list(&own_root, descriptors, "*");
    vec_each (name, &names) {
        const char *path = file_real_path(&own_root, path_join(descriptors, *name));
        if (text_starts_with(path, PREFIX))
            strings_add_once(paths, path);
    }
}

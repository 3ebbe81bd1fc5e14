#include "stack/libraries/driver_files.h"

#include "base/path.h"
#include "stack/elf/elf_symbols.h"
#include "stack/libraries/version_marks.h"
#include "stack/loader/search.h"

#include <jansson.h>

/* GKE, WSL2 and Apptainer mount the driver here, and rely on LD_LIBRARY_PATH. */
static const char *const mount_places[] = {"/usr/local/nvidia/lib64", "/usr/local/nvidia/lib",
                                           "/usr/lib/wsl/lib", "/.singularity.d/libs"};
static const char *const compat_places[] = {"usr/local/cuda/compat", "usr/local/cuda/compat/lib.real",
                                            "usr/local/cuda-*/compat", "opt/conda/cuda-compat"};

/* A real driver must talk to the kernel. The link-time stubs do not, and need no other library for it. */
static bool is_stub(const struct elf *elf)
{
    enum { LARGEST_STUB = 160 << 10 };
    return elf->bytes.size < LARGEST_STUB && !elf_imports_prefix(elf, "ioctl") &&
           !elf_imports_prefix(elf, "dlopen") && elf->needed.count <= 1;
}

static void read_compat_note(struct driver_file *driver)
{
    const char *payload = elf_note(driver->file.binary->elf, "NVIDIA Corporation");
    json_t *note = payload ? json_loads(payload, JSON_DISABLE_EOF_CHECK, NULL) : NULL, *branch;
    size_t index;
    json_array_foreach(json_object_get(note, "driver"), index, branch)
        vec_push(&driver->compat_branches, (int)json_integer_value(branch));
    driver->compat_cuda = version_of(json_string_value(json_object_get(note, "CUDA version")));
    driver->is_compat = strstr(driver->file.path, "compat") || driver->compat_branches.count;
    json_decref(note);
}

static struct driver_file describe(struct image *image, struct candidate file)
{
    const struct elf *elf = file.binary->elf;
    struct driver_file driver = {.file = file};
    driver.kind = elf->state != ELF_USABLE ? DRIVER_INVALID : is_stub(elf) ? DRIVER_STUB : DRIVER_REAL;
    if (driver.kind != DRIVER_REAL)
        return driver;
    const char *real_path = file_real_path(&image->root, file.path);
    const char *suffix = text_after(real_path ? path_name(real_path) : NULL, ".so.");
    driver.version = driver_version_mark(elf);
    if (!driver.version && version_of(suffix).part[0] >= 100)
        driver.version = suffix;
    read_compat_note(&driver);
    return driver;
}

static struct driver_file describe_in(struct image *image, const char *directory)
{
    const char *path = path_join(directory, "libcuda.so.1");
    struct binary *binary = image_binary(image, path);
    return binary ? describe(image, (struct candidate){binary, path, ROUTE_PATH, NULL})
                  : (struct driver_file){0};
}

/* The CUDA runtime opens the driver, so its search paths are the ones that count. */
static const struct object *driver_opener(const struct process *process)
{
    vec_each (object, &process->objects)
        if (text_starts_with((*object)->elf->soname, "libcudart"))
            return *object;
    return NULL;
}

static bool host_directory_is_first(const struct process *process, const struct candidate *file)
{
    if (file->route == ROUTE_CACHE || file->route == ROUTE_DEFAULT)
        return true;
    bool seen = false;
    for (size_t i = 0; i < process->library_path.entries.count && file->route >= ROUTE_LIBRARY_PATH; i++) {
        const char *entry = process->library_path.entries.items[i];
        seen |= strings_contain(&process->glibc->default_directories, entry) ||
                text_equal(entry, mount_places[0]);
        if (path_is_under(file->path, entry) &&
            text_equal(image_directory(process->image, entry), path_directory(file->path)))
            break;
    }
    return seen;
}

static void find_loaded(struct process *process, struct driver_files *files)
{
    const struct object *linked = process_loaded(process, "libcuda.so.1");
    candidate_vec copies =
        search_all(process, linked ? linked->requester : driver_opener(process), "libcuda.so.1");
    if (!linked && !copies.count)
        return;
    files->loaded = describe(process->image, linked ? linked->file : copies.items[0]);
    files->host_directory_is_first = host_directory_is_first(process, &files->loaded.file);
    vec_each (copy, &copies)
        if (files->shadowed.kind != DRIVER_REAL && copy->binary != files->loaded.file.binary)
            files->shadowed = describe(process->image, *copy);
}

struct driver_files driver_files_find(struct process *process)
{
    struct image *image = process->image;
    struct driver_files files = {0};
    find_loaded(process, &files);

    struct candidate nvml;
    if (search_first(process, NULL, "libnvidia-ml.so.1", &nvml) && nvml.binary->elf->state == ELF_USABLE &&
        !is_stub(nvml.binary->elf))
        files.nvml = nvml.path;
    array_each (place, mount_places)
        if (files.loaded.kind != DRIVER_REAL && !files.off_path &&
            describe_in(image, *place).kind == DRIVER_REAL)
            files.off_path = *place;
    array_each (pattern, compat_places) {
        string_vec directories = file_glob(&image->root, "/", *pattern);
        vec_each (directory, &directories) {
            struct driver_file compat = describe_in(image, *directory);
            if (compat.kind == DRIVER_REAL && compat.file.binary != files.loaded.file.binary)
                vec_push(&files.unused_compat, compat);
        }
    }
    return files;
}

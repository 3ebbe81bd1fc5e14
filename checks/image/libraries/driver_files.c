/* Four kinds of file go by the name libcuda.so.1: the host's driver, which the container runtime mounts; an
 * empty file, where it mounted none; the toolkit's stub, which is only for linking; and cuda-compat's newer
 * driver. Their contents tell them apart, and the loader's search says which one the job gets. */
#include "image/libraries/driver_files.h"

#include "base/path.h"
#include "base/quantity.h"
#include "image/libraries/versions.h"

#include <jansson.h>

static const char driver_soname[] = "libcuda.so.1";
static const char gke_mount_place[] = "/usr/local/nvidia/lib64";

/* GKE, WSL2 and Apptainer mount the driver here, and rely on LD_LIBRARY_PATH. */
static const char *const mount_places[] = {gke_mount_place, "/usr/local/nvidia/lib", "/usr/lib/wsl/lib",
                                           "/.singularity.d/libs"};
static const char *const compat_places[] = {"usr/local/cuda/compat", "usr/local/cuda/compat/lib.real",
                                            "usr/local/cuda-*/compat", "opt/conda/cuda-compat"};

/* A real driver must talk to the kernel. The link-time stubs do not, and need no other library for it. */
static bool is_stub(const struct elf *elf)
{
    static const uint64_t max_stub_size = 160 * KIB;

    return elf->bytes.size < max_stub_size && elf->needed.count <= 1 &&
           !elf_imports_prefix(elf, "ioctl dlopen");
}

static enum driver_file_kind kind_of(struct candidate file)
{
    if (!file.binary)
        return DRIVER_ABSENT;
    if (file.binary->elf->state != ELF_USABLE)
        return DRIVER_INVALID;
    if (is_stub(file.binary->elf))
        return DRIVER_STUB;
    return DRIVER_REAL;
}

static void read_compat_note(struct driver_file *driver)
{
    const char *payload = elf_note(driver->file.binary->elf, "NVIDIA Corporation");
    json_t *note = json_loads(text_or(payload, ""), JSON_DISABLE_EOF_CHECK, NULL);
    const json_t *branches = json_object_get(note, "driver");

    for (size_t i = 0; i < json_array_size(branches); i++)
        vec_push(&driver->compat_branches, (int)json_integer_value(json_array_get(branches, i)));
    driver->compat_cuda = version_of(json_string_value(json_object_get(note, "CUDA version")));
    driver->is_compat = strstr(driver->file.path, "compat") || driver->compat_branches.count;
    json_decref(note);
}

/* 550.54.15 of libcuda.so.550.54.15, or NULL. */
static const char *version_in_file_name(const struct image *image, const char *path)
{
    enum { LOWEST_DRIVER_BRANCH = 100 };
    const char *suffix = text_after(path_name(text_or(file_real_path(&image->root, path), path)), ".so.");

    if (version_of(suffix).part[0] < LOWEST_DRIVER_BRANCH)
        return NULL;
    return suffix;
}

static struct driver_file describe(struct image *image, struct candidate file)
{
    struct driver_file driver = {.kind = kind_of(file), .file = file};
    if (driver.kind != DRIVER_REAL)
        return driver;

    driver.version = text_or(driver_version_mark(file.binary->elf), version_in_file_name(image, file.path));
    read_compat_note(&driver);
    return driver;
}

static struct driver_file describe_in(struct image *image, const char *directory)
{
    const char *path = path_join(directory, driver_soname);
    struct candidate file = {.binary = image_binary(image, path), .path = path, .route = ROUTE_PATH};

    return describe(image, file);
}

/* The CUDA runtime opens the driver, unless something links it. */
static const struct object *driver_requester(const struct process *process)
{
    const struct object *linked = process_loaded(process, driver_soname);
    if (linked)
        return linked->requester;

    vec_each (object, &process->objects)
        if (text_starts_with((*object)->elf->soname, "libcudart"))
            return *object;
    return NULL;
}

static bool host_directory_is_first(const struct process *process, const struct candidate *file)
{
    if (file->route == ROUTE_CACHE || file->route == ROUTE_DEFAULT)
        return true;
    if (file->route != ROUTE_LIBRARY_PATH && file->route != ROUTE_RUNPATH)
        return false;

    vec_each (entry, &process->library_path.entries) {
        if (strings_contain(&process->glibc->default_directories, *entry) ||
            text_equal(*entry, gke_mount_place))
            return true;
        if (text_equal(image_directory(process->image, *entry), path_directory(file->path)))
            return false;
    }
    return false;
}

static void find_loaded(struct process *process, struct driver_files *files)
{
    const struct object *linked = process_loaded(process, driver_soname);
    const struct object *requester = driver_requester(process);
    struct candidate file = linked ? linked->file : search_first(process, requester, driver_soname);
    if (!file.binary)
        return;

    files->loaded = describe(process->image, file);

    candidate_vec copies = search_all(process, requester, driver_soname);
    vec_each (copy, &copies)
        if (files->shadowed.kind != DRIVER_REAL && copy->binary != file.binary)
            files->shadowed = describe(process->image, *copy);
}

/* Numba asks for libcuda.so first, so a stub of that name hides the driver from it. */
static void find_under_other_name(struct process *process, const char *name, struct driver_files *files)
{
    struct candidate file = search_first(process, NULL, name);
    if (kind_of(file) != DRIVER_STUB)
        return;

    if (files->loaded.kind == DRIVER_REAL)
        files->shadowed = files->loaded;
    files->loaded = describe(process->image, file);
}

static const char *find_mounted_off_path(struct image *image)
{
    array_each (place, mount_places)
        if (describe_in(image, *place).kind == DRIVER_REAL)
            return *place;
    return NULL;
}

static void find_unused_compat(struct image *image, struct driver_files *files)
{
    array_each (pattern, compat_places) {
        string_vec directories = file_glob(&image->root, "/", *pattern);

        vec_each (directory, &directories) {
            struct driver_file compat = describe_in(image, *directory);
            if (compat.kind == DRIVER_REAL && compat.file.binary != files->loaded.file.binary)
                vec_push(&files->unused_compat, compat);
        }
    }
}

struct driver_files driver_files_find(struct process *process, const char *other_name)
{
    struct driver_files files = {0};

    find_loaded(process, &files);
    if (other_name)
        find_under_other_name(process, other_name, &files);
    files.host_directory_is_first = host_directory_is_first(process, &files.loaded.file);

    struct candidate nvml = search_first(process, NULL, "libnvidia-ml.so.1");
    if (kind_of(nvml) == DRIVER_REAL)
        files.nvml = nvml.path;

    if (files.loaded.kind != DRIVER_REAL)
        files.off_path = find_mounted_off_path(process->image);
    find_unused_compat(process->image, &files);
    return files;
}

#include "stack/libraries/library_version.h"

#include "base/path.h"
#include "nvidia/libraries.h"

const char *library_soname(const struct binary *binary, const char *path)
{
    return binary->elf->soname ? binary->elf->soname : path_name(path);
}

static struct found_version from_file_name(struct image *image, const char *path)
{
    const char *real_path = file_real_path(&image->root, path);
    struct version version = soname_version(real_path ? path_name(real_path) : NULL);
    return (struct found_version){.number = version, .source = version.count > 2 ? "file name" : NULL};
}

/* Some files hold no version, but are only ever shipped with one that does. */
static struct found_version from_neighbour(struct image *image, const char *path, const char *soname)
{
    const char *stem = soname_stem(soname), *major = text_until(text_after(soname, ".so."), ".");
    const char *neighbour = text_equal(stem, "cublas")         ? "cublasLt"
                            : !text_starts_with(stem, "cudnn") ? NULL
                            : text_equal(major, "8")           ? "cudnn_ops_infer"
                                                               : "cudnn_graph";
    const char *real_path = file_real_path(&image->root, path);
    if (!neighbour || !major || !real_path || text_equal(stem, neighbour))
        return (struct found_version){0};
    /* The very release where names are full, since a directory may hold two. */
    const char *suffix = text_after(path_name(real_path), ".so.");
    const char *name = text_format("lib%s.so.%s", neighbour, suffix ? suffix : major);
    const char *beside = path_join(path_directory(real_path), name);
    struct binary *binary = image_binary(image, beside);
    struct found_version found = binary ? *library_version(image, binary, beside) : (struct found_version){0};
    found.source = found.number.count > 1
                       ? text_format("%s of lib%s beside it", text_until(found.source, ":"), neighbour)
                       : NULL;
    return found;
}

static struct found_version from_wheel_record(struct image *image, const char *path,
                                              const struct nvidia_library *kind)
{
    const char *nvidia = kind ? strstr(path, "/nvidia/") : NULL;
    string_vec records = {0};
    if (nvidia) {
        const char *site = text_slice(path, (size_t)(nvidia - path));
        records = file_list(&image->root, site,
                            text_format("nvidia_%s_cu[0-9][0-9]-*.dist-info", kind->wheel_folder));
        if (!records.count || strstr(nvidia, "/cu13/"))
            records = file_list(&image->root, site, text_format("nvidia_%s-*.dist-info", kind->wheel_folder));
    }
    if (records.count != 1) /* With two, either may have written the file. */
        return (struct found_version){0};
    return (struct found_version){.number = version_of(text_after(records.items[0], "-")),
                                  .source = "package record"};
}

const struct found_version *library_version(struct image *image, struct binary *binary, const char *path)
{
    if (binary->version)
        return binary->version;
    struct found_version *found = binary->version = arena_new(struct found_version);
    const char *soname = library_soname(binary, path), *stem = soname_stem(soname);
    struct version series = soname_version(soname);
    *found = version_from_contents(binary->elf, stem);
    if (!found->source)
        *found = from_neighbour(image, path, soname);
    if (!found->source)
        *found = from_file_name(image, path);
    if (!found->source)
        *found = from_wheel_record(image, path, nvidia_library_of(soname));
    if (!found->source)
        *found = (struct found_version){.number = version_cut(series, 1), .source = "soname"};
    if (text_equal(stem, "cudart"))
        found->number = version_cut(found->number, 2);
    else if (text_starts_with(stem, "cudnn"))
        found->number = version_cut(found->number, 3);
    return found;
}

#include "image/libraries/versions.h"

#include "base/path.h"
#include "known/libraries.h"

enum { RUNTIME_VERSION_PARTS = 2, FULL_VERSION_PARTS = 3 };

static const struct found_version unknown = {0};

static struct found_version from_file_name(const char *real_path)
{
    struct version version = soname_version(path_name(real_path));
    if (version.count < FULL_VERSION_PARTS)
        return unknown;
    return (struct found_version){.number = version, .source = "file name"};
}

static struct found_version from_neighbour(struct image *image, const char *real_path, const char *soname)
{
    const char *stem = soname_stem(soname);
    const char *major = text_until(text_after(soname, ".so."), ".");
    const char *neighbour = library_shipped_with(stem, major);
    if (!neighbour || !major || text_equal(stem, neighbour))
        return unknown;

    /* A directory may hold two releases, so the name is as full as this file's own. */
    const char *suffix = text_or(text_after(path_name(real_path), ".so."), major);
    const char *beside = path_join(path_directory(real_path), text_format("lib%s.so.%s", neighbour, suffix));
    struct binary *binary = image_binary(image, beside);
    if (!binary)
        return unknown;

    struct found_version found = *library_version(image, binary, beside);
    if (found.number.count <= 1)
        return unknown;

    found.source = text_format("%s of lib%s beside it", text_until(found.source, ":"), neighbour);
    return found;
}

static struct found_version from_wheel_record(struct image *image, const char *path, const char *soname)
{
    const struct nvidia_library *kind = nvidia_library_of(soname);
    const char *below_site = strstr(path, "/nvidia/");
    if (!kind || !below_site)
        return unknown;

    const char *site = text_slice(path, (size_t)(below_site - path));
    const char *folder = kind->wheel_folder;
    string_vec records =
        file_list(&image->root, site, text_format("nvidia_%s_cu[0-9][0-9]-*.dist-info", folder));
    if (!records.count || strstr(below_site, "/cu13/"))
        records = file_list(&image->root, site, text_format("nvidia_%s-*.dist-info", folder));

    /* With two, either may have written the file. */
    if (records.count != 1)
        return unknown;
    return (struct found_version){.number = version_of(text_after(records.items[0], "-")),
                                  .source = "package record"};
}

static struct found_version from_best_source(struct image *image, const struct binary *binary,
                                             const char *path, const char *soname)
{
    struct found_version found = version_from_contents(binary->elf, soname_stem(soname));
    const char *real_path = text_or(file_real_path(&image->root, path), path);

    if (!found.source)
        found = from_neighbour(image, real_path, soname);
    if (!found.source)
        found = from_file_name(real_path);
    if (!found.source)
        found = from_wheel_record(image, path, soname);
    if (!found.source)
        found = (struct found_version){.number = version_cut(soname_version(soname), 1), .source = "soname"};
    return found;
}

const struct found_version *library_version(struct image *image, struct binary *binary, const char *path)
{
    if (binary->version)
        return binary->version;

    /* It is set first, since a link may make a file its own neighbour. */
    binary->version = arena_new(struct found_version);
    const char *soname = text_or(binary->elf->soname, path_name(path));
    struct found_version found = from_best_source(image, binary, path, soname);

    const char *stem = soname_stem(soname);
    if (text_equal(stem, "cudart"))
        found.number = version_cut(found.number, RUNTIME_VERSION_PARTS);
    else if (text_starts_with(stem, "cudnn"))
        found.number = version_cut(found.number, FULL_VERSION_PARTS);

    *binary->version = found;
    return binary->version;
}

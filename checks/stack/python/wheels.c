#include "stack/python/wheels.h"

#include "base/path.h"
#include "base/quantity.h"

const char *distribution_title(const struct distribution *distribution)
{
    string_vec words = text_words(distribution->name, "_");
    return text_join(&words, "-");
}

/* The families that come in variants which write the same files. */
static bool has_variants(const char *name)
{
    return text_starts_with(name, "nvidia_") || text_starts_with(name, "onnxruntime") ||
           text_starts_with(name, "cupy");
}

static string_vec recorded_libraries(struct image *image, const struct distribution *distribution)
{
    string_vec paths = {0};
    const char *record = file_text(&image->root, path_join(distribution->directory, "RECORD"));
    for (const char *mark = record; mark && (mark = strstr(mark, ".so")); mark += strcspn(mark, "\n")) {
        const char *line = mark;
        while (line > record && line[-1] != '\n')
            line--;
        if (mark[3] == ',' || mark[3] == '.')
            vec_push(&paths, path_join(distribution->site, text_until(line, ",\n")));
    }
    return paths;
}

wheel_damage_vec wheels_find_damage(struct image *image, const struct python *python)
{
    wheel_damage_vec damage = {0};
    struct map owners = {0};
    vec_each (distribution, &python->distributions) {
        string_vec paths =
            has_variants(distribution->name) ? recorded_libraries(image, distribution) : (string_vec){0};
        bool found_shared = false, found_gone = false;
        vec_each (path, &paths) {
            const struct distribution *other = map_get(&owners, *path);
            map_put(&owners, *path, distribution);
            if (other && other != distribution && !found_shared) {
                vec_push(&damage, (struct wheel_damage){distribution, other, *path});
                found_shared = true;
            } else if (!found_gone && !file_exists(&image->root, *path)) {
                vec_push(&damage, (struct wheel_damage){distribution, NULL, *path});
                found_gone = true;
            }
        }
    }
    return damage;
}

string_vec wheels_nvidia_requirements(struct image *image, const struct distribution *distribution)
{
    string_vec requirements = {0};
    const char *rest =
        distribution ? file_head(&image->root, path_join(distribution->directory, "METADATA"), 128 * KIB)
                     : NULL;
    while ((rest = text_after(rest, "\nRequires-Dist: nvidia-"))) {
        string_vec pieces = text_words(text_until(rest, ";\r\n"), " ()");
        strings_add_once(&requirements, text_format("nvidia-%s", text_join(&pieces, "")));
    }
    return requirements;
}

#include "nvidia/gpus.h"

#include "base/suggest.h"

#include <ctype.h>

/* Source: the Data Center Drivers guide, "CUDA Toolkit, Driver, and Architecture Matrix", and the
 * architectures that each toolkit's ptxas accepts. */
static const struct gpu_generation generations[] = {
    {35, "Kepler", "6.0", "470"},     {37, "Kepler", "6.5", "470"},     {50, "Maxwell", "6.5", "580"},
    {52, "Maxwell", "6.5", "580"},    {60, "Pascal", "8.0", "580"},     {61, "Pascal", "8.0", "580"},
    {70, "Volta", "9.0", "580"},      {75, "Turing", "10.0", NULL},     {80, "Ampere", "11.0", NULL},
    {86, "Ampere", "11.1", NULL},     {87, "Ampere", "11.4", NULL},     {89, "Ada", "11.8", NULL},
    {90, "Hopper", "11.8", NULL},     {100, "Blackwell", "12.8", NULL}, {103, "Blackwell", "12.9", NULL},
    {107, "Rubin", "13.4", NULL},     {110, "Blackwell", "13.0", NULL}, {120, "Blackwell", "12.8", NULL},
    {121, "Blackwell", "12.9", NULL},
};

/* Source: NVIDIA's list of CUDA GPUs by compute capability. Brands are NVML's. */
static const struct {
    struct gpu_model model;
    const char *names;
} models[] = {
    {{35, "tesla"}, "K40"},
    {{37, "tesla"}, "K80"},
    {{52, "tesla"}, "M40,M60"},
    {{60, "tesla"}, "P100"},
    {{61, "tesla"}, "P4,P40"},
    {{61, "geforce"}, "GTX 1050,GTX 1060,GTX 1070,GTX 1080"},
    {{70, "tesla"}, "V100,V100S"},
    {{70, "titan"}, "Titan V"},
    {{75, "tesla"}, "T4,T4G"},
    {{75, "titan"}, "Titan RTX"},
    {{75, "quadrortx"}, "Quadro RTX 4000,Quadro RTX 5000,Quadro RTX 6000,Quadro RTX 8000"},
    {{75, "geforce"}, "GTX 1650,GTX 1660,RTX 2060,RTX 2070,RTX 2080"},
    {{80, "nvidia"}, "A100,A800,A30"},
    {{86, "nvidia"}, "A2,A10,A10G,A16,A40"},
    {{86, "nvidiartx"}, "RTX A2000,RTX A4000,RTX A4500,RTX A5000,RTX A5500,RTX A6000,A4000,A5000,A6000"},
    {{86, "geforce"}, "RTX 3050,RTX 3060,RTX 3070,RTX 3080,RTX 3090"},
    {{89, "nvidia"}, "L4,L20,L40,L40S"},
    {{89, "nvidiartx"}, "RTX 2000 Ada,RTX 4000 Ada,RTX 4500 Ada,RTX 5000 Ada,RTX 6000 Ada"},
    {{89, "geforce"}, "RTX 4050,RTX 4060,RTX 4070,RTX 4080,RTX 4090"},
    {{90, "nvidia"}, "H100,H200,H800,H20,GH200"},
    {{100, "nvidia"}, "B100,B200,GB200"},
    {{103, "nvidia"}, "B300,GB300"},
    {{120, "nvidiartx"}, "RTX PRO 4000,RTX PRO 4500,RTX PRO 5000,RTX PRO 6000"},
    {{120, "geforce"}, "RTX 5050,RTX 5060,RTX 5070,RTX 5080,RTX 5090"},
    {{121, "nvidia"}, "GB10"},
};

/* Words that do not change the architecture: the maker, the board's form, its memory. */
static bool is_decoration(const char *word)
{
    const char *unit = word + strspn(word, "0123456789");
    return (unit != word && text_is_one_of(unit, "g gb gib gi")) || text_starts_with(word, "sxm") ||
           text_starts_with(word, "hbm") || text_starts_with(word, "nvl") ||
           text_is_one_of(word,
                          "nvidia tesla geforce gtx rtx pcie ti super laptop gpu d generation blackwell "
                          "server workstation edition max q mega dgxs gb gib");
}

static const char *model_key(const char *name)
{
    struct buffer key = {0};
    string_vec words = text_words(text_lower(name), " -_");
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        bool is_size = key.length && i + 1 < words.count && text_is_one_of(words.items[i + 1], "gb gib") &&
                       text_to_int(word, 0);
        if (text_starts_with(word, "rtx") || text_starts_with(word, "gtx"))
            word += 3;
        if (!is_size && !is_decoration(word))
            buffer_append(&key, word, strlen(word) - (text_ends_with(word, "0ti") ? 2 : 0));
    }
    return buffer_text(&key);
}

static bool parse_capability(const char *text, int *capability)
{
    struct version version;
    if (text_starts_with(text, "sm_"))
        *capability = text_to_int(text + 3, 0);
    else if (!*version_scan(text, '.', &version) && version.count == 2 && version.part[0] < 100 &&
             version.part[1] < 10)
        *capability = (int)(version.part[0] * 10 + version.part[1]);
    return *capability >= 30 && *capability < 1000;
}

bool gpu_model_parse(const char *text, struct gpu_model *model, struct error *error)
{
    *model = (struct gpu_model){0};
    if (parse_capability(text, &model->capability))
        return true;
    string_vec known = {0};
    const char *key = model_key(text);
    array_each (row, models) {
        string_vec names = text_words(row->names, ",");
        vec_each (name, &names) {
            if (text_equal(model_key(*name), key)) {
                *model = row->model;
                return true;
            }
            vec_push(&known, *name);
        }
    }
    string_vec nearest = suggest_nearest(text, &known, 3);
    return error_set(error,
                     "unknown GPU `%s`; the nearest are %s. A compute capability such as 8.6 also works",
                     text, text_join(&nearest, ", "));
}

/* Source: the CUDA Compatibility guide, "Forward Compatibility". */
bool gpu_allows_forward_compatibility(const char *brand)
{
    return !text_is_one_of(brand, "geforce titan");
}

const struct gpu_generation *gpu_generation_of(int capability)
{
    array_each (generation, generations)
        if (generation->capability == capability)
            return generation;
    return NULL;
}

const struct gpu_generation *gpu_generations(size_t *count)
{
    *count = array_count(generations);
    return generations;
}

bool gpu_is_newer_than_table(int capability)
{
    return capability >= 100 && !gpu_generation_of(capability);
}

struct version capability_version(int capability)
{
    return VERSION((uint32_t)capability / 10, (uint32_t)capability % 10);
}

const char *capability_text(int capability)
{
    return version_text(capability_version(capability));
}

#include "known/gpus.h"

#include "base/suggest.h"

#include <sys/param.h>

#define DIGITS "0123456789"

enum { MIN_CAPABILITY = 30, MAX_CAPABILITY = 999 };

/* Sources: the Data Center Drivers guide, "CUDA Toolkit, Driver, and Architecture Matrix"; the architectures
 * that each toolkit's ptxas accepts; and the first branch whose list of GPUs has one of the generation. A
 * Jetson's driver comes with its JetPack, so none is given. */
static const struct gpu_generation generations[] = {
    /* capability, name, first and last CUDA, first and last driver */
    {35, "Kepler", "6.0", "11.8", NULL, "470"},    {37, "Kepler", "6.5", "11.8", NULL, "470"},
    {50, "Maxwell", "6.5", "12.9", NULL, "580"},   {52, "Maxwell", "6.5", "12.9", NULL, "580"},
    {60, "Pascal", "8.0", "12.9", NULL, "580"},    {61, "Pascal", "8.0", "12.9", NULL, "580"},
    {70, "Volta", "9.0", "12.9", "384", "580"},    {75, "Turing", "10.0", NULL, "410", NULL},
    {80, "Ampere", "11.0", NULL, "450", NULL},     {86, "Ampere", "11.1", NULL, "455", NULL},
    {87, "Ampere", "11.4", NULL, NULL, NULL},      {89, "Ada", "11.8", NULL, "520", NULL},
    {90, "Hopper", "11.8", NULL, "520", NULL},     {100, "Blackwell", "12.8", NULL, "570", NULL},
    {103, "Blackwell", "12.9", NULL, "580", NULL}, {107, "Rubin", "13.4", NULL, "615", NULL},
    {110, "Blackwell", "13.0", NULL, NULL, NULL},  {120, "Blackwell", "12.8", NULL, "570", NULL},
    {121, "Blackwell", "12.9", NULL, "580", NULL},
};

/* Sources: NVIDIA's list of CUDA GPUs by compute capability, and the names and PCI ids in the README of
 * open-gpu-kernel-modules, up to release 595. Brands are NVML's. */
static const struct {
    int capability;
    enum wiring wiring;
    const char *brand;
    const char *names;
} models[] = {
    {35, BY_BRIDGE, "tesla", "K20,K40"},
    {37, BY_BRIDGE, "tesla", "K80"},
    {50, BY_BRIDGE, "tesla", "M10"},
    {52, BY_BRIDGE, "tesla", "M4,M6,M40,M60"},
    {60, BY_BOARD_OR_CARD, "tesla", "P100"},
    {60, BY_BRIDGE, "quadro", "Quadro GP100"},
    {61, BY_BRIDGE, "tesla", "P4,P6,P40"},
    {61, BY_BRIDGE, "quadro", "Quadro P1000,Quadro P2000,Quadro P4000,Quadro P5000,Quadro P6000"},
    {61, BY_BRIDGE, "titan", "Titan Xp"},
    {61, BY_BRIDGE, "geforce", "GTX 1050,GTX 1060,GTX 1070,GTX 1080"},
    {70, BY_BOARD_OR_CARD, "tesla", "V100,V100S"},
    {70, BY_BRIDGE, "quadro", "Quadro GV100"},
    {70, BY_BRIDGE, "titan", "Titan V"},
    {75, BY_BRIDGE, "tesla", "T4,T4G"},
    {75, BY_BRIDGE, "titan", "Titan RTX"},
    {75, BY_BRIDGE, "quadrortx",
     "Quadro RTX 3000,Quadro RTX 4000,Quadro RTX 5000,Quadro RTX 6000,Quadro RTX 8000"},
    {75, BY_BRIDGE, "geforce", "MX450,MX550,GTX 1630,GTX 1650,GTX 1660,RTX 2060,RTX 2070,RTX 2080"},
    {75, BY_BRIDGE, NULL, "T400,T400E,T500,T550,T600,T1000,T1200,Quadro T1000,Quadro T2000,DGX Display"},
    {75, BY_BRIDGE, NULL, "CMP 30HX,CMP 40HX,CMP 50HX,EIZO Quadro MED-XN92"},
    {75, BY_BRIDGE, NULL, "Matrox D-Series D2450,Matrox D-Series D2480"},
    {80, BY_BOARD_OR_CARD, "nvidia", "A100,A800"},
    {80, BY_BOARD, "nvidia", "A100-PG509-200,PG506-232,PG506-242,PG506-243,PG509-210"},
    {80, BY_BRIDGE, "nvidia", "A30,AX800"},
    {86, BY_BRIDGE, "nvidia", "A2,A10,A10G,A10M,A16,A40"},
    {86, BY_BRIDGE, "nvidiartx", "RTX A400,RTX A500,RTX A1000,RTX A2000,RTX A3000,RTX A4000,RTX A4000H"},
    {86, BY_BRIDGE, "nvidiartx", "RTX A4500,RTX A5000,RTX A5500,RTX A6000"},
    {86, BY_BRIDGE, "geforce", "MX570,MX570 A,RTX 2050,RTX 3050,RTX 3060,RTX 3070,RTX 3080,RTX 3090"},
    {86, BY_BRIDGE, NULL, "CMP 70HX,CMP 90HX"},
    {87, BY_BRIDGE, NULL, "Orin"},
    {89, BY_BRIDGE, "nvidia", "L2,L4,L20,L40,L40S"},
    {89, BY_BRIDGE, "nvidiartx",
     "RTX 500 Ada,RTX 1000 Ada,RTX 2000 Ada,RTX 2000E Ada,RTX 3000 Ada,RTX 3500 Ada"},
    {89, BY_BRIDGE, "nvidiartx", "RTX 4000 Ada,RTX 4500 Ada,RTX 5000 Ada,RTX 5880 Ada,RTX 6000 Ada"},
    {89, BY_BRIDGE, "geforce", "RTX 3050 A,RTX 4050,RTX 4060,RTX 4070,RTX 4080,RTX 4090"},
    {90, BY_BOARD_OR_CARD, "nvidia", "H100,H200,H800"},
    {90, BY_BOARD, "nvidia", "H20,GH200"},
    {100, BY_BOARD, "nvidia", "B100,B200,GB200,DRIVE P2021"},
    {103, BY_BOARD, "nvidia", "B300,GB300"},
    {110, BY_BRIDGE, NULL, "Thor"},
    {120, BY_BRIDGE, "nvidiartx", "RTX PRO 500,RTX PRO 1000,RTX PRO 2000,RTX PRO 3000,RTX PRO 4000"},
    {120, BY_BRIDGE, "nvidiartx", "RTX PRO 4500,RTX PRO 5000,RTX PRO 6000,RTX PRO 6000D,RTX 6000D"},
    {120, BY_BRIDGE, "geforce", "RTX 5050,RTX 5060,RTX 5070,RTX 5080,RTX 5090"},
    {121, BY_BRIDGE, "nvidia", "GB10"},
};

/* Whether WORD is a number followed by one of UNITS. */
static bool is_amount(const char *word, const char *units)
{
    size_t digits = strspn(word, DIGITS);
    return digits && text_is_one_of(word + digits, units);
}

/* Words that do not change the architecture: the maker, the board's form, its memory, how it is shared. */
static bool is_decoration(const char *word)
{
    if (text_starts_with(word, "sxm") || text_starts_with(word, "hbm") || text_starts_with(word, "nvl"))
        return true;
    return is_amount(word, "g gb gib gi") ||
           text_is_one_of(word,
                          "nvidia tesla geforce grid gtx rtx pcie fhhl sff ls ti super laptop gpu d 3e "
                          "generation blackwell server workstation edition dc max q mega dgxs shared vws "
                          "with design embedded oem v2 ac lc active hgx jetson agx igx nx nano (nvgpu)");
}

/* The words of NAME up to its MIG profile, with a size such as "80 GB" as one word. */
static string_vec words_in_name(const char *name)
{
    string_vec words = {0};
    string_vec pieces = text_words(text_lower(name), " -_");
    vec_each (piece, &pieces) {
        if (text_equal(*piece, "mig"))
            break;

        bool follows_size = words.count > 1 && text_consists_of(words.items[words.count - 1], DIGITS);
        if (!text_is_one_of(*piece, "gb gib"))
            vec_push(&words, *piece);
        else if (follows_size)
            words.count--;
    }
    return words;
}

/* What tells one model from another: "NVIDIA GeForce RTX4090" and "RTX 4090" are both 4090. */
static char *model_key(const string_vec *words)
{
    struct buffer key = {0};
    vec_each (each, words) {
        const char *word = *each;
        if (text_starts_with(word, "rtx") || text_starts_with(word, "gtx"))
            word += strlen("rtx");

        size_t length = strlen(word);
        if (text_ends_with(word, "0ti"))
            length -= strlen("ti");
        if (!is_decoration(word))
            buffer_append(&key, word, length);
    }
    return buffer_text(&key);
}

static bool find_model(const char *key, struct gpu_model *model)
{
    /* A list may have thousands of nodes, so the rows that lack the model's number are passed over. */
    enum { TELLING_DIGITS = 3 };
    const char *digits = key + strcspn(key, DIGITS);
    const char *number = text_slice(digits, MIN(strspn(digits, DIGITS), TELLING_DIGITS));

    array_each (row, models) {
        if (!strstr(row->names, number))
            continue;

        string_vec names = text_words(row->names, ",");
        vec_each (name, &names) {
            string_vec words = words_in_name(*name);
            if (text_equal(model_key(&words), key)) {
                *model = (struct gpu_model){row->capability, row->brand, *name, row->wiring};
                return true;
            }
        }
    }
    return false;
}

/* A vGPU type is the board, the slices if it is backed by MIG, and the memory with a letter for the licence:
 * T4-16Q, A100D-3-40C. Letters after the board tell its form: V100DX, H100XM, RTX6000P.
 * Source: the Virtual GPU Software User Guide, "Virtual GPU Types Reference". */
static bool find_board_of_vgpu(string_vec words, struct gpu_model *model)
{
    size_t profile = 0;
    while (profile < words.count && !is_amount(words.items[profile], "a b b4 c cme q"))
        profile++;
    if (profile == words.count)
        return false;

    words.count = profile;
    if (words.count > 1 && text_is_one_of(words.items[words.count - 1], "1 2 3 4 7"))
        words.count--;

    char *key = model_key(&words);
    for (size_t length = strlen(key); length; length--) {
        key[length] = '\0';
        if (find_model(key, model) || find_model(text_format("quadro%s", key), model))
            return true;
        if (!strchr("cdlmpsx", key[length - 1]))
            break;
    }
    return false;
}

bool gpu_model_named(const char *name, struct gpu_model *model)
{
    enum { LONGEST_NAME = 96 }; /* NVML_DEVICE_NAME_V2_BUFFER_SIZE */
    if (strlen(name) > LONGEST_NAME)
        return false;

    string_vec words = words_in_name(name);
    return find_model(model_key(&words), model) || find_board_of_vgpu(words, model);
}

bool gpu_has_fixed_nvlinks(const char *name)
{
    struct gpu_model model;
    if (!gpu_model_named(name, &model) || model.wiring == BY_BRIDGE)
        return false;

    string_vec words = words_in_name(name);
    vec_each (word, &words)
        if (model.wiring == BY_BOARD_OR_CARD && text_is_one_of(*word, "pcie nvl active"))
            return false;
    return true;
}

bool capability_parse(const char *text, int *capability)
{
    int number = 0;
    struct version version;
    const char *rest = version_scan(text, '.', &version);
    if (text_starts_with(text, "sm_"))
        number = text_to_int(text + strlen("sm_"), 0);
    else if (!*rest && version.count == 2 && version.part[0] <= MAX_CAPABILITY / 10 && version.part[1] < 10)
        number = (int)(version.part[0] * 10 + version.part[1]);

    if (number < MIN_CAPABILITY || number > MAX_CAPABILITY)
        return false;
    *capability = number;
    return true;
}

bool gpu_model_parse(const char *text, struct gpu_model *model, struct error *error)
{
    enum { SUGGESTIONS = 3 };
    *model = (struct gpu_model){0};
    if (capability_parse(text, &model->capability) || gpu_model_named(text, model))
        return true;

    string_vec known = {0};
    array_each (row, models) {
        string_vec names = text_words(row->names, ",");
        vec_append(&known, &names);
    }

    string_vec nearest = suggest_nearest(text, &known, SUGGESTIONS);
    return error_set(error,
                     "unknown GPU `%s`; the nearest are %s. A compute capability such as 8.6 also works",
                     text, text_join(&nearest, ", "));
}

/* Source: the CUDA Compatibility guide, "Forward Compatibility". */
bool gpu_allows_forward_compatibility(const char *brand)
{
    return !text_is_one_of(brand, "geforce titan");
}

const gpu_generation_vec gpu_generations = {.items = generations, .count = array_count(generations)};

const struct gpu_generation *gpu_generation_of(int capability)
{
    array_each (generation, generations)
        if (generation->capability == capability)
            return generation;
    return NULL;
}

bool gpu_is_newer_than_table(int capability)
{
    return capability >= FIRST_BLACKWELL && !gpu_generation_of(capability);
}

int capability_renamed(int capability)
{
    enum { OLD_THOR = 101, THOR = 110 };
    return capability == OLD_THOR ? THOR : capability;
}

/* The GPUs inside Jetson's chips: TX1, TX2, Xavier, Orin and Thor. */
static bool is_jetson(int capability)
{
    static const int jetsons[] = {53, 62, 72, 87, 110};
    array_each (jetson, jetsons)
        if (capability == *jetson)
            return true;
    return false;
}

/* Sources: NVIDIA's architecture compatibility guides, and DEVICE_REQUIREMENT in PyTorch's
 * torch/cuda/__init__.py. */
bool machine_code_runs_on(int code, int gpu, struct version cuda)
{
    if (code == gpu)
        return true;
    if (code > gpu || capability_version(code).part[0] != capability_version(gpu).part[0] || is_jetson(code))
        return false;
    return !is_jetson(gpu) || !version_below(cuda, VERSION(13, 2));
}

struct version capability_version(int capability)
{
    return VERSION((uint32_t)capability / 10, (uint32_t)capability % 10);
}

const char *capability_text(int capability)
{
    return version_text(capability_version(capability));
}

#include "job/workloads/parts.h"

#include "base/path.h"
#include "job/command/programs/programs.h"

enum { MAX_PLUGINS = 32, MAX_MODELS = 256 };

static const char ggml_plugin[] = "libggml-cuda.so";

/* ollama starts its runner with its own folder and the plug-in's at the front of LD_LIBRARY_PATH. */
static struct workload *ollama_plugin(const struct stack_request *request, const char *folder,
                                      const char *path)
{
    const struct environment *given = &request->command->environment;
    const char *inherited = environment_value(given, "LD_LIBRARY_PATH");
    const char *library_path = text_format("%s:%s", folder, path_directory(path));
    if (inherited)
        library_path = text_format("%s:%s", library_path, inherited);

    struct environment environment = environment_with(given, "LD_LIBRARY_PATH", library_path);
    return library_workload(request, &environment, path);
}

static bool is_usable(const struct workload *plugin)
{
    return plugin->process && !process_failure_since(plugin->process, (struct checkpoint){0});
}

/* The oldest that loads runs on the most drivers. A manifest may mean another. */
static struct workload *choose_alternative(const struct stack_request *request, const workload_vec *plugins)
{
    vec_each (plugin, plugins)
        if ((*plugin)->is_named)
            return *plugin;

    vec_each (plugin, plugins)
        if (request->cuda && is_usable(*plugin) && constraint_admits(request->cuda, workload_cuda(*plugin)))
            return *plugin;

    vec_each (plugin, plugins)
        if (is_usable(*plugin))
            return *plugin;
    return plugins->items[0];
}

/* It ships a plug-in for each major of CUDA, and takes one that works on the node.
 * Source: ml/path.go and discover/runner.go of ollama. */
static workload_vec ollama_plugins(const struct stack_request *request, const char *directory)
{
    const char *folder = image_directory(request->image, path_join(directory, "../lib/ollama"));
    workload_vec all = {0};
    if (!folder)
        return all;

    string_vec paths = image_glob(request->image, folder, path_join("cuda_v*", ggml_plugin));
    if (image_binary(request->image, path_join(folder, ggml_plugin)))
        vec_push(&paths, path_join(folder, ggml_plugin));
    for (size_t i = 0; i < paths.count && i < MAX_PLUGINS; i++)
        vec_push(&all, ollama_plugin(request, folder, paths.items[i]));
    if (!all.count)
        return all;

    struct workload *chosen = choose_alternative(request, &all);
    workload_vec reported = {0};
    vec_push(&reported, chosen);
    vec_each (other, &all) {
        if (*other == chosen)
            continue;

        workload_leave_out(*other, "ollama needs only one of its CUDA plug-ins");
        if (is_usable(*other))
            doubt_add(&chosen->kernel_doubts, DOUBT_OF_USE, NULL,
                      text_format("ollama may take %s instead", (*other)->path));
        if (!is_usable(*other) || (*other)->is_named)
            vec_push(&reported, *other);
    }
    return reported;
}

/* "onnxruntime" of `backend: "onnxruntime"` or of `platform: "onnxruntime_onnx"`, or NULL. */
static const char *backend_of_model(const char *configuration)
{
    const char *text = text_format("\n%s", text_or(configuration, ""));
    const char *backend = text_after(text_until(text_after(text, "\nbackend:"), "\n"), "\"");
    const char *platform = text_after(text_until(text_after(text, "\nplatform:"), "\n"), "\"");

    return text_or(text_until(backend, "\""), text_until(platform, "_\""));
}

/* By default the server loads every model of its repositories as it starts, and exits if one fails. */
static string_vec backends_needed_at_start(const struct stack_request *request,
                                           const struct arguments *arguments)
{
    string_vec backends = {0};
    if (!text_is_one_of(text_or(arguments_get(arguments, "--model-control-mode"), "none"), "none poll") ||
        !text_is_one_of(text_or(arguments_get(arguments, "--exit-on-error"), "true"), "true 1"))
        return backends;

    vec_each (option, &arguments->options) {
        if (!text_equal(option->name, "--model-repository"))
            continue;

        const char *directory = path_join(request->image->working_directory, option->value);
        string_vec files = file_glob(&request->image->root, directory, "*/config.pbtxt");

        for (size_t i = 0; i < files.count && i < MAX_MODELS; i++) {
            const char *backend = backend_of_model(file_text(&request->image->root, files.items[i]));
            if (backend)
                strings_add_once(&backends, backend);
        }
    }
    return backends;
}

/* Source: src/backend_model.cc of triton-inference-server/core. */
static workload_vec triton_backends(const struct stack_request *request)
{
    struct arguments arguments = arguments_scan(request->command->job_words);
    const char *given =
        text_or(arguments_get(&arguments, "--backend-directory"), "/opt/tritonserver/backends");
    const char *folder = path_join(request->image->working_directory, given);

    string_vec needed = backends_needed_at_start(request, &arguments);
    string_vec names = file_list(&request->image->root, folder, "*");
    workload_vec backends = {0};
    vec_each (name, &names) {
        const char *path = text_format("%s/libtriton_%s.so", path_join(folder, *name), *name);
        if (backends.count == MAX_PLUGINS || !image_binary(request->image, path))
            continue;

        struct workload *backend = library_workload(request, &request->command->environment, path);
        if (!strings_contain(&needed, *name))
            workload_leave_out(backend, text_format("nothing shows that a model uses the %s backend", *name));
        vec_push(&backends, backend);
    }
    return backends;
}

/* A plug-in is modelled in a process of its own, so it would repeat what is wrong with the program. */
static bool program_starts(const struct stack_request *request)
{
    const struct command *command = request->command;
    const struct process *process =
        process_start(request->image, &command->environment, command->program, &(struct error){0});

    return !process || !process_failure_since(process, (struct checkpoint){0});
}

workload_vec server_plugins(const struct stack_request *request)
{
    const char *program = request->command->program;
    const char *real_path = text_or(file_real_path(&request->image->root, program), program);
    const char *beside = path_join(path_directory(real_path), ggml_plugin);
    workload_vec plugins = {0};

    if (text_equal(path_name(real_path), "ollama"))
        return ollama_plugins(request, path_directory(real_path));
    if (text_equal(path_name(real_path), "tritonserver") && program_starts(request))
        return triton_backends(request);

    if (image_binary(request->image, beside))
        vec_push(&plugins, library_workload(request, &request->command->environment, beside));
    return plugins;
}

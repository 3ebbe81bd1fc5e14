#include "host/host.h"

#include "base/path.h"
#include "base/quantity.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* The open and the proprietary module word the line differently, and its date may be localised. */
const char *kernel_module_version(const char *text)
{
    string_vec words = text_words(text_until(text, "\n"), " \t");
    vec_each (word, &words)
        if (!(*word)[strspn(*word, "0123456789.")] && strchr(*word, '.') && **word != '.')
            return *word;
    return NULL;
}

/* access() asks the device cgroup too, and unlike open() it does not wake the GPU. */
static bool is_denied(const char *node)
{
    return access(node, R_OK | W_OK) != 0 && (errno == EACCES || errno == EPERM);
}

static struct kernel_driver read_kernel_driver(void)
{
    const struct root *root = &own_root;
    struct kernel_driver kernel = {
        .version = kernel_module_version(file_text(root, "/proc/driver/nvidia/version")),
        .is_wsl = file_exists(root, "/dev/dxg"),
        .is_jetson = file_exists(root, "/etc/nv_tegra_release") ||
                     text_starts_with(file_text(root, "/sys/devices/soc0/family"), "Tegra"),
        .has_uvm_node = file_exists(root, "/dev/nvidia-uvm"),
        .has_uvm_module = file_exists(root, "/sys/module/nvidia_uvm"),
    };
    if (!kernel.version)
        kernel.version = kernel_module_version(file_text(root, "/sys/module/nvidia/version"));
    string_vec nodes = file_glob(root, "/dev", "nvidia[0-9]*");
    kernel.gpu_nodes = nodes.count;
    size_t denied = 0;
    vec_each (node, &nodes)
        denied += is_denied(*node);
    /* A scheduler denies the GPUs of other jobs on purpose. */
    if (nodes.count && denied == nodes.count)
        kernel.denied_node = nodes.items[0];
    static const char *const shared_nodes[] = {"/dev/nvidia-uvm", "/dev/nvidiactl"};
    array_each (node, shared_nodes)
        if (is_denied(*node))
            kernel.denied_node = *node;
    return kernel;
}

struct host host_collect(void)
{
    struct host host = {
        .kernel = read_kernel_driver(), .memory = memory_read(&own_root), .memlock = SIZE_UNLIMITED};
    struct statvfs shm;
    host.has_shm = statvfs("/dev/shm", &shm) == 0;
    if (host.has_shm) { /* A tmpfs with no size reports no blocks. */
        host.shm_size = shm.f_blocks ? (uint64_t)shm.f_blocks * shm.f_frsize : SIZE_UNLIMITED;
        host.shm_free = shm.f_blocks ? (uint64_t)shm.f_bavail * shm.f_frsize : SIZE_UNLIMITED;
    }
    struct rlimit locked;
    if (getrlimit(RLIMIT_MEMLOCK, &locked) == 0 && locked.rlim_cur != RLIM_INFINITY)
        host.memlock = locked.rlim_cur;
    host.rdma_devices = file_list(&own_root, "/sys/class/infiniband", "*");
    return host;
}

#include "host/host.h"

#include "base/path.h"
#include "base/quantity.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define DEVICES "/sys/class/infiniband"
#define VERBS "/sys/class/infiniband_verbs"
#define NODES "/dev/infiniband"

uint64_t rdma_rate_of(const char *text)
{
    static const double max_gigabits = 1e6;
    if (!text)
        return 0;

    char *unit;
    double gigabits = strtod(text, &unit);
    if (!text_starts_with(unit, " Gb/sec") || !(gigabits > 0 && gigabits < max_gigabits))
        return 0;
    return (uint64_t)(gigabits * 1e9 / 8);
}

static const char *first_line(const char *directory, const char *name)
{
    return text_until(file_text(&own_root, path_join(directory, name)), "\n");
}

/* An HGX B200 has four ports that lead only to its NVSwitches. NVIDIA's nvidia-fabricmanager-start.sh knows
 * them by a mark in their vital product data. That is slow to read, and only root may, so faster ports are
 * spared. */
static bool manages_switches(const char *device)
{
    static const char mark[] = "SMDL=SW_MNG";
    static const char their_rate[] = "100 Gb/sec";
    enum { MAX_VPD_SIZE = 1024 };

    const char *directory = path_join(DEVICES, device);
    if (rdma_rate_of(first_line(directory, "ports/1/rate")) > rdma_rate_of(their_rate))
        return false;

    size_t size = 0;
    const char *data = file_read(&own_root, path_join(directory, "device/vpd"), MAX_VPD_SIZE, &size);
    return data && memmem(data, size, mark, strlen(mark));
}

/* Every network device of the host, whether or not the container was given it. */
static string_vec rdma_devices(void)
{
    string_vec all = file_list(&own_root, DEVICES, "*");
    string_vec devices = {0};

    vec_each (device, &all)
        if (!manages_switches(*device))
            vec_push(&devices, *device);
    return devices;
}

/* Sysfs shows all of the host's devices. The container can use those whose uverbs node it was given. */
static string_vec usable_devices(const string_vec *devices)
{
    string_vec nodes = file_list(&own_root, NODES, "uverbs*");
    string_vec usable = {0};

    vec_each (node, &nodes) {
        const char *device = first_line(path_join(VERBS, *node), "ibdev");
        if (device && strings_contain(devices, device))
            strings_add_once(&usable, device);
    }

    /* Some sandboxes hide which node is which device's. */
    if (nodes.count && !file_glob_first(&own_root, VERBS, "*/ibdev"))
        return *devices;
    return usable;
}

static void add_ports(const char *device, rdma_port_vec *ports)
{
    const char *directory = text_format(DEVICES "/%s/ports", device);
    string_vec numbers = file_list(&own_root, directory, "[0-9]*");

    vec_each (number, &numbers) {
        const char *port_directory = path_join(directory, *number);
        const char *state = text_after(first_line(port_directory, "state"), ": "); /* "4: ACTIVE" */
        if (!state)
            continue;

        struct rdma_port port = {
            .device = device,
            .number = text_to_int(*number, 0),
            .is_active = text_equal(state, "ACTIVE"),
            .state = state,
            .rate = rdma_rate_of(first_line(port_directory, "rate")),
        };
        vec_push(ports, port);
    }
}

static bool is_dotted_number(const char *word)
{
    return text_consists_of(word, "0123456789.") && word[0] != '.' && strchr(word, '.');
}

/* The open and the proprietary module word the line differently, and its date may be localised. */
const char *kernel_module_version(const char *text)
{
    string_vec words = text_words(text_until(text, "\n"), " \t");
    vec_each (word, &words)
        if (is_dotted_number(*word))
            return *word;
    return NULL;
}

/* access() asks the device cgroup too, and unlike open() it does not wake the GPU. */
static bool is_denied(const char *node)
{
    return access(node, R_OK | W_OK) != 0 && (errno == EACCES || errno == EPERM);
}

static void read_device_nodes(struct kernel_driver *kernel)
{
    string_vec nodes = file_glob(&own_root, "/dev", "nvidia[0-9]*");
    kernel->gpu_nodes = nodes.count;
    vec_each (node, &nodes)
        if (!is_denied(*node))
            kernel->permitted_gpu_nodes++;

    /* A scheduler denies the GPUs of other jobs on purpose, so only the denial of all is a fault. */
    if (nodes.count && !kernel->permitted_gpu_nodes)
        kernel->denied_node = nodes.items[0];

    static const char *const shared_nodes[] = {"/dev/nvidia-uvm", "/dev/nvidiactl"};
    array_each (node, shared_nodes)
        if (is_denied(*node))
            kernel->denied_node = *node;
}

static struct kernel_driver read_kernel_driver(void)
{
    struct kernel_driver kernel = {
        .version = kernel_module_version(file_text(&own_root, "/proc/driver/nvidia/version")),
        .is_wsl = file_exists(&own_root, "/dev/dxg"),
        .is_jetson = file_exists(&own_root, "/etc/nv_tegra_release") ||
                     text_starts_with(file_text(&own_root, "/sys/devices/soc0/family"), "Tegra"),
        .has_uvm_node = file_exists(&own_root, "/dev/nvidia-uvm"),
        .has_uvm_module = file_exists(&own_root, "/sys/module/nvidia_uvm"),
    };

    if (!kernel.version)
        kernel.version = kernel_module_version(file_text(&own_root, "/sys/module/nvidia/version"));

    /* gVisor's made-up kernel has this date, in every release. */
    if (text_after(file_text(&own_root, "/proc/version"), "#1 SMP Sun Jan 10 15:06:54 PST 2016"))
        kernel.sandbox = "gVisor";
    else if (kernel.is_wsl)
        kernel.sandbox = "WSL2";

    read_device_nodes(&kernel);
    return kernel;
}

static void read_shared_memory(struct host *host)
{
    struct statvfs shm;
    host->has_shm = statvfs("/dev/shm", &shm) == 0;
    if (!host->has_shm)
        return;

    host->shm_size = (uint64_t)shm.f_blocks * shm.f_frsize;
    host->shm_free = (uint64_t)shm.f_bavail * shm.f_frsize;

    /* A tmpfs with no size reports no blocks. */
    if (shm.f_blocks == 0) {
        host->shm_size = SIZE_UNLIMITED;
        host->shm_free = SIZE_UNLIMITED;
    }
}

static uint64_t limit_on(int resource)
{
    struct rlimit limit;
    if (getrlimit((unsigned)resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return SIZE_UNLIMITED;
    return limit.rlim_cur;
}

/* The kernel gives the host's own user namespace this fixed inode number (PROC_USER_INIT_INO). */
static bool is_in_hosts_user_namespace(void)
{
    static const ino_t hosts_namespace = 0xEFFFFFFD;
    struct stat status;
    return stat("/proc/self/ns/user", &status) != 0 || status.st_ino == hosts_namespace;
}

/* CAP_IPC_LOCK exempts a process from the limit on locked memory, and leaves the limit as it is. The kernel
 * does not honour it inside a user namespace, as in a rootless container. */
static bool may_lock_any_memory(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, sets) != 0)
        return false;

    return (sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK)) &&
           is_in_hosts_user_namespace();
}

struct host host_collect(void)
{
    struct host host = {
        .kernel = read_kernel_driver(),
        .memory = memory_read(&own_root),
        .memlock = limit_on(RLIMIT_MEMLOCK),
        .address_space = limit_on(RLIMIT_AS),
        .rdma_devices = rdma_devices(),
    };

    string_vec usable = usable_devices(&host.rdma_devices);
    vec_each (device, &usable)
        add_ports(*device, &host.rdma_ports);

    read_shared_memory(&host);
    if (may_lock_any_memory())
        host.memlock = SIZE_UNLIMITED;
    return host;
}

const char *host_name(void)
{
    struct utsname machine = {0};
    (void)uname(&machine);
    return text_format("%s", machine.nodename);
}

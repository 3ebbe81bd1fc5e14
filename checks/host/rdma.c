#include "host/rdma.h"

#include "base/path.h"

#include <stdlib.h>

#define DEVICES "/sys/class/infiniband"
#define VERBS "/sys/class/infiniband_verbs"
#define NODES "/dev/infiniband"

string_vec rdma_devices(const struct root *root)
{
    return file_list(root, DEVICES, "*");
}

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

static const char *first_line(const struct root *root, const char *directory, const char *name)
{
    const char *text = file_text(root, path_join(directory, name));
    return text ? text_until(text, "\n") : NULL;
}

/* Sysfs shows all of the host's devices. The container can use those whose uverbs node it was given. */
static string_vec usable_devices(const struct root *root)
{
    string_vec nodes = file_list(root, NODES, "uverbs*");
    string_vec devices = {0};

    vec_each (node, &nodes) {
        const char *device = first_line(root, path_join(VERBS, *node), "ibdev");
        if (device)
            strings_add_once(&devices, device);
    }

    /* Some sandboxes hide which node is which device's. */
    if (nodes.count && !devices.count)
        return rdma_devices(root);
    return devices;
}

static void add_ports(const struct root *root, const char *device, rdma_port_vec *ports)
{
    const char *directory = text_format(DEVICES "/%s/ports", device);
    string_vec numbers = file_list(root, directory, "[0-9]*");

    vec_each (number, &numbers) {
        const char *port_directory = path_join(directory, *number);
        const char *state = text_after(first_line(root, port_directory, "state"), ": "); /* "4: ACTIVE" */
        if (!state)
            continue;

        struct rdma_port port = {
            .device = device,
            .number = text_to_int(*number, 0),
            .is_active = text_equal(state, "ACTIVE"),
            .state = state,
            .rate = rdma_rate_of(first_line(root, port_directory, "rate")),
        };
        vec_push(ports, port);
    }
}

rdma_port_vec rdma_usable_ports(const struct root *root)
{
    string_vec devices = usable_devices(root);
    rdma_port_vec ports = {0};

    vec_each (device, &devices)
        add_ports(root, *device, &ports);
    return ports;
}

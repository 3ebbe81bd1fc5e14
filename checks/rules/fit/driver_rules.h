/* Whether a driver can run the image. The same verdict serves a real host and a target. */
#pragma once

#include "rules/image/image_rules.h"

enum driver_support { SUPPORT_FULL, SUPPORT_MINOR_VERSION, SUPPORT_FORWARD, SUPPORT_NONE };

struct driver_offer {
    const char *version; /* the host's; NULL if unknown */
    struct version cuda; /* the API of the libcuda that loads; unknown for one newer than the tables */
    bool through_compat;
};

enum driver_support driver_support(struct version runtime, struct driver_offer offer);
const char *driver_support_text(enum driver_support support);
/* The newest CUDA that a judged workload needs. */
struct version stack_cuda(const struct stack *stack);

/* A stub or a broken file in place of libcuda: at build time, when the host's is yet to come, and on a host.
 */
void judge_driver_file_in_image(struct report *report, const struct stack *stack,
                                const struct command *command);
void judge_driver_file_on_host(struct report *report, const struct stack *stack,
                               const struct command *command);
/* Whether the job lacks a driver only because this host gives it none. */
bool driver_is_unmounted(const struct driver_files *files);

/* On a host that has mounted its libcuda: the driver's other libraries that the job links. */
void judge_driver_libraries(struct report *report, const struct stack *stack);
enum driver_support judge_driver_fit(struct scope scope, const struct stack *stack,
                                     struct driver_offer offer);
void judge_driver_version(struct scope scope, const struct spec *spec, const char *version);

/* Why a compat libcuda would fail on this host, or NULL if it would run. */
const char *compat_objection(const struct driver_file *compat, const char *host_version,
                             const char *gpu_brand);
/* An unused compat directory that would let the image run on this host, or NULL. */
const struct driver_file *suitable_compat(const struct stack *stack, const char *host_version,
                                          const char *gpu_brand);
struct driver_offer compat_offer(const struct driver_file *compat, const char *host_version);
const char *driver_file_line(const struct driver_file *driver);

/* What a rule can say about a finding besides what it saw. These are facts, and decide nothing by
 * themselves: rules/policy.c says what each means for the finding's severity. */
#pragma once

enum circumstance {
    /* The job's libraries. */
    WORKLOAD_MAY_NOT_LOAD = 1 << 0,
    IN_AN_OPTIONAL_PART = 1 << 1,
    BOUND_AT_FIRST_CALL = 1 << 2,
    DEPENDS_ON_CALL_ORDER = 1 << 3,
    FRAMEWORK_RUNS_ON_CPU = 1 << 4,
    FRAMEWORK_CHECK_IS_OFF = 1 << 5,
    HARMLESS_WITHOUT_A_GPU = 1 << 6,
    HOST_DRIVER_MAY_COME_FIRST = 1 << 7,
    ONLY_SUSPECTED = 1 << 8,
    FAILED_IN_REHEARSAL = 1 << 9,

    /* NCCL, and the links between GPUs. */
    CONCERNS_ONLY_NCCL = 1 << 10,
    NCCL_HAS_NO_PEER = 1 << 11,
    FABRIC_IS_UNUSED = 1 << 12,

    /* One GPU. */
    ANOTHER_GPU_SUFFICES = 1 << 13,
    GPU_MAY_BE_HIDDEN = 1 << 14,
    GPU_IS_NEWER_THAN_TABLES = 1 << 15,

    /* The live tests, and the machine. */
    MAY_BE_COMPILING_PTX = 1 << 16,
    UNSEEN_SETTING_MAY_CURE = 1 << 17,
    RESULT_IS_WRONG = 1 << 18,
    NOT_ASKED_FOR = 1 << 19, /* It rests on a rule of thumb, and not on a key of the manifest. */
    REQUIRED_TEST_DID_NOT_PASS = 1 << 20,

    /* What the node that failed does about its own error. */
    OTHER_NODE_STOPS = 1 << 21,
    OTHER_NODE_STARTS = 1 << 22,
};

/* For a check that could not be done: what in the manifest would make it a required one. */
enum requirement {
    REQUIRED_ALWAYS,
    REQUIRED_NEVER,
    REQUIRED_IF_TEST_IS, /* the `smoke` key of this check is true */
    REQUIRED_IF_STACK_IS_NAMED,
    REQUIRED_IF_DRIVER_IS_NEEDED,
    REQUIRED_IF_ANYTHING_IS_EXPECTED,
};

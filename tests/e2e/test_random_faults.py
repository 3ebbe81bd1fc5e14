"""Random faults and signals leave no process, no hang and no file. FAULT_RUNS=1000 runs more."""

import os
import random

from support.image import GATE, TRAIN

CALLS = (
    "cuInit cuDeviceGetCount cuDevicePrimaryCtxRetain cuMemAlloc_v2 cuLaunchKernel kernel cudnnCreate convolution "
    "cublasSgemmEx ncclGetUniqueId ncclCommInitRank ncclAllReduce ncclAllGather collective ncclCommDestroy nvmlInit_v2"
)
ACTIONS = ["1", "2", "46", "999", "wrong", "crash", "abort", "exit", "hang", "garble", "orphan", "bus", "sleep 20"]

# As PID 1 it inherits whatever the gate leaves, and reports that as 1.
HARNESS = """#include <signal.h>
#include <sys/wait.h>
int main(int n, char **a) {
    int status, gate = fork();
    if (!gate) signal(SIGINT, SIG_DFL), execv(a[3], a + 3);
    if (atoi(a[1])) usleep(atoi(a[2])), kill(gate, atoi(a[1]));
    waitpid(gate, &status, 0);
    return waitpid(-1, 0, WNOHANG) >= 0 ? 1 : WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}"""


def test_nothing_is_left_behind(make_node):
    node = make_node(3)
    node.compile("/app/harness", HARNESS)
    node.mounts += ["--bind", node.path("/tmp"), "/dev/shm"]
    for seed in range(int(os.environ.get("FAULT_RUNS", "100"))):
        dice = random.Random(seed)
        faults = [f"{call}{dice.choice(['', '@1'])}={dice.choice(ACTIONS)}" for call in dice.sample(CALLS.split(), 2)]
        node.fault(";".join(faults[: dice.randint(0, 2)]))
        number = dice.choice([0, 2, 15])
        result = node.run(
            "/app/harness", number, dice.randint(0, 90_000), GATE, "check", "--timeout=700ms", "--", TRAIN
        )
        context = (seed, node.env["SIMGPU_FAULTS"], number, result)
        assert result.code in (0, 128 + number) or 80 < result.code <= 105, context
        assert result.seconds < 5 and "checker died" not in result.stdout, context
        assert os.listdir(node.path("/tmp")) == [], context

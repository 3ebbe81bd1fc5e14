import os
import select
import signal
import subprocess
import time

import pytest

from support.image import GATE, STARTED, TRAIN
from support.processes import first_process, on_a_terminal, wait_until

DESCRIBE_SELF = r"""
#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
int main(int argc, char **argv, char **env) {
    char line[256];
    int subreaper;
    prctl(PR_GET_CHILD_SUBREAPER, &subreaper);
    printf("pid %d children %d subreaper %d\n", getpid(), waitpid(-1, 0, WNOHANG), subreaper);
    while (*argv) printf("[%s]\n", *argv++);
    while (*env) puts(*env++);
    for (char **folder = (char *[]){"/proc/self/fd", "/proc", "/dev/shm", "/tmp", 0}; *folder; folder++) {
        DIR *entries = opendir(*folder);
        for (struct dirent *entry; (entry = readdir(entries));) puts(entry->d_name);
    }
    for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
        if (strstr(line, "Pnd") || strstr(line, "SigBlk") || strstr(line, "SigIgn")) fputs(line, stdout);
    for (int c; (c = getchar()) != EOF;) putchar(c);
    return 42;
}"""

ODD_START = """
#include <signal.h>
#include <unistd.h>
int main(int argc, char **argv) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigaddset(&set, SIGQUIT);
    sigprocmask(SIG_BLOCK, &set, 0);
    signal(SIGCHLD, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    dup2(1, 7);
    close(2);
    execv(argv[1], argv + 1);
}"""


@pytest.mark.parametrize("start", [[], ["/app/odd"]], ids=["plain", "odd signal state"])
@pytest.mark.parametrize("faults", ["", "ncclAllReduce@1=orphan", "cuLaunchKernel@0=kill-checker"])
def test_the_job_is_untouched(make_node, start, faults):
    node = make_node(2)
    node.fault(faults)
    node.manifest(f"workload: [{TRAIN}]\nmode: warn\n")
    node.compile("/app/describe", DESCRIBE_SELF)
    node.compile("/app/odd", ODD_START)
    job = ["/app/describe", "--mode", "two words", ""]
    alone, gated = node.run(*start, *job, stdin=b"input"), node.run(*start, GATE, "--", *job, stdin=b"input")
    assert (alone.code, gated.code, gated.stdout) == (42, 42, alone.stdout)


def test_a_pass_is_two_lines_on_stderr(make_node):
    result = make_node(8).gate("--", TRAIN).exits(0)
    assert result.stdout == STARTED and len(result.stderr.splitlines()) == 2
    result.says("CUDA 12.4, cuDNN 9.1.0, NCCL 2.21.5", "8 x Simulated GPU", "memory ")
    result.says("cuda passed, cudnn passed, cublas passed, nccl passed (8 ranks over P2P)")


def test_commands_that_cannot_start(node):
    node.manifest(f"workload: [{TRAIN}]\n")
    node.write("/app/notes", "text")
    node.write("/app/windows.sh", "#!/bin/sh\r\n", 0o755)
    node.gate("--", "pyhton").exits(127, "command-not-found").says("pyhton")
    node.gate("--", "/app/windows.sh").exits(127, "command-not-found").says("Windows line endings")
    node.gate("--", "/app/notes").exits(126, "command-not-executable")
    node.gate("--mode=off", "--", "/app/notes").exits(126).says("Permission denied")
    node.gate("--mode=warn", "--", "pyhton").exits(127, "command-not-found")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT])
def test_a_signal_ends_the_gate_promptly_as_pid_1(make_node, number):
    node = make_node(2)
    node.fault("ncclAllReduce@1=hang")
    node.mounts += ["--bind", node.path("/tmp"), "/dev/shm"]
    node.write("/tmp/nccl-of-another-job", "")
    command = ["env", "--default-signal", *node.command(GATE, "--mode=warn", "--", TRAIN)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as sandbox:
        wait_until(lambda: len(os.listdir(node.path("/tmp"))) == 2)
        time.sleep(0.1)
        os.kill(first_process(sandbox), number)
        assert (sandbox.wait(2), sandbox.stdout.read()) == (128 + number, b"")
    assert os.listdir(node.path("/tmp")) == ["nccl-of-another-job"]


@pytest.mark.parametrize("redirection", [">&- 2>&- <&-", ">/dev/full 2>/dev/full"])
def test_the_verdict_needs_no_stream(node, redirection):
    assert node.run("sh", "-c", f"exec {GATE} check --set smoke.cuda=true -- {TRAIN} {redirection}").code == 0
    node.fault("cuLaunchKernel=wrong")
    assert node.run("sh", "-c", f"exec {GATE} check -- {TRAIN} {redirection}").code == 100


def test_a_blocked_stderr_does_not_hold_the_job(node):
    reader, writer = os.pipe2(os.O_NONBLOCK)
    while select.select([], [writer], [], 0)[1]:
        os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    done = subprocess.run(
        node.command(GATE, "--", TRAIN), stdout=subprocess.PIPE, stderr=writer, timeout=15, check=True
    )
    assert done.stdout.decode() == STARTED
    os.close(reader)
    os.close(writer)


@pytest.mark.static
def test_no_proc_and_nothing_writable(make_node):
    node = make_node(2)
    node.has_proc = node.writable = False
    assert node.judge("check", "--set", "host.memory=1Mi").exits(0).status("smoke-nccl") == "passed"


@pytest.mark.static
@pytest.mark.parametrize("limit", [4, 5, 8, 12])
def test_a_low_descriptor_limit_never_fails_a_healthy_job_or_passes_a_required_test(make_node, limit):
    node = make_node(8)
    command = f"ulimit -n {limit}; exec {GATE} check --format json %s -- {TRAIN}"
    node.run("sh", "-c", command % "").exits(0, "not-checked")
    node.run("sh", "-c", command % "--set smoke.cuda=true").exits(110, "not-checked")
    node.run("sh", "-c", command % "--set cuda=11").exits(82, "version-mismatch")


REFUSE_SYSCALLS = """
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int argc, char **argv) {
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, CALL, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | ERROR), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
    execv(argv[1], argv + 1);
}"""


def refusing(image, call, error):
    image.compile("/app/refuse", REFUSE_SYSCALLS, f"-DCALL=SYS_{call}", f"-DERROR={error}")
    return lambda *argv: image.run("/app/refuse", GATE, *argv, "--", TRAIN)


@pytest.mark.static
def test_at_the_process_limit_the_static_checks_still_run(node):
    gate = refusing(node, "clone", "EAGAIN")
    assert gate("run").exits(0, "not-checked").says("cannot start a worker").stdout == STARTED
    gate("run", "--set", "cuda=11").exits(82, "version-mismatch")


def test_where_a_memfd_cannot_be_executed(node):
    gate = refusing(node, "memfd_create", "EACCES")
    gate("check").exits(0).says("cuda passed")
    assert os.listdir(node.path("/tmp")) == []
    node.writable = False
    node.mounts += ["--remount-ro", "/dev/shm"]
    gate("check").exits(0, "not-checked").says("neither from memory", "cuda skipped")
    gate("check", "--set", "smoke.cuda=true").exits(110, "not-checked")
    node.writable = True
    node.gate("copy", "--probe", "/gate").exits(0)
    node.writable = False
    gate("check").exits(0).says("cuda passed")


def test_where_there_is_no_execveat(node):
    refusing(node, "execveat", "ENOSYS")("check").exits(0).says("cuda passed")


def test_progress_and_colour_only_on_a_terminal(node):
    node.fault("cuLaunchKernel=sleep 1400")
    assert "testing the GPUs (1 s)" in on_a_terminal(node.command(GATE, "check", "--", TRAIN))
    assert "\x1b" not in node.gate("--", TRAIN).stderr
    assert "\x1b[1m" in on_a_terminal(node.command(GATE, "inspect", "--", TRAIN))
    node.env["NO_COLOR"] = "1"
    assert "\x1b" not in on_a_terminal(node.command(GATE, "inspect", "--", TRAIN))

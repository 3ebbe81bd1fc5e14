"""The first process keeps the deadline, whatever becomes of the checker."""

import os
import resource
import signal
import subprocess
import time

import pytest

from support.image import GATE, STARTED, TRAIN
from support.processes import children_of, first_process, has_ended, wait_until


def family_of(pid):
    return [pid, *(member for child in children_of(pid) for member in family_of(child))]


def wait_for_workers(gate):
    wait_until(lambda: any(children_of(checker) for checker in children_of(gate)))


def test_a_checker_that_dies_is_reported(node):
    node.fault("cuLaunchKernel=kill-checker")

    node.judge("check").exits(0, "not-checked").says("Killed")
    node.judge("check", "--set", "cuda=12").exits(110, "not-checked")
    node.judge("check", "--strict").exits(110, "not-checked")
    node.manifest("strict: true\n")
    node.judge("check").exits(110, "not-checked")


def test_a_required_test_does_not_pass_with_a_dead_checker_whatever_is_ignored(node):
    node.fault("cuLaunchKernel=kill-checker")
    node.manifest("smoke: {cuda: true}\nignore: [not-checked]\n")
    node.judge("check").exits(110, "not-checked")


def test_an_error_outlives_the_checker_that_found_it(node):
    node.fault("cuLaunchKernel=kill-checker")
    node.manifest("cuda: 11\nenforce: [10x]\n")
    assert "version-mismatch" in node.judge("check").ids


def test_a_checker_that_hangs_neither_defeats_the_deadline_nor_blames_the_node(node):
    node.fault("cuLaunchKernel=stop-checker")

    assert node.judge("check", "--timeout=1s").exits(0, "not-checked").says("deadline").seconds < 15
    node.judge("check", "--timeout=1s", "--set=smoke.cuda=true").exits(110, "not-checked")


@pytest.mark.parametrize("warn", ["--set=mode=warn", "--mode=warn"])
def test_warn_starts_the_job_although_the_manifest_hangs(node, warn):
    os.mkfifo(node.path("/tmp/hung.yaml"))
    assert node.gate(warn, "--timeout=1s", "--manifest=/tmp/hung.yaml", "--", TRAIN).stdout == STARTED


def test_paused_time_does_not_count(node):
    node.fault("cuLaunchKernel=sleep 500")
    with subprocess.Popen(
        node.command(GATE, "--timeout=4s", "--strict", "--", TRAIN), stdout=subprocess.PIPE
    ) as sandbox:
        gate = first_process(sandbox)
        wait_for_workers(gate)
        family = family_of(gate)

        for number in (signal.SIGSTOP, signal.SIGCONT):
            for pid in family:
                if not has_ended(pid):
                    os.kill(pid, number)
            time.sleep(7 if number == signal.SIGSTOP else 0)
        assert (sandbox.stdout.read().decode(), sandbox.wait()) == (STARTED, 0)


def test_the_checker_and_its_workers_die_with_the_first_process(node):
    node.fault("cuLaunchKernel=hang")
    script = f"{GATE} check -- {TRAIN} & read line"  # The shell is PID 1, so that the namespace stays.

    with subprocess.Popen(node.command("sh", "-c", script), stdin=subprocess.PIPE) as sandbox:
        shell = first_process(sandbox)
        wait_until(lambda: children_of(shell))
        [gate] = children_of(shell)
        wait_for_workers(gate)
        family = family_of(gate)

        os.kill(gate, signal.SIGKILL)
        wait_until(lambda: all(map(has_ended, family)))
        assert sandbox.poll() is None


@pytest.mark.static  # AddressSanitizer turns core dumps off by itself.
def test_a_worker_leaves_no_core_dump(node):
    def allow_cores():
        resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)

    node.fault("cuLaunchKernel=hang")
    with subprocess.Popen(node.command(GATE, "check", "--", TRAIN), preexec_fn=allow_cores) as sandbox:
        gate = first_process(sandbox)
        wait_for_workers(gate)
        worker = children_of(children_of(gate)[0])[0]

        try:
            assert resource.prlimit(gate, resource.RLIMIT_CORE)[0] != 0
            wait_until(lambda: resource.prlimit(worker, resource.RLIMIT_CORE)[0] == 0)
        finally:
            os.kill(gate, signal.SIGTERM)

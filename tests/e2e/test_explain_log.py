"""`cudagate explain --log`. The lines are model-written, after the messages of the libraries that print them."""

import re

import pytest

from support.catalogue import finding_ids
from support.image import BINARY, TRAIN, execute
from support.markdown import rendered

HEALTHY = """\
2026-01-02 03:04:05: I dso_loader.cc:49] Successfully opened dynamic library libcudnn.so.8
W Could not load dynamic library 'libnvinfer.so.7'; dlerror: libnvinfer.so.7: cannot open shared object file
node:7:7 [0] NCCL INFO NET/Plugin: libnccl-net.so: cannot open shared object file: No such file or directory
INFO: Unable to initialize backend 'tpu': libtpu.so: cannot open shared object file: No such file or directory
ls: cannot access 'checkpoints/*.pt': No such file or directory
chown: changing ownership of '/data': Permission denied
retrying after an internal error of the object store
episode 7: 12 enemies killed
Killed 3 idle workers
"OOMKilled": false, oom_kill 0
step 137, loss 0.3, exit code 0
NVIDIA-SMI 550.54.15   Driver Version: 550.54.15   CUDA Version: 12.4
"""

FAILURES = [
    (
        "cudnn-mixed",
        "Could not load library libcudnn_cnn_train.so.8. Error: /cuda/libcudnn_cnn_train.so.8: undefined symbol: _ZN5",
    ),
    ("stack-older-than-gpu", "tensorflow.python.framework.errors_impl.NotFoundError:  No algorithm worked!"),
    ("kernel-module-missing", "RuntimeError: No CUDA GPU detected"),
    ("kernel-module-missing", "/bin/sh: 1: nvidia-smi: not found"),
    ("symbol-undefined", "ImportError: /tmp/cache/3442.so: undefined symbol: cudnnGetVersion"),
    ("symbol-undefined", "ImportError: flash_attn_2_cuda.so: undefined symbol: _ZN3c105ErrorC2ENS_14SourceLocationE"),
    ("oom-killed", "Killed"),
    ("oom-killed", "killed"),
    ("oom-killed", "\x1b[31mKilled\x1b[0m"),
    ("oom-killed", "[pod/train/main] 2026-01-02T03:04:05.123Z Killed"),
    ("oom-killed", "./train.sh: line 3:   412 Killed                  python train.py"),
    ("oom-killed", "  exitcode  : -9 (pid: 412)"),
    ("oom-killed", "slurmstepd: error: Detected 1 oom_kill event in StepId=7.0."),
    ("no-device-code", "RuntimeError: CUDA error: no kernel image is available for execution on the device"),
    ("driver-too-old", "RuntimeError: The NVIDIA driver on your system is too old (found version 11040)."),
    ("driver-missing", "ImportError: libcuda.so.1: cannot open shared object file: No such file or directory"),
    ("library-missing", "ImportError: libcublas.so.11: cannot open shared object file: No such file or directory"),
    ("symbol-version-missing", "/lib/libstdc++.so.6: version `GLIBCXX_3.4.32' not found (required by ./_C.so)"),
    ("nccl-shm-full", "NCCL WARN Error: failed to extend /dev/shm/nccl-Ab to 9637892 bytes: No space left on device"),
    ("gpu-lost", "NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU has fallen off the bus."),
]


def explain(log, *options):
    return execute([BINARY, "explain", "--log", "-", *options], stdin=log if isinstance(log, bytes) else log.encode())


def diagnoses(log):
    result = explain(log, "--format=json")
    assert result.code == 0, result
    return result.report["findings"]


def test_a_healthy_log_gets_no_diagnosis():
    assert diagnoses(HEALTHY) == []
    assert explain(HEALTHY).exits(0).stdout == "The log shows no failure that cudagate knows.\n"


@pytest.mark.parametrize(("finding", "line"), FAILURES)
def test_the_best_finding_comes_first_with_its_line_and_a_command(finding, line):
    best = diagnoses(f"{HEALTHY}{line}\nTraceback ends\n")[0]

    assert (best["id"], best["line_number"]) == (finding, HEALTHY.count("\n") + 1)
    assert best["line"] == re.sub("\x1b.*?m", "", line).strip()
    assert best["confirm"].startswith("cudagate ")


def test_every_symptom_that_the_catalogue_quotes_leads_to_its_finding():
    too_common = ("Killed", "permission denied", "No such file or directory", "internal error", "ModuleNotFoundError")
    too_common += ("No space left on device", "ImportError", "Segmentation fault")
    page = execute([BINARY, "explain", "--markdown"]).stdout
    tried = 0

    for finding, symptoms in zip(finding_ids(), re.findall("seen as: (.*)", page), strict=True):
        for symptom in set(re.findall("`(.*?)`", symptoms)) - set(too_common):
            assert finding in [each["id"] for each in diagnoses(symptom)], symptom
            tried += 1
    assert tried > 60


def test_every_command_that_it_offers_is_valid(node):
    commands = {diagnoses(f"error[{finding}]: x")[0]["confirm"] for finding in finding_ids()}
    node.env |= {"CUDAGATE_NODES": "1", "CUDAGATE_NODE_RANK": "0"}

    for command in commands:
        words = command.replace("SIZE", "1Mi").replace("COMMAND", TRAIN).split()
        assert node.gate(*words[1:]).code != 80, command


def test_a_log_as_people_save_it():
    log = "epoch 1\n 10%|#\r 20%|##\rRuntimeError: no kernel image is available for execution on the device\n"
    expected = diagnoses(log)

    assert expected[0]["line_number"] == 2
    for variant in (log.replace("\n", "\r\n").encode(), log.encode("utf-16"), log.encode("utf-8-sig"), log.rstrip()):
        assert diagnoses(variant) == expected
    assert diagnoses(log.replace(" ", "\xa0")) == expected


@pytest.mark.static
def test_it_streams():
    log = b"x" * (40 << 20) + b" undefined symbol: cudnnGetVersion " + b"y" * 1000
    result = execute(["prlimit", f"--as={16 << 20}", BINARY, "explain", "--log=-", "--format=json"], stdin=log)

    line = result.report["findings"][0]["line"]
    assert "cudnnGetVersion" in line and len(line) < 400


def test_a_line_stays_text():
    log = b"undefined symbol: <img src=x> *a* \x07\xff"

    assert r"<img src=x> *a* \x07\xff" in explain(log).stdout
    text, tags = rendered(explain(log, "--format=markdown").stdout)
    assert "<img src=x> *a*" in text and tags <= {"p", "h3", "ul", "li"}


def test_bad_input(tmp_path):
    execute([BINARY, "explain", "--log", tmp_path / "absent"]).exits(80).says("absent: No such file")
    explain("", "cudnn-mixed").exits(80).says("or --log FILE")

"""Small root file systems, and the shipped binary run inside them as PID 1, through bubblewrap."""

import atexit
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

from .compiler import compile_c
from .packages import CACHE, package

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
BINARY = Path(os.environ.get("CUDAGATE_BINARY", BUILD / "cudagate")).resolve()
COVERAGE_FOLDER = os.environ.get("COVERAGE_FOLDER")
SIM = BUILD / "sim"
LIBDIR = "/usr/lib/x86_64-linux-gnu"
GATE, TRAIN, STACK = "/gate/cudagate", "/app/train", "/opt/stack"
STARTED = "training started\n"
SYSTEM_LIBRARIES = (
    "libc.so.6 libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 libutil.so.1 libstdc++.so.6 libgcc_s.so.1 libz.so.1 "
    "ld-linux-x86-64.so.2"
)

# The findings that the running test has asserted.
provoked = set()


class Result:
    def __init__(self, code, stdout, stderr, seconds=0.0):
        self.code = code
        self.seconds = seconds
        self.stdout = stdout.decode()  # It must all be valid UTF-8.
        self.stderr = stderr.decode()
        assert "Sanitizer" not in self.stderr and "runtime error:" not in self.stderr, self.stderr

    def __repr__(self):
        stdout = self.stdout
        if self.is_json:
            stdout = json.dumps(self.report["findings"])
        return f"exit {self.code}\n{stdout[:6000]}\n{self.stderr[:6000]}"

    @property
    def is_json(self):
        return self.stdout.startswith("{")

    @property
    def report(self):
        return json.loads(self.stdout)

    @property
    def ids(self):
        if self.is_json:
            return [finding["id"] for finding in self.report["findings"]]
        return re.findall(r"^(?:error|warning|ignored)\[([a-z0-9-]+)\]", self.stdout + self.stderr, re.MULTILINE)

    def exits(self, code, *ids):
        """The exit code, and exactly these findings."""
        assert (self.code, sorted(set(self.ids))) == (code, sorted(ids)), self
        provoked.update(ids)
        return self

    def says(self, *words):
        text = self.stdout + self.stderr
        if self.is_json:
            findings = self.report["findings"]
            text = "\n".join(line for f in findings for line in (f["summary"], f["fix"], *f["evidence"]))
        for word in words:
            assert word in text, (word, self)
        return self

    def finding(self, name):
        return next(finding for finding in self.report["findings"] if finding["id"] == name)

    def check(self, name):
        return next(check for check in self.report["checks"] if check["name"] == name)

    def status(self, name):
        return self.check(name)["status"]

    def library(self, name):
        return next(lib for work in self.report["workloads"] for lib in work["libraries"] if lib["name"] == name)


def execute(command, stdin=b"", timeout=120, **options):
    start = time.monotonic()
    done = subprocess.run(
        list(map(str, command)), input=stdin, capture_output=True, timeout=timeout, check=False, **options
    )
    return Result(done.returncode, done.stdout, done.stderr, time.monotonic() - start)


def link_or_copy(source, target):
    target.unlink(missing_ok=True)
    try:
        os.link(Path(source).resolve(), target)
    except OSError:
        shutil.copy(source, target)


def bubblewrap():
    return package("bubblewrap") / "bin/bwrap"


@cache
def process_folder():
    """For files that this process makes once and links into many images."""
    CACHE.mkdir(parents=True, exist_ok=True)
    folder = tempfile.mkdtemp(prefix="process-", dir=CACHE)
    atexit.register(shutil.rmtree, folder)
    return Path(folder)


@cache
def system_files():
    """Copies, so that no test can write through a hard link to the machine's own."""
    sources = {f"{LIBDIR}/{name}": f"{LIBDIR}/{name}" for name in SYSTEM_LIBRARIES.split()}
    sources |= {"/usr/bin/sh": "/bin/dash", "/usr/bin/env": "/usr/bin/env", "/usr/bin/ldconfig": "/sbin/ldconfig"}
    return {inside: shutil.copy(source, process_folder()) for inside, source in sources.items()}


class Image:
    """glibc, sh and env, and nothing else: no driver, no network but loopback."""

    def __init__(self, root, empty=False):
        self.root = root
        self.env = {"PATH": "/usr/bin", "NCCL_SOCKET_IFNAME": "lo", "ASAN_OPTIONS": "detect_leaks=0:handle_sigbus=0"}
        self.mounts = []
        self.shm = 1 << 30
        self.has_proc = True
        self.writable = True

        for folder in ("proc", "dev", "tmp", "etc", "app", "gate", "sys"):
            self.path(folder).mkdir(parents=True)
        self.add(BINARY, GATE)
        if COVERAGE_FOLDER:
            self.share_coverage_counts()
        if empty:
            return

        for inside, source in system_files().items():
            self.add(source, inside)
        self.link("/lib", "usr/lib")
        self.link("/bin", "usr/bin")
        self.link("/lib64/ld-linux-x86-64.so.2", f"{LIBDIR}/ld-linux-x86-64.so.2")

    def share_coverage_counts(self):
        self.path(COVERAGE_FOLDER).mkdir(parents=True, exist_ok=True)
        self.mounts += ["--bind", COVERAGE_FOLDER, COVERAGE_FOLDER]
        # LLVM's runtime would otherwise add this to the job's environment.
        self.env["__LLVM_PROFILE_RT_INIT_ONCE"] = "__LLVM_PROFILE_RT_INIT_ONCE"

    def path(self, inside):
        return self.root / str(inside).lstrip("/")

    def fresh(self, inside):
        path = self.path(inside)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # It may be a hard link into the cache.
        return path

    def add(self, source, inside):
        link_or_copy(source, self.fresh(inside))

    def link(self, inside, target):
        self.fresh(inside).symlink_to(target)

    def write(self, inside, content, mode=0o644):
        self.fresh(inside).write_bytes(content if isinstance(content, bytes) else content.encode())
        self.path(inside).chmod(mode)

    def manifest(self, content):
        self.write("/etc/cudagate.yaml", content)

    def install(self, source, directory=STACK, only="lib*"):
        """A package's libraries as a wheel has them: one file for each soname, and no links."""
        folder = source if isinstance(source, Path) else package(source)
        for file in folder.rglob(f"{only}.so.*"):
            if file.stem.endswith(".so") or file.name.endswith(".so.11.0"):
                self.add(file, f"{directory}/{file.name}")

    def compile(self, inside, source, *flags):
        compile_c(source, flags, self.fresh(inside))

    def linking(self, needs, rpath, runpath):
        flags = ["-Wl,--no-as-needed", *map(self.path, needs)]
        if rpath or runpath:
            flags.append(f"-Wl,--{'disable' if rpath else 'enable'}-new-dtags,-rpath,{rpath or runpath}")
        return flags

    def library(self, inside, source="int marker;", *needs, rpath=None, runpath=None, flags=()):
        soname = f"-Wl,-soname,{Path(inside).name}"
        self.compile(inside, source, "-shared", "-fPIC", soname, *flags, *self.linking(needs, rpath, runpath))

    def program(self, *needs, calls=(), rpath=None, runpath=None, inside=TRAIN, flags=("-Wl,-z,now",)):
        """The job: it links NEEDS, makes each call, and fails if one returns other than 0."""
        body = "".join(f"{{ int {call}(void); if ({call}()) return 1; }}" for call in calls)
        source = f'#include <stdio.h>\nint main(void) {{ {body} puts("{STARTED.strip()}"); }}'
        self.compile(inside, source, *flags, *self.linking(needs, rpath, runpath))

    def ldconfig(self, *directories):
        self.write("/etc/ld.so.conf", "\n".join(directories) + "\n")
        assert self.run("/usr/bin/ldconfig", "-X").code == 0

    def kernel_module(self, version="550.54.15"):
        self.write("/sys/module/nvidia/version", f"{version}\n")

    def device(self, *names):
        for name in names:
            self.mounts += ["--dev-bind", "/dev/null", f"/dev/{name}"]

    def simulated_driver(self, gpus=1, directory=LIBDIR, nvml=True):
        """The driver as a container runtime gives it, with simulated GPUs behind it."""
        self.install(SIM / "driver", directory, only="lib*" if nvml else "libcuda")
        self.kernel_module()
        self.device("nvidiactl", "nvidia-uvm", *(f"nvidia{n}" for n in range(gpus)))
        self.env["SIMGPU_COUNT"] = str(gpus)

    def simulated_stack(self, cudnn=9):
        self.install(SIM / "stack")
        self.install(SIM / f"cudnn-{cudnn}")
        names = ("libcudart.so.12", f"libcudnn.so.{cudnn}", "libcublas.so.12", "libnccl.so.2")
        self.program(*(f"{STACK}/{name}" for name in names), rpath=STACK)

    def fault(self, faults):
        self.env["SIMGPU_FAULTS"] = faults

    def command(self, *argv):
        command = [bubblewrap(), "--bind" if self.writable else "--ro-bind", self.root, "/", "--dev", "/dev"]
        command += ["--size", self.shm, "--tmpfs", "/dev/shm"]
        if self.has_proc:
            command += ["--proc", "/proc", "--tmpfs", "/proc/driver"]
        command += [*self.mounts, "--unshare-pid", "--as-pid-1", "--unshare-net", "--die-with-parent", "--chdir", "/"]

        variables = [word for name, value in self.env.items() for word in ("--setenv", name, value)]
        return list(map(str, [*command, "--clearenv", *variables, *argv]))

    def run(self, *argv, **options):
        return execute(self.command(*argv), **options)

    def gate(self, *argv, **options):
        return self.run(GATE, *argv, **options)

    def judge(self, verb, *options, job=(TRAIN,)):
        return self.gate(verb, "--format", "json", *options, *(["--", *job] if job else []))

    def on(self, driver, gpu, *options):
        return self.judge("image", "--target", f"driver={driver},gpu={gpu}", *options)

    def really_runs(self, *argv):
        result = self.run(*argv or [TRAIN])
        assert result.code == 0, result

    def really_fails(self, text, *argv):
        result = self.run(*argv or [TRAIN])
        assert result.code != 0 and text in result.stdout + result.stderr, result

    def apply_fix(self, finding):
        self.env |= finding["fix_env"]

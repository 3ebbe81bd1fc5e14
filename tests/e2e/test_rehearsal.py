"""The rehearsal, with the machine's real Python: what it proves, what it clears, and what it leaves behind."""

import pytest

from support.image import BINARY, GATE, execute
from support.python_job import SCRIPT, SITE, VENV

LIBRARY = "/opt/extra/libextra.so.1"


@pytest.fixture
def suspect(job):
    """The loader would not find what the package's module links."""
    job.package("thing", "from . import core")
    job.image.library(LIBRARY)
    job.module("thing", "core", LIBRARY)
    return job


def test_a_healthy_image_starts_no_python_unless_it_is_asked_to(job):
    job.package("thing", "from . import core\nopen('/tmp/imported', 'w')")
    job.module("thing", "core")

    assert job.judge().exits(0).status("smoke-imports") == "skipped"
    assert not job.image.path("/tmp/imported").exists()
    assert job.judge("--rehearse").exits(0).status("smoke-imports") == "passed"
    assert job.image.path("/tmp/imported").exists()


def test_a_suspicion_that_is_confirmed_is_one_error_with_the_models_cause(suspect):
    suspect.really_fails("libextra.so.1")
    result = suspect.judge("--rehearse").exits(81, "library-missing")
    result.says("`import thing` fails", "python: ImportError: libextra.so.1: cannot open", "train.py:1", "core.abi3.so")
    assert (len(result.ids), result.status("smoke-imports")) == (1, "failed")

    suspect.image.apply_fix(result.finding("library-missing"))
    suspect.really_runs()


def test_a_suspicion_that_is_wrong_is_cleared(suspect):
    suspect.package("thing", f"import ctypes\nctypes.CDLL('{LIBRARY}')\nfrom . import core")
    suspect.module("thing", "core", LIBRARY)

    suspect.really_runs()
    suspect.judge("--set", "smoke.imports=false").exits(0, "library-missing")
    assert suspect.judge("--rehearse").exits(0).status("smoke-imports") == "passed"


def test_a_clean_import_does_not_clear_a_module_that_it_never_loaded(suspect):
    suspect.image.write(f"{SITE}/thing/__init__.py", "def later():\n    from . import core\n")

    suspect.judge("--rehearse").exits(0, "library-missing")
    suspect.judge("--set", "workload=thing").exits(81, "library-missing")


def test_a_rehearsal_is_proposed_only_where_none_was_asked_for(suspect):
    suspect.package("outer", requires=["thing"])
    suspect.script("import outer")

    suspect.judge().exits(0, "library-missing").says("`--rehearse` would settle it")
    result = suspect.judge("--rehearse").exits(0, "library-missing").says("`workload:` enforces it")
    assert "--rehearse" not in str(result.finding("library-missing"))


def test_a_package_that_another_one_imports(suspect):
    suspect.package("outer", "import thing", requires=["thing"])
    suspect.script("import outer")

    suspect.judge("--rehearse").exits(81, "library-missing").says("`import outer` fails", "libextra.so.1")


def test_workload_hides_no_other_package(suspect):
    suspect.package("other")

    suspect.judge("--set", "workload=other", "--rehearse").exits(81, "library-missing")


@pytest.mark.parametrize("setting", ["smoke=false", "smoke.imports=false", "smoke.imports=auto"])
def test_settings_that_keep_python_from_starting(suspect, setting):
    assert suspect.judge("--set", setting).exits(0, "library-missing").status("smoke-imports") == "skipped"


def test_a_required_rehearsal_must_pass_whatever_is_ignored(job):
    job.package("thing", "raise ValueError")

    job.judge("--rehearse", "--set", "ignore=import-failed").exits(110, "import-failed", "not-checked")


def test_nothing_of_another_image_is_run(job):
    mark = job.image.path("/tmp/imported")
    job.package("thing", f"open('{mark}', 'w')")
    command = ["--", job.image.path(f"{VENV}/bin/python"), job.image.path(SCRIPT)]

    result = execute([BINARY, "image", "--format", "json", "--set", "smoke.imports=true", "--root", "/", *command])
    result.exits(110, "not-checked").says("nothing is run under --root")
    assert not mark.exists()
    assert execute([BINARY, "image", "--rehearse", *command]).code == 0 and mark.exists()


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import os\nprint('last words', flush=True)\nos.abort()", ["signal 6", "python: last words"]),
        ("import os\nos._exit(3)", ["exited with code 3"]),
        ("import os\nos._exit(137)", ["exited with code 137"]),
        ("import os\nos._exit(139)", ["exited with code 139"]),
        ("import os\nos._exit(255)", ["exited with code 255"]),
        ("import sys\nsys.exit('no licence')", ["SystemExit: no licence"]),
        ("try: 1/0\nexcept Exception as e: raise OSError('outer') from e", ["OSError: outer", "ZeroDivisionError"]),
        ("print('x' * 99 * 10**5, '\\n' * 10**5)\nraise ValueError('\\x1b[2J\\udcff')", ["ValueError"]),
    ],
)
def test_each_way_to_fail_names_the_import(job, source, words):
    job.package("thing", source)

    job.judge("--rehearse").exits(81, "import-failed").says("`import thing` fails", *words)
    text = job.image.gate("image", "--rehearse", "--", *job.command)
    assert "\x1b" not in text.stdout + text.stderr and len((text.stdout + text.stderr).splitlines()) < 24


def test_a_crash_is_not_caught_by_try(job):
    job.package("thing", "import os\nos.abort()")
    job.script("try:\n    import thing\nexcept BaseException:\n    pass")

    job.judge("--rehearse").exits(81, "import-failed")


def test_a_hang_names_the_import_and_blames_nobody(suspect):
    suspect.image.write(f"{SITE}/thing/__init__.py", "import time\ntime.sleep(600)\n")

    required = suspect.judge("--rehearse", "--set", "timeout=4s")
    required.exits(110, "not-checked", "library-missing").says("`import thing` had not finished")


@pytest.mark.parametrize(
    "source",
    [
        "import ctypes\nctypes.CDLL('libcuda.so.1')",
        "raise RuntimeError('Found no NVIDIA driver on your system')",
        "class cuda: is_available = bool\nassert cuda.is_available()",
        "class cuda: is_available = bool\nif not cuda.is_available():\n    raise OSError('unsupported')",
    ],
)
def test_an_import_that_needs_the_host_is_not_checked_in_an_image(job, source):
    job.package("thing", source)
    job.package("broken", "raise ImportError('it is broken')")

    job.judge("--rehearse").exits(0, "not-checked").says("`import thing` was not checked", "driver or a GPU")
    job.script("import thing\nimport broken")
    job.judge("--rehearse").exits(81, "import-failed").says("it is broken")


def test_want_of_memory_is_no_fault_of_the_image(job):
    job.package("thing", "import os\nos.kill(os.getpid(), 9)")

    job.judge("--rehearse").exits(110, "not-checked").says("want of memory")


def test_it_gets_the_jobs_variables_and_directory_and_no_input(job):
    checks = "assert (os.environ['A'], os.environ['B'], os.getcwd(), sys.stdin.read()) == ('1', '2', '/app', '')"
    job.package("thing", f"import os, sys\n{checks}")
    job.script("import os\nos.environ['B'] = '2'\nimport thing")

    result = job.image.gate("image", "--rehearse", "--", "sh", "-c", "cd /app; A=1 python train.py", stdin=b"data")
    assert result.code == 0 and "import thing" not in result.stdout + result.stderr, result


def test_it_leaves_no_process_and_no_bytecode(job):
    job.package("thing", "import os, time\nif not os.fork():\n    os.setsid()\n    os.fork()\n    time.sleep(600)")
    count = "cat /proc/[0-9]*/comm"

    result = job.image.run("sh", "-c", f"{GATE} image --rehearse -- python {SCRIPT} >/dev/null && {count}")
    assert result.code == 0 and "sh" in result.stdout and "python" not in result.stdout, result
    assert not list(job.image.root.rglob("*.pyc"))


@pytest.mark.parametrize("module", ["settings", "mpi4py.MPI"])
def test_a_package_cannot_make_it_run_the_jobs_code_or_start_mpi(job, module):
    job.package("thing", f"import {module}")
    job.package("mpi4py")
    for path in ("/app/settings.py", f"{SITE}/mpi4py/MPI.py"):
        job.image.write(path, "open('/tmp/ran', 'w')\n")

    job.judge("--rehearse").exits(0, "not-checked").says(f"it imports {module}")
    assert not job.image.path("/tmp/ran").exists()


def test_the_jobs_sitecustomize_is_not_run(job):
    job.package("thing")
    job.image.write("/app/sitecustomize.py", "open('/tmp/ran', 'w')\n")
    job.image.env["PYTHONPATH"] = "/app"

    job.judge("--rehearse").exits(110, "not-checked").says("sitecustomize")
    assert not job.image.path("/tmp/ran").exists()


def test_with_no_script_it_imports_what_the_manifest_names(job):
    job.package("thing", "raise ImportError('it is broken')")
    job.command = None

    job.judge("--rehearse").exits(110, "not-checked")
    job.judge("--rehearse", "--set", "workload=thing").exits(81, "import-failed")


def test_the_pin_that_a_failure_points_to_is_the_fix(job):
    job.package("thing", "from base import old", requires=["base<2", "unrelated>=9", "absent; extra == 'x'"])
    job.package("base", version="2.1")
    job.package("unrelated")

    result = job.judge("--rehearse").exits(81, "import-failed").says("thing 1.0 requires base<2, and 2.1 is installed")
    assert result.finding("import-failed")["fix_pip"] == [["install", "base<2"]]
    assert result.finding("import-failed")["fix"] == "pip install 'base<2'"


def test_a_system_package_is_named(job):
    libraries = ["libavutil.so.99", "libavcodec.so.99"]
    words = ["FFmpeg is not found", "apt-get install ffmpeg"]
    job.package("thing", "from . import core")
    for library in libraries:
        job.image.library(f"/build/{library}")
    job.module("thing", "core", *(f"/build/{library}" for library in libraries))

    assert len(job.judge("--rehearse").exits(81, "library-missing").says(*words).ids) == 1

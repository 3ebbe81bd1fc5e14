"""How a rehearsal's failure is matched with a cause in the files, and when it proves nothing."""

import pytest

from support.python_job import SITE

LIBRARY = "/opt/extra/libextra.so.1"
NEEDS_A_SYMBOL = "extern int helper; int *uses = &helper;"


def test_an_undefined_symbol_is_confirmed(job):
    job.package("thing", "from . import core")
    job.module("thing", "core", code=NEEDS_A_SYMBOL)

    job.really_fails("undefined symbol: helper")
    job.judge("--rehearse").exits(81, "symbol-undefined").says("`import thing` fails", "helper")


def test_a_symbol_that_the_package_brings_itself_is_cleared(job):
    job.image.library(LIBRARY, "int helper;")
    job.package("thing", f"import ctypes\nctypes.CDLL('{LIBRARY}', ctypes.RTLD_GLOBAL)\nfrom . import core")
    job.module("thing", "core", code=NEEDS_A_SYMBOL)

    job.really_runs()
    job.judge("--set", "smoke.imports=false").exits(0, "symbol-undefined")
    job.judge("--rehearse").exits(0)


def test_a_second_missing_symbol_is_the_same_cause(job):
    names = [f"helper_{n}" for n in range(12)]
    job.package("thing", "try: from . import core\nexcept ImportError: raise OSError('no helper_11') from None")
    job.module("thing", "core", code="".join(f"extern int {name}; int *to_{name} = &{name};" for name in names))

    job.judge("--rehearse").exits(81, "symbol-undefined").says("no helper_11", "more")


def test_a_failure_for_another_reason_is_not_given_the_models_cause(job):
    job.image.library(LIBRARY)
    job.package("thing", "raise ValueError('no licence')")
    job.module("thing", "core", LIBRARY)

    result = job.judge("--rehearse").exits(81, "import-failed", "library-missing")
    assert result.finding("library-missing")["severity"] == "warning"
    assert "no licence" in result.finding("import-failed")["summary"]


def test_a_package_that_swallows_the_loaders_message(job):
    job.image.library(LIBRARY)
    job.package("thing", "try: from . import core\nexcept ImportError: core = None\ncore.start()")
    job.module("thing", "core", LIBRARY)

    job.really_fails("AttributeError")
    result = job.judge("--set", "workload=thing", "--rehearse")
    result.exits(81, "library-missing").says("`import thing` fails", "libextra.so.1", "AttributeError")


def test_a_package_that_swallows_the_want_of_a_driver_is_not_checked(job):
    job.image.library("/build/libcuda.so.1")
    job.package("thing", "try: from . import core\nexcept ImportError: core = None\ncore.start()")
    job.module("thing", "core", "/build/libcuda.so.1")

    job.judge("--rehearse").exits(0, "not-checked").says("driver or a GPU")


def test_a_framework_that_links_the_driver_is_not_excused_another_failure(job):
    job.image.library("/build/libcuda.so.1")
    job.package("ctranslate2", "raise RuntimeError('no licence')")
    job.module("ctranslate2", "_ext", "/build/libcuda.so.1")
    job.script("import ctranslate2")

    job.judge("--rehearse").exits(81, "import-failed").says("no licence")


def test_a_plain_package_may_do_without_a_library_of_the_host(job):
    job.image.library("/build/libnvidia-encode.so.1")
    job.package("thing", "try: from . import core\nexcept ImportError: pass")
    job.module("thing", "core", "/build/libnvidia-encode.so.1")
    job.image.simulated_driver(directory="/opt/driver")
    job.image.env["LD_LIBRARY_PATH"] = "/opt/driver"

    job.really_runs()
    assert job.judge(verb="check").code == 0


def test_a_package_that_the_job_imports_only_later_starts_no_python(job):
    job.image.library(LIBRARY)
    job.package("thing", "from . import core")
    job.module("thing", "core", LIBRARY)
    job.package("outer", "open('/tmp/imported', 'w')")
    job.script("import outer\ndef later():\n    import thing")

    job.judge().exits(0, "library-missing")
    assert not job.image.path("/tmp/imported").exists()
    job.really_runs()


@pytest.mark.parametrize(
    ("source", "code", "words"),
    [
        ("raise MemoryError", 110, "ran out of memory"),
        ("raise OSError(12, 'Cannot allocate memory')", 110, "ran out of memory"),
        ("raise OSError(11, 'Resource temporarily unavailable')", 110, "or of processes"),
        ("import sys\nname = sys.argv[5]", 0, "the job's arguments"),
        ("import argparse\np = argparse.ArgumentParser()\np.add_argument('a')\np.parse_args()", 0, "job's arguments"),
    ],
)
def test_a_failure_that_the_job_need_not_meet(job, source, code, words):
    job.package("thing", source)

    job.judge("--rehearse").exits(code, "not-checked").says(words)


@pytest.mark.parametrize("source", ["import os\nos.environ['RANK']", "raise ValueError('environment variable RANK')"])
def test_a_variable_may_come_from_the_launcher(job, source):
    job.package("thing", source)
    job.judge("--rehearse").exits(81, "import-failed")

    job.package("accelerate")
    job.image.write(f"{SITE}/accelerate/commands/launch.py", "")
    job.command = ["python", "-m", "accelerate.commands.launch", "/app/train.py"]
    job.judge("--rehearse").exits(0, "not-checked").says("that the launcher sets")


def test_many_imports_that_prove_nothing_make_one_short_warning(job):
    names = [f"thing{n}" for n in range(9)]
    for name in names:
        job.package(name, "raise RuntimeError(f'{__name__}: Found no NVIDIA driver on your system')")
    job.script(f"import {', '.join(names)}")

    result = job.judge("--rehearse").exits(0, "not-checked").says("also `import thing1`", "and 4 more")
    assert len(result.ids) == 1 and "thing8" not in str(result.finding("not-checked"))


def test_a_package_that_was_left_half_loaded_is_not_blamed_twice(job):
    job.package("thing", "import thing.part\nthing.part\nraise RuntimeError('Found no NVIDIA driver on your system')")
    job.image.write(f"{SITE}/thing/part.py", "")
    job.package("outer", "import thing")
    job.script("import thing\nimport outer")

    job.judge("--rehearse").exits(0, "not-checked").says("driver or a GPU")


@pytest.mark.parametrize("message", ["_ARRAY_API not found", "compiled using NumPy 1.x", "numpy.dtype size changed"])
@pytest.mark.parametrize(("numpy", "fix"), [("2.1.0", [["install", "numpy<2"]]), ("1.26.4", None)])
def test_a_module_that_was_built_for_numpy_1(job, message, numpy, fix):
    job.package("thing", f"raise ImportError('{message}')")
    job.package("numpy", version=numpy)

    assert job.judge("--rehearse").exits(81, "import-failed").finding("import-failed").get("fix_pip") == fix


def test_a_package_that_wants_pkg_resources(job):
    job.package("thing", "import pkg_resources")

    finding = job.judge("--rehearse").exits(81, "import-failed").finding("import-failed")
    assert finding["fix_pip"] == [["install", "setuptools<81"]]


def test_a_requirement_that_is_absent_is_the_fix_only_if_the_failure_names_it(job):
    job.package("thing", "import base", requires=["base>=2", "unrelated"])

    finding = job.judge("--rehearse").exits(81, "import-failed").finding("import-failed")
    assert finding["fix_pip"] == [["install", "base>=2"]]

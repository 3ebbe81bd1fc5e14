"""Which of a job's imports count, held against what the real interpreter does with the job."""

import pytest

from support.python_job import SCRIPT, SITE, VENV, VERSION, PythonJob

BROKEN = "raise ImportError('it is broken')"


@pytest.fixture
def job(image):
    job = PythonJob(image)
    job.package("sound")
    job.package("broken", BROKEN)
    return job


@pytest.mark.parametrize(
    "source",
    [
        "import os, broken",
        "x = 1; from broken import (a,\n b)",
        "class Model:\n    import broken",
        "quote = '\\''\nimport broken",
        "if __name__ == '__main__':\n    import broken",
        "import helper",
        "from local import deep",
        "import os\nos.environ['OMP_NUM_THREADS'] = '1'\nimport broken",
        "import sys\nsys.path.append('/more')\nimport broken",
        "try:\n    import absent\nexcept ImportError:\n    pass\nimport broken",
        "\ufeffimport sound\r\nimport broken\r",
    ],
)
def test_an_import_that_the_job_cannot_avoid(job, source):
    job.image.write("/app/helper.py", "import broken\n")
    job.image.write("/app/local/__init__.py", "")
    job.image.write("/app/local/deep.py", "from .deeper import x\n")
    job.image.write("/app/local/deeper.py", "import broken\n")
    job.script(source)

    job.really_fails("it is broken")
    job.judge("--rehearse").exits(81, "import-failed").says("broken", "it is broken", "imported at /app/")


@pytest.mark.parametrize(
    "source",
    [
        "try:\n    import broken\nexcept ImportError:\n    pass",
        "import contextlib\nwith contextlib.suppress(ImportError):\n    import broken",
        "def plot():\n    import broken",
        "def plot():\n\f    import broken",
        "'''\nimport broken\n'''\n# import broken",
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import broken",
        "import sys\nif sys.platform == 'win32':\n    import broken",
        "import helper",
        "import sys\nsys.path.append('/vendor')\nimport vendored",
        "import os\nos.environ['MODE'] = 'cpu'\nimport picky",
        "import os\nos.environ['MODE'] = 'CPU'.lower()\nimport picky",
    ],
)
def test_an_import_that_the_job_gets_past(job, source):
    job.image.write("/app/helper.py", "if __name__ == '__main__':\n    import broken\n")
    job.image.write("/vendor/vendored.py", "")
    job.package("picky", "import os\nos.environ['MODE']")
    job.script(f"import sound\n{source}")

    assert job.judge().code == 0
    assert job.judge("--rehearse").code == 0
    job.really_runs()


@pytest.mark.parametrize(
    "command",
    [
        ["python", "-c", "import broken"],
        ["python", "-m", "tool"],
        ["python", "-um", "tool.cli"],
        ["python", "/app/folder"],
        ["serve"],
        ["sh", "-c", "cd /app && exec python train.py"],
    ],
)
def test_each_way_to_start_a_job(job, command):
    job.package("tool")
    for path in (f"{SITE}/tool/__main__.py", f"{SITE}/tool/cli.py", "/app/folder/__main__.py", SCRIPT):
        job.image.write(path, "open('/tmp/ran', 'w')\nimport broken\n")
    job.image.write(f"{VENV}/bin/serve", f"#!{VENV}/bin/python\nimport sys\nfrom tool.cli import main\n", 0o755)
    job.command = command

    job.judge("--rehearse").exits(81, "import-failed")
    assert not job.image.path("/tmp/ran").exists()
    job.really_fails("it is broken")


def test_a_module_that_is_not_installed(job):
    job.script("import sound\nimport absent")

    job.really_fails("No module named 'absent'")
    finding = job.judge("--rehearse").exits(81, "module-missing").says("train.py:2", SITE).finding("module-missing")
    assert "fix_pip" not in finding  # An import's name says nothing of which project on PyPI supplies it.
    job.judge().exits(0)


def test_a_module_that_an_import_hook_supplies(job):
    job.image.write("/hidden/absent.py", "")
    job.image.write(f"{SITE}/hook.pth", "import sys; sys.path.append('/hidden')\n")
    job.script("import absent")

    job.really_runs()
    assert job.judge("--rehearse").exits(0).status("smoke-imports") == "passed"


@pytest.mark.parametrize(
    ("variables", "options"),
    [({}, []), ({"PYTHONNOUSERSITE": "1"}, []), ({}, ["-s"]), ({}, ["-I"]), ({"PYTHONNOUSERSITE": "1"}, ["-E"])],
)
def test_the_users_own_packages_count_only_where_python_takes_them(job, variables, options):
    job.image.write(f"/tmp/.local/lib/{VERSION}/site-packages/mine.py", "")
    job.image.write(f"{VENV}/pyvenv.cfg", "home = /usr/bin\ninclude-system-site-packages = true\n")
    job.image.env |= variables
    job.command = ["python", *options, SCRIPT]
    job.script("import mine")

    is_found = job.image.run(*job.command).code == 0
    assert is_found == (options == ["-E"] or not (variables or options))
    assert job.judge("--rehearse").ids == ([] if is_found else ["module-missing"])


def test_code_that_is_too_large_is_not_guessed_at(job):
    job.image.write("/app/data.py", "x = 1\n" * 200_000)
    job.script("import data\nimport sound")

    job.judge("--rehearse").exits(0, "not-checked").says("data.py was not read", "larger than 1 MiB")


def test_a_folder_of_data_is_not_walked_again_for_each_import(job):
    for number in range(5000):
        job.image.write(f"/data/{number}.jpg", "")
    job.image.write("/data/train", "".join(f"import absent{number}\n" for number in range(1000)))
    job.command = ["python", "/data/train"]

    assert job.judge().exits(0).seconds < 5

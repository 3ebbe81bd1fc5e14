"""`packages:` pins the distributions of the job's interpreter."""

import pytest

from support.made_up_python import JOB, SITE, interpreter, judge, with_pytorch


@pytest.fixture
def image(image):
    return with_pytorch(image)


def install(image, name, version):
    image.write(f"{SITE}/{name}-{version}.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n")


@pytest.mark.parametrize(
    ("installed", "met", "unmet"),
    [
        ("4.52.4", ["4", "4.52", "4.52.x", ">=4.50, <5", "<=4.52"], ["4.5", "4.52.3", ">4.52", "!=4.52"]),
        ("2.6", ["2.6.0"], ["2.6.1"]),
        ("2.6.0+cu124", ["2.6.0", "2.6.0+cu124", "==2.6.0+cu124"], ["2.6.0+cpu"]),
        ("2.7.0a0+7c8ec84", [">=2.7", "2.7.0a0"], ["<2.7", "2.7.0a1"]),
        ("2.7.4.post1", ["2.7.4", "2.7.4.post1"], ["2.7.4.post2"]),
    ],
)
def test_versions(image, installed, met, unmet):
    install(image, "flash_attn", installed)
    for pin in met:
        assert judge(image, "import torch", f"packages.flash-attn={pin}").exits(0).status("versions") == "passed"
    for pin in unmet:
        judge(image, "import torch", f"packages.flash-attn={pin}").exits(82, "version-mismatch").says(installed)


def test_every_spelling_of_a_name_is_one_pin(image):
    install(image, "ruamel.yaml", "0.18.6")
    image.manifest("packages: {Ruamel_YAML: 0.17}\n")
    judge(image, "import torch").exits(82, "version-mismatch").says("cudagate.yaml:1")
    judge(image, "import torch", "packages.ruamel.yaml=0.18").exits(0)


def test_an_absent_package(image):
    judge(image, "import torch", "packages.peft=0.14").exits(82, "workload-absent").says("peft", SITE)


def test_a_version_that_cannot_be_read_does_not_pass(image):
    install(image, "peft", "unknown")
    judge(image, "import torch", "packages.peft=0.14").exits(110, "not-checked")


def test_the_pin_holds_for_the_interpreter_that_runs(image):
    interpreter(image, "/opt/other")
    image.write(JOB[1], "")
    image.manifest("packages: {torch: 2.5}\n")
    assert image.judge("image", job=JOB).code == 0
    assert image.judge("image", job=["/opt/other/bin/python", JOB[1]]).says("/opt/other/bin/python").code == 82


def test_a_sync_excuses_a_pin(image):
    image.program(inside="/usr/bin/uv")
    image.write("/opt/pyproject.toml", "")
    image.link("/opt/.venv", "venv")
    image.write(JOB[1], "import torch\n")
    image.manifest("packages: {torch: 2.7, peft: 0.14}\n")

    image.judge("image", job=["uv", "run", "--project", "/opt", *JOB]).exits(0, "version-mismatch", "workload-absent")
    assert image.judge("image", job=["uv", "run", "--no-sync", "--project", "/opt", *JOB]).code == 82


def test_a_job_that_installs_its_packages_is_only_warned(image):
    image.write(JOB[1], "import torch\n")
    image.manifest("packages: {torch: 2.7, peft: 0.14}\n")
    image.judge("image", job=["sh", "-c", "echo pip; python /app/train.py"]).exits(
        82, "version-mismatch", "workload-absent"
    )
    result = image.judge("image", job=["sh", "-c", "pip install -r needs.txt; python /app/train.py"])
    assert result.code == 0 and result.finding("version-mismatch")["severity"] == "warning"


@pytest.mark.parametrize("record", ["old_tool-1.2-py3.11.egg-info", "Old_Tool.egg-info/PKG-INFO"])
def test_a_package_of_conda_or_debian(image, record):
    image.write(f"{SITE}/{record}", "Metadata-Version: 2.1\nName: old-tool\nVersion: 1.2\n")
    result = judge(image, "import torch", "packages.old-tool=1.2").exits(0)
    assert {"name": "old-tool", "version": "1.2"} in result.report["packages"]
    judge(image, "import torch", "packages.old-tool=2").exits(82, "version-mismatch")


def test_the_name_that_pytorch_gives_its_build(image):
    image.write(f"{SITE}/torch/version.py", "__version__ = '2.5.1+cu124'\ncuda = '12.4'\n")
    judge(image, "import torch", "packages.torch=2.5.1+cu124").exits(0)
    judge(image, "import torch", "packages.torch=2.5.1+cu118").exits(82, "version-mismatch")

"""The commands of the examples that need no container engine, really run."""

import json
from xml.etree import ElementTree

import pytest
import yaml

from support.archives import Saved, docker_files, gnu_tar, packed
from support.image import BINARY, GATE, ROOT, execute

EXAMPLES = ROOT / "images"


@pytest.fixture
def checkout(node, tmp_path):
    """What a CI job has: the binary, a saved image that needs CUDA 12, and a fleet with one old driver."""
    node.path(GATE).unlink()
    (tmp_path / "trainer.tar").write_bytes(packed(docker_files(Saved([gnu_tar(node.root)]))))
    (tmp_path / "cudagate").symlink_to(BINARY)

    nodes = [
        {"metadata": {"name": name, "labels": {"nvidia.com/cuda.driver-version.full": driver}}}
        for name, driver in (("old", "470.182.03"), ("new", "550.54.15"))
    ]
    (tmp_path / "nodes.json").write_text(json.dumps({"items": nodes}))
    return tmp_path


def run_step(script, checkout):
    environment = {
        "PATH": f"{checkout}:/usr/bin",
        "GITHUB_STEP_SUMMARY": "summary.md",
        "ASAN_OPTIONS": "detect_leaks=0",
    }
    return execute(["sh", "-ec", script], cwd=checkout, env=environment)


def test_the_github_step(checkout):
    workflow = yaml.safe_load((EXAMPLES / "github-actions/image.yaml").read_text())

    run_step(workflow["jobs"]["check"]["steps"][-1]["run"], checkout).exits(91)
    assert "fails on 1 of 2 nodes: old" in (checkout / "summary.md").read_text()


def test_the_gitlab_job(checkout):
    job = yaml.safe_load((EXAMPLES / "gitlab/gitlab-ci.yml").read_text())["judge-image"]

    run_step("\n".join(job["script"]), checkout).exits(91)
    report = ElementTree.parse(checkout / job["artifacts"]["reports"]["junit"])
    assert [failure.get("type") for failure in report.iter("failure")] == ["driver-too-old"]


@pytest.mark.parametrize(
    ("gpus", "faults", "drains"),
    [(2, "", False), (0, "", False), (2, "cuDevicePrimaryCtxRetain=46", False), (2, "remap_failed@1=1", True)],
    ids=["healthy", "no GPU", "busy", "sick"],
)
def test_the_slurm_prolog_drains_only_a_sick_node(image, gpus, faults, drains):
    if gpus:
        image.simulated_driver(gpus)
    image.fault(faults)
    image.env["SLURMD_NODENAME"] = "gpu-7"
    image.link("/usr/bin/cudagate", GATE)
    image.write("/usr/bin/scontrol", '#!/bin/sh\necho "scontrol $*"\n', 0o755)
    image.add(EXAMPLES / "slurm/prolog", "/app/prolog")

    result = image.run("/app/prolog")
    assert result.code == int(drains), result
    assert (
        result.stdout.startswith("scontrol update NodeName=gpu-7 State=DRAIN Reason=cudagate 103: error[row") == drains
    )
    assert result.stdout.count("\n") == int(drains)

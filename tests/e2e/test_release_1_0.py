"""What release 1.0.0 offered still works. The files in release-1.0.0/ come from that release, and never change."""

import json
import re
from pathlib import Path

import pytest

from support.image import BINARY, STACK, STARTED, TRAIN, execute

RELEASE = Path(__file__).parent / "release-1.0.0"


def recorded(name):
    return (RELEASE / name).read_text()


def fields_of(value, path="report"):
    """Each field's path, with its type unless the value is null."""
    if isinstance(value, dict):
        return {path}.union(*(fields_of(child, f"{path}.{key}") for key, child in value.items()))
    if isinstance(value, list):
        return {path}.union(*(fields_of(child, f"{path}[]") for child in value))
    if value is None:
        return {path}
    return {path, f"{path} {({bool: 'boolean', str: 'string'}).get(type(value), 'number')}"}


def reports_with_every_field(node):
    yield node.judge("check").report
    yield node.judge("inspect").report
    yield node.judge("image", "--target", "driver=470.57.02,gpu=A100", "--target", "driver=550,gpu=H100").report

    node.program(inside="/usr/bin/python3.11")
    yield node.judge("inspect", job=["python3.11"]).report

    node.fault("cudnnCreate@1=crash")
    yield node.judge("check").report

    node.program(f"{STACK}/libcudnn.so.9")
    node.env["LD_LIBRARY_PATH"] = "/opt/empty"
    yield node.judge("image").report


def test_every_json_field_is_still_there(make_node):
    reports = list(reports_with_every_field(make_node(2)))
    assert {report["schema"] for report in reports} == {1}

    fields = set().union(*map(fields_of, reports))
    assert set(recorded("json-fields.txt").splitlines()) - fields == set()


def test_every_finding_keeps_its_id_and_exit_code():
    listed = set()
    for code, section in re.findall(r"^(\d+) .*\n((?: .*\n)*)", execute([BINARY, "explain"]).stdout, re.MULTILINE):
        listed |= {f"{code} {finding}" for finding in section.split()}
    assert set(recorded("findings.txt").splitlines()) - listed == set()


def test_the_manuals_manifest_is_read_whole(image):
    image.manifest(recorded("every-key.yaml"))
    result = image.judge("image", job=None)
    assert result.status("manifest") == "passed"
    assert [target["name"] for target in result.report["targets"]] == ["a100-pool"]


def test_a_manifest_that_init_wrote_passes_on_its_image_and_on_no_other(make_node):
    node = make_node(2)
    node.manifest(recorded("init.yaml"))
    assert node.gate("--", TRAIN).exits(0).stdout == STARTED

    node.simulated_stack(cudnn=8)
    node.gate("--", TRAIN).exits(82, "version-mismatch")


@pytest.mark.parametrize(
    ("option", "variable", "value", "code"),
    [
        ("--manifest", "CUDAGATE_MANIFEST", "/app/two-gpus.yaml", 93),
        ("--set", "CUDAGATE_SET", "gpus.count=2", 93),
        ("--mode", "CUDAGATE_MODE", "loud", 80),
        ("--timeout", "CUDAGATE_TIMEOUT", "soon", 80),
        ("--format", "CUDAGATE_FORMAT", "junit", 0),
        ("--report", "CUDAGATE_REPORT", "/tmp/report.json", 0),
    ],
)
def test_each_option_and_its_variable_still_count(node, option, variable, value, code):
    node.write("/app/two-gpus.yaml", "gpus: {count: 2}\n")
    report = node.path("/tmp/report.json")

    for options, variables in (([option, value], {}), ([], {variable: value})):
        report.unlink(missing_ok=True)
        node.env |= variables
        result = node.gate("check", *options, "--", TRAIN)

        assert result.code == code, result
        assert result.stdout.startswith("<?xml") == (option == "--format")
        assert report.exists() == (option == "--report")
    assert not report.exists() or json.loads(report.read_text())["verdict"] == "pass"


def test_the_help_still_offers_every_command_option_and_variable():
    words = set(re.findall(r"[\w-]+", execute([BINARY, "--help"]).stdout))
    assert set(recorded("words.txt").split()) - words == set()

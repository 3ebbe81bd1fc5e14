"""An image that Podman has saved gets the verdict that the gate gives inside it."""

import json
import os

import pytest

from support.archives import judge_archive, verdict_of
from support.image import execute

TARGETS = ["--target=driver=535.183.01,gpu=A100", "--target=driver=470.182.03,gpu=K80"]
SAVE = {
    "docker-archive": ["save", "--format=docker-archive", "--output=PATH", "IMAGE"],
    "docker-dir": ["save", "--format=docker-dir", "--output=PATH", "IMAGE"],
    "oci-archive": ["save", "--format=oci-archive", "--output=PATH", "IMAGE"],
    "oci-dir": ["save", "--format=oci-dir", "--output=PATH", "IMAGE"],
    "oci-dir, plain": ["save", "--format=oci-dir", "--uncompressed", "--output=PATH", "IMAGE"],
    "oci-dir, zstd": ["push", "--compression-format=zstd", "IMAGE", "oci:PATH"],
}
# Compressing the PyTorch image takes minutes.
LARGE_FORMATS = list(SAVE) if os.environ.get("ALL_FORMATS") else ["docker-archive"]


@pytest.mark.parametrize(
    ("fixture", "form"), [*(("simulated", form) for form in SAVE), *(("trainer", form) for form in LARGE_FORMATS)]
)
def test_the_verdict_is_that_of_the_gate_inside(podman, request, fixture, form):
    image = request.getfixturevalue(fixture)
    config = json.loads(podman("inspect", "--type=image", "--format={{json .Config}}", image).stdout)
    gate = ["image", "--format=json", *TARGETS, "--", *config["Entrypoint"], *config["Cmd"]]
    inside = podman("run", "--rm", "--pull=never", "--network=none", "--entrypoint=cudagate", image, *gate)

    saved = podman.folder / "saved"
    words = [word.replace("IMAGE", image).replace("PATH", str(saved)) for word in SAVE[form]]
    try:
        assert podman(*words).code == 0
        outside = judge_archive(saved, *TARGETS, timeout=900)
    finally:
        execute(["rm", "-rf", saved])

    assert inside.code == 91 and verdict_of(outside) == verdict_of(inside)

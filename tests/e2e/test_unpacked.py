"""--root and --config: an image judged from outside."""

import json

import pytest

from support.image import BINARY, STACK, TRAIN, execute


def from_outside(image, document, *options):
    config = image.root.parent / "config.json"
    config.write_text(document if isinstance(document, str) else json.dumps(document))
    return execute([BINARY, "image", "--format=json", "--root", image.root, "--config", config, *options])


@pytest.fixture
def unpacked(image):
    image.install("cudart-12.4")
    image.program(f"{STACK}/libcudart.so.12")
    return image


@pytest.mark.parametrize("wrap", [lambda c: {"config": c}, lambda c: [{"Config": c}]], ids=["oci", "docker inspect"])
def test_the_config_gives_environment_command_and_directory(unpacked, wrap):
    config = {"Env": ["LD_LIBRARY_PATH=../opt/stack"], "Entrypoint": ["env"], "Cmd": ["./train"], "WorkingDir": "/app"}
    assert from_outside(unpacked, wrap(config)).exits(0).library("cuda")["path"] == f"{STACK}/libcudart.so.12"
    from_outside(unpacked, wrap(config | {"Env": None})).exits(81, "library-missing")


def test_links_and_dots_never_leave_the_root(unpacked):
    outside = str(unpacked.path(STACK))
    unpacked.link("/absolute", outside)
    unpacked.link("/relative", "../" * 20 + outside)
    config = {"Env": [f"LD_LIBRARY_PATH=/absolute:/relative:/../root{STACK}"], "Cmd": [TRAIN]}
    from_outside(unpacked, {"config": config}).exits(81, "library-missing")
    unpacked.link("/absolute", "/../../opt/stack")
    unpacked.write("/real.yaml", "cuda: 11\n")
    unpacked.link("/etc/cudagate.yaml", "/real.yaml")
    from_outside(unpacked, {"config": config}).exits(82, "version-mismatch")


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ("{", "not valid JSON"),
        ("[]", "neither"),
        ('{"config": {"Env": "A=b"}}', "Env"),
        ('{"config": {"digest": ""}}', "neither"),
    ],
)
def test_a_bad_config(unpacked, document, words):
    from_outside(unpacked, document).exits(80, "usage-invalid").says(words)


def test_what_is_lacking_is_said(unpacked):
    execute([BINARY, "image", "--root", unpacked.root, "--", TRAIN]).exits(81, "library-missing").says(
        "without --config"
    )
    unpacked.path("/lib64/ld-linux-x86-64.so.2").unlink()
    from_outside(unpacked, {"config": {"Cmd": [TRAIN]}}).exits(127, "command-not-found").says("ELF interpreter")

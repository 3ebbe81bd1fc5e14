"""--archive: a saved image, judged without being unpacked. tests/containers compares with Podman itself."""

import json
import os
import pty
import random
import resource
import struct
import subprocess
import tarfile
import time

import pytest

from support.archives import (
    COMPRESSORS,
    Layout,
    Saved,
    digest,
    directory,
    docker_files,
    entry,
    file,
    gnu_tar,
    hard_link,
    judge_archive,
    layer,
    oci_files,
    packed,
    symlink,
    verdict_of,
    written,
)
from support.image import BINARY, GATE, LIBDIR, STACK, TRAIN, Image, execute
from support.processes import all_that_was_written_to

CUDART = "libcudart.so.12"
LIBRARY = f"opt/stack/{CUDART}"
MISSING = (81, "library-missing")
GZIP, ZSTD = COMPRESSORS["gzip"], COMPRESSORS["zstd"]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """A job that needs the real CUDA 12.4 runtime, and little else."""
    image = Image(tmp_path_factory.mktemp("archives") / "root")
    image.install("cudart-12.4")
    image.program(f"{STACK}/{CUDART}", rpath=STACK)
    for large in (GATE, f"{LIBDIR}/libstdc++.so.6", f"{LIBDIR}/libm.so.6", "/usr/bin/ldconfig"):
        image.path(large).unlink()
    return image


@pytest.fixture(scope="module")
def base(unpacked):
    return gnu_tar(unpacked.root)


@pytest.fixture(scope="module")
def cudart(unpacked):
    return unpacked.path(LIBRARY).read_bytes()


@pytest.fixture
def judge(tmp_path):
    def judge_content(content, *options, **process_options):
        (tmp_path / "image.tar").write_bytes(content)
        return judge_archive(tmp_path / "image.tar", *options, **process_options)

    return judge_content


def refuses(result, *words):
    result.exits(80, "usage-invalid").says("--archive", *words)


def docker_25_files(image):
    """An OCI layout with Docker's own manifest beside it."""
    names = [f"blobs/sha256/{digest(each)}" for each in image.layers]
    manifest = [{"Config": f"blobs/sha256/{digest(image.config)}", "RepoTags": [image.name], "Layers": names}]
    return oci_files(image) | {"manifest.json": json.dumps(manifest).encode()}


FORMATS = {
    "docker 24": docker_files,
    "docker 25": docker_25_files,
    "oci": oci_files,
    "oci with gzip": lambda image: oci_files(image, compression="gzip"),
    "oci with zstd": lambda image: oci_files(image, compression="zstd"),
}


@pytest.mark.parametrize("files_of", FORMATS.values(), ids=FORMATS)
def test_each_format_gets_the_verdict_of_the_unpacked_image(unpacked, base, judge, tmp_path, files_of):
    image = Saved([base])
    targets = ["--target=driver=550.54.15,gpu=A100", "--target=driver=470.82.01"]
    (tmp_path / "config.json").write_bytes(image.config)
    from_root = [BINARY, "image", "--format=json", "--root", unpacked.root, "--config", tmp_path / "config.json"]
    expected = verdict_of(execute([*from_root, *targets]).exits(91, "driver-too-old"))

    files = files_of(image)
    assert verdict_of(judge(packed(files), *targets)) == expected
    assert verdict_of(judge(ZSTD(packed(files)), *targets)) == expected
    assert verdict_of(judge_archive(written(files, tmp_path / "layout"), *targets)) == expected
    assert verdict_of(judge_archive("-", *targets, stdin=packed(files))) == expected


def test_inspect_and_init_take_an_archive(base, tmp_path):
    layout = written(oci_files(Saved([base])), tmp_path)
    assert judge_archive(layout, verb="inspect").exits(0).library("cuda")["version"] == "12.4"
    execute([BINARY, "init", "--archive", layout]).exits(0).says("cuda:", "12.4")


def test_the_images_own_config_and_manifest_count(base, judge):
    moved = layer(hard_link(f"data/{CUDART}", LIBRARY), file(f"opt/stack/.wh.{CUDART}"))
    settings = {"Env": ["LD_LIBRARY_PATH=../data"], "Entrypoint": ["env"], "Cmd": ["./train"], "WorkingDir": "/app"}
    archive = packed(docker_files(Saved([base, moved], settings)))
    assert judge(archive).exits(0).library("cuda")["path"] == f"/data/{CUDART}"
    judge(archive, "--config=-", stdin=json.dumps({"Cmd": [TRAIN]}).encode()).exits(*MISSING)

    pinned = layer(file("etc/cudagate.yaml", b"cuda: 11.8\n"))
    judge(packed(oci_files(Saved([base, pinned]), compression="zstd"))).exits(82, "version-mismatch")


def layer_cases(cudart):
    """Layers above the base, and whether the job still finds its library."""
    library, whiteout, opaque = file(LIBRARY, cudart), file(f"opt/stack/.wh.{CUDART}"), file("opt/.wh..wh..opq")
    elsewhere = file(f"data/{CUDART}", cudart)
    return {
        "a whiteout": ([[whiteout]], False),
        "a whiteout of a directory": ([[file("opt/.wh.stack")]], False),
        "a whiteout of another name": ([[file("opt/stack/.wh.libcudart.so.1")]], True),
        "a whiteout in the file's own layer": ([[library, whiteout]], True),
        "a file after its whiteout": ([[whiteout], [library]], True),
        "a directory after its whiteout": ([[file("opt/.wh.stack")], [directory("opt/stack")]], False),
        "overlayfs's whiteout": ([[entry(LIBRARY, tarfile.CHRTYPE)]], False),
        "a hard link to overlayfs's whiteout": ([[entry("gone", tarfile.CHRTYPE), hard_link(LIBRARY, "gone")]], False),
        "an opaque directory": ([[opaque, directory("opt/stack")]], False),
        "an opaque marker that comes last": ([[directory("opt/stack"), opaque]], False),
        "an opaque marker spares its own layer": ([[library, opaque]], True),
        "directories merge": ([[directory("opt"), directory("opt/stack")]], True),
        "a file replaces a directory": ([[file("opt/stack")], [directory("opt/stack")]], False),
        "a directory replaces a link": ([[elsewhere, symlink("opt/stack", "/data")], [directory("opt/stack")]], False),
        "an absolute link": ([[elsewhere, symlink("opt/stack", "/data")]], True),
        "a link that climbs past the top": ([[elsewhere, symlink("opt/stack", "../../../../data")]], True),
        "a link to itself": ([[symlink("opt/stack", "stack")]], False),
        "a hard link": ([[whiteout], [elsewhere, hard_link(LIBRARY, f"data/{CUDART}")]], True),
        "a hard link outlives its first name": (
            [[elsewhere, hard_link(LIBRARY, f"./data/{CUDART}")], [file(f"data/{CUDART}", b"other")]],
            True,
        ),
        "a name that starts with a slash": ([[whiteout], [file(f"/{LIBRARY}", cudart)]], True),
    }


@pytest.mark.parametrize("case", layer_cases(b""))
def test_layers_add_up_as_the_specification_says(base, cudart, judge, case):
    upper, is_found = layer_cases(cudart)[case]
    archive = packed(docker_files(Saved([base, *(layer(*entries) for entries in upper)])))
    for result in (judge(archive), judge_archive("-", stdin=archive)):
        if is_found:
            assert result.exits(0).library("cuda")["version"] == "12.4"
        else:
            result.exits(*MISSING).says(CUDART)


@pytest.mark.parametrize("options", ["--format=gnu", "--format=pax", "--format=gnu --sparse", "--format=pax --sparse"])
def test_what_gnu_tar_writes(base, cudart, judge, tmp_path, options):
    """Long names, long link targets, names outside ASCII, hard links and holes."""
    long_name = "/".join(["größe " * 30] * 3)
    folder = tmp_path / "layer"
    (folder / long_name).mkdir(parents=True)
    (folder / long_name / "a").write_bytes(cudart)
    os.truncate(folder / long_name / "a", 3 * len(cudart))
    os.link(folder / long_name / "a", folder / long_name / CUDART)
    (folder / "opt").mkdir()
    (folder / "opt/stack").symlink_to(f"/{long_name}")

    archive = packed(docker_files(Saved([base, gnu_tar(folder, "--sort=name", *options.split())])))
    for result in (judge(archive), judge_archive("-", stdin=archive)):
        assert result.exits(0).library("cuda")["version"] == "12.4"


def test_no_name_reaches_outside(unpacked, base, judge, tmp_path):
    outside, victim = unpacked.path(STACK), tmp_path / "victim"
    victim.write_text("kept")
    climbing = "../" * 20
    upper = layer(
        symlink("opt/stack", str(outside)),
        symlink("relative", f"{climbing}{outside}"),
        symlink("out", str(tmp_path)),
        file(f"{climbing}{victim}", b"lost"),
        file("out/victim", b"lost"),
        file("out/.wh.victim"),
    )
    image = Saved([base, upper], {"Cmd": [TRAIN], "Env": ["LD_LIBRARY_PATH=/relative"]})
    judge(packed(oci_files(image, compression="gzip"))).exits(*MISSING)
    assert victim.read_text() == "kept"

    linked = layer(hard_link(LIBRARY, f"{climbing}{outside}/{CUDART}"))
    refuses(judge(packed(docker_files(Saved([base, linked])))), "hard link", "no file of the image")


def test_a_manifest_cannot_name_a_layer_outside(base, tmp_path):
    (tmp_path / "outside.tar").write_bytes(base)
    for name in ("../outside.tar", str(tmp_path / "outside.tar")):
        manifest = json.dumps([{"Config": "config.json", "Layers": [name]}]).encode()
        files = {"config.json": Saved([base]).config, "manifest.json": manifest}
        refuses(judge_archive(written(files, tmp_path / "saved")), "it lacks")


def test_a_layer_that_docker_stored_once_and_linked(base, judge):
    removal = layer(file(f"opt/stack/.wh.{CUDART}"))
    manifest = [{"Config": "config.json", "Layers": ["a/layer.tar", "b/layer.tar", "c/layer.tar"]}]
    archive = layer(
        file("a/layer.tar", base),
        file("b/layer.tar", removal),
        symlink("c/layer.tar", "../a/layer.tar"),
        file("config.json", Saved([]).config),
        file("manifest.json", json.dumps(manifest).encode()),
    )
    judge(archive).exits(0)
    judge_archive("-", stdin=archive).exits(0)


def test_layers_in_several_frames_and_empty_layers(base, judge):
    """eStargz and zstd:chunked compress each file apart, and the latter adds frames that hold no data."""
    skippable_frame = struct.pack("<II", 0x184D2A50, 4) + b"toc!"
    first, second = base[:100_000], base[100_000:]
    for compressed in (GZIP(first) + GZIP(second), ZSTD(first) + ZSTD(second) + skippable_frame):
        archive = packed(docker_files(Saved([compressed, layer(), GZIP(layer()), GZIP(b""), b""])))
        judge(archive).exits(0)
        judge_archive("-", stdin=archive).exits(0)


@pytest.mark.parametrize("files_of", [docker_files, oci_files])
def test_a_choice_of_image(base, judge, files_of):
    broken = Saved([base, layer(file("opt/.wh.stack"))], name="registry.example/team/broken:v2")
    archive = packed(files_of(Saved([base]), broken))
    refuses(judge(archive), "2 images", "--image", "trainer:latest", "broken:v2")
    refuses(judge(archive, "--image=other"), "no image named `other`", "trainer:latest")

    judge(archive, "--image=trainer").exits(0)
    for name in (broken.name, "team/broken:v2", "broken", "v2", digest(broken.config)[:12]):
        judge(archive, f"--image={name}").exits(*MISSING)


def test_a_choice_of_platform(base, judge):
    layout = Layout()
    platforms = [
        layout.image(Saved([layer(file("attestation"))], platform="unknown/unknown")),
        layout.image(Saved([base, layer(file("opt/.wh.stack"))], platform="linux/arm64")),
        layout.image(Saved([base])),
        layout.image(Saved([base], platform="windows/amd64")),
        {"digest": f"sha256:{digest(b'a platform that was not saved')}"},
    ]
    archive = packed(layout.finish(layout.index(*platforms)))

    judge(archive).exits(0)
    judge(archive, "--platform=linux/arm64").exits(*MISSING)
    judge(archive, "--platform=aarch64").exits(*MISSING)
    refuses(judge(archive, "--platform=linux/ppc64le"), "no image for linux/ppc64le", "linux/arm64")
    refuses(judge(archive, "--platform=windows/amd64"), "no Linux image")


@pytest.mark.parametrize("files_of", FORMATS.values(), ids=FORMATS)
def test_an_archive_that_is_cut_short(base, judge, files_of):
    archive = packed(files_of(Saved([base])))
    with_data = len(archive.rstrip(b"\0"))
    for length in (1024, with_data // 2, with_data // 1024 * 512, with_data - 1):
        refuses(judge(archive[:length]), "cut short")
        refuses(judge_archive("-", stdin=archive[:length]), "cut short")


def with_flipped_byte(data, offset):
    changed = bytearray(data)
    changed[offset] ^= 0x55
    return bytes(changed)


def zeroed_header(tar):
    start = tar.index(f"./{LIBRARY}".encode())
    return tar[:start] + bytes(512) + tar[start + 512 :]


def as_go_writes(*empty_files):
    """With the end marker, and no padding after it."""
    return layer(*empty_files)[: 512 * len(empty_files) + 1024]


WHITEOUTS = [file(f"opt/.wh.{number}") for number in range(9)]

DAMAGE = {
    "gzip, cut": (lambda tar: GZIP(tar)[:-4], "cut short"),
    "zstd, cut": (lambda tar: ZSTD(tar)[:-2], "cut short"),
    "plain, cut": (lambda tar: tar[: len(tar) // 2], "cut short"),
    "gzip's checksum": (lambda tar: with_flipped_byte(GZIP(tar), -6), "gzip data is corrupt"),
    "zstd's checksum": (lambda tar: with_flipped_byte(ZSTD(tar), -1), "zstd data cannot be decoded"),
    "a header": (lambda tar: with_flipped_byte(tar, tar.index(f"./{LIBRARY}".encode())), "corrupt"),
    "a header of zeros": (zeroed_header, "corrupt"),
    "zeros over whole entries": (lambda tar: bytes(4096) + tar, "zeros where an entry should be"),
    "zeros over the last entries": (lambda _: as_go_writes(*WHITEOUTS)[:512].ljust(5632, b"\0"), "at byte 512"),
    "a whiteout of nothing": (lambda _: layer(file("opt/.wh.")), "names no file"),
    "xz": (lambda tar: b"\xfd7zXZ\0" + bytes(100), "only gzip and zstd"),
    "no tar": (lambda tar: b"<html>502 Bad Gateway</html>" * 100, "not a tar file"),
}


@pytest.mark.parametrize(("damage", "words"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_layer(base, judge, damage, words):
    archive = packed(docker_files(Saved([layer(), damage(base)])))
    refuses(judge(archive), "layer 2", words)
    refuses(judge_archive("-", stdin=archive), "layer 2", words)


def test_the_padding_of_each_writer_is_no_damage(base, judge, tmp_path):
    (tmp_path / "files").mkdir()
    by_gnu_tar = [gnu_tar(tmp_path / "files", f"--blocking-factor={blocks}") for blocks in (1, 20, 128, 2048)]
    by_mmdebstrap = layer(directory("./dev"))[:512] + by_gnu_tar[1]
    layers = [base, as_go_writes(*WHITEOUTS), layer(*WHITEOUTS), *by_gnu_tar, by_mmdebstrap]
    archive = packed(docker_files(Saved(layers)))
    judge(archive).exits(0)
    judge_archive("-", stdin=archive).exits(0)


def test_many_compressed_layers_apply_in_their_order(base, cudart, judge):
    """The largest is decompressed first, and some side by side."""
    noise = random.Random(1).randbytes
    removals = [layer(file(f"opt/stack/.wh.{CUDART}"), file("noise", noise(size))) for size in range(498)]
    restored = layer(file(LIBRARY, cudart))
    for layers, outcome in (([*removals, restored], [0]), ([*removals[1:], restored, removals[0]], MISSING)):
        archive = packed(oci_files(Saved([base, *layers]), compression="gzip"))
        judge(archive, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))).exits(*outcome)


def test_a_damaged_layout(base, tmp_path):
    image = Saved([base])
    files = oci_files(image)
    layer_name, config_name = (f"blobs/sha256/{digest(blob)}" for blob in (base, image.config))

    refuses(judge_archive(written(files | {layer_name: base[:512]}, tmp_path)), "the manifest says")
    refuses(judge_archive(written(files | {config_name: b"{"}, tmp_path)), "not JSON")
    refuses(judge_archive(written(files | {"index.json": b'{"manifests": [{}]}'}, tmp_path)), "no valid digest")
    (written(files, tmp_path) / layer_name).unlink()
    refuses(judge_archive(tmp_path), f"it lacks {layer_name}")


def with_layers(layout, image, layers):
    manifest = {"schemaVersion": 2, "config": layout.blob("config.v1+json", image.config), "layers": layers}
    descriptor = layout.blob("manifest.v1+json", json.dumps(manifest).encode())
    return descriptor | {"annotations": {"org.opencontainers.image.ref.name": image.name}}


def test_an_encrypted_image_is_refused_and_the_one_beside_it_is_not(base, tmp_path):
    layout = Layout()
    layers = [layout.blob("layer.v1.tar+gzip+encrypted", random.Random(0).randbytes(4096))]
    secret = with_layers(layout, Saved([], name="secret:1"), layers)
    folder = written(layout.finish(secret, layout.image(Saved([base]))), tmp_path / "layout")

    refuses(judge_archive(folder, "--image=secret:1"), "layers are encrypted")
    judge_archive(folder, "--image=trainer").exits(0)


def test_a_negative_size_of_a_layer_is_unknown(base, tmp_path):
    layout = Layout()
    image = with_layers(layout, Saved([base]), [layout.blob("layer.v1.tar", base) | {"size": -1}])
    judge_archive(written(layout.finish(image), tmp_path / "layout")).exits(0)


def test_a_working_directory_keeps_its_blanks(base, tmp_path):
    image = Saved([base, layer(symlink("a /job", TRAIN))], {"WorkingDir": "/a ", "Cmd": ["./job"]})
    judge_archive(written(oci_files(image), tmp_path / "layout")).exits(0)


def test_what_is_no_saved_image(unpacked, base, judge, tmp_path):
    refuses(judge(base), "docker export", "--root")
    refuses(judge_archive(unpacked.root), "--root")
    refuses(judge(b""), "docker save")
    refuses(judge(b"FROM debian\n" * 100), "not a tar file")
    refuses(judge_archive(tmp_path / "absent.tar"), "No such file")


def test_limits(judge):
    huge, _ = file("huge")
    huge.size = 257 << 30
    refuses(judge(packed(docker_files(Saved([GZIP(huge.tobuf())])))), "layer 1", "limit of 256 GiB")
    refuses(judge(packed(docker_files(Saved([layer()] * 501)))), "limit of 500 layers")
    refuses(judge(packed(docker_files(Saved([layer(file("n" * 256))])))), "longer than Linux allows")

    circle = json.dumps({"manifests": [{"digest": "sha256:00"}]}).encode()
    refuses(judge(packed({"index.json": circle, "blobs/sha256/00": circle})), "nested more than 8")


def in_a_container(image, files, temporary_bytes):
    """With no privileges, and only so much room for temporary files."""
    image.write("/app/image.tar", packed(files))
    image.mounts = [*image.mounts, "--size", temporary_bytes, "--tmpfs", "/tmp", "--cap-drop", "ALL"]
    return image.judge("image", "--archive=/app/image.tar", job=None)


def test_only_compressed_layers_need_room(base, image):
    in_a_container(image, oci_files(Saved([base])), 4096).exits(0)
    result = in_a_container(image, oci_files(Saved([base]), compression="zstd"), 1 << 20)
    refuses(result, "No space left on device", "TMPDIR", "/tmp")


def test_data_and_gpu_code_take_no_room(base, cudart, image):
    noise = random.Random(1).randbytes(8 << 20)
    code_header = struct.pack("<HHIQ", 2, 0x0101, 64, len(noise)).ljust(64, b"\0")
    container = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(code_header) + len(noise)) + code_header + noise
    upper = layer(file("app/weights.pt", noise), file("app/data.csv", b"1,2\n" * (3 << 20)))
    sources = layer(file("app/kernels.cu", b"int a;\n" * (1 << 20)))
    saved = Saved([base, upper, sources, layer(file(LIBRARY, cudart + container))])
    in_a_container(image, oci_files(saved, compression="zstd"), 6 << 20).exits(0)


LARGE_LIBRARY = r"""
#define BLOB(section) __asm__(".pushsection " section "; .fill 3000000, 1, 0x9d; .popsection");
BLOB(".rodata") BLOB(".text") BLOB(".data") BLOB(".debug_info")
__asm__(".pushsection .rodata; .balign 4096; .fill 4090, 1, 0x9d; .ascii \"NCCL version 2.21.5\"; .byte 0");
__asm__(".fill 9000, 1, 0x9d; .asciz \"cudaErrorInsufficientDriver\"; .popsection");
__asm__(".pushsection .text; .balign 4096; .fill 4090, 1, 0x9d");
__asm__(".byte 0x48, 0x85, 0xff, 0x74, 0x0b, 0xc7, 0x07; .long 12060; .byte 0x31, 0xc0, 0xc3; .popsection");
__asm__(".pushsection .nv_fatbin, \"a\"; .long 0xBA55ED50, 0x100001; .quad 3000064");
__asm__(".short 2, 0x101; .long 64; .quad 3000000; .fill 12; .long 86; .fill 32; .fill 3000000, 1, 7; .popsection");
BLOB(".rodata") BLOB(".text")
"""


def test_of_a_large_library_only_what_is_read_takes_room(image):
    """Its marks of a version lie across the edges of blocks, among megabytes that no check reads."""
    for number in range(4):
        image.library(f"{STACK}/libkernels{number}.so", LARGE_LIBRARY)
    image.program(f"{STACK}/libkernels0.so", rpath=STACK)
    inside = image.judge("image").exits(0)
    assert (inside.library("cuda")["version"], inside.library("nccl")["version"]) == ("12.6", "2.21.5")
    assert inside.report["envelope"]["native"][0] == "8.6"

    files = oci_files(Saved([gnu_tar(image.root)]), compression="zstd")
    assert verdict_of(in_a_container(image, files, 24 << 20)) == verdict_of(inside)


def test_a_version_among_a_large_librarys_data(image):
    blob = '__asm__(".pushsection .data; .fill 1000000, 1, 0x9d; .popsection");'
    source = f"{blob} int cudnn_ops_train_version = 0x080902; {blob}"
    image.library(f"{STACK}/libcudnn_ops_train.so.8", source, flags=["-fno-toplevel-reorder"])
    image.program(f"{STACK}/libcudnn_ops_train.so.8", rpath=STACK)

    result = judge_archive("-", stdin=packed(oci_files(Saved([gnu_tar(image.root)]))))
    assert result.library("cudnn_ops_train")["version"] == "8.9.2"


def test_progress_is_shown_on_a_terminal_only(base):
    archive = packed(oci_files(Saved([base])))
    terminal, its_other_end = pty.openpty()
    command = [BINARY, "image", "--archive=-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}

    with subprocess.Popen(command, stderr=its_other_end, **pipes) as watched:
        with subprocess.Popen(command, stderr=subprocess.PIPE, **pipes) as logged:
            for process in (watched, logged):
                process.stdin.write(archive[: 1 << 20])
            time.sleep(1.1)
            assert logged.communicate(archive[1 << 20 :]) == (None, b"")
        watched.communicate(archive[1 << 20 :])

    os.close(its_other_end)
    shown = all_that_was_written_to(terminal)
    assert watched.returncode == 0 and b"reading the image: " in shown and shown.endswith(b"\r\x1b[K")


def test_nothing_is_left_behind(base, judge, tmp_path):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    archive = packed(oci_files(Saved([base]), compression="zstd"))

    judge(archive, env=environment).exits(0)
    refuses(judge_archive("-", stdin=archive[: len(archive) // 2], env=environment), "cut short")
    assert list(temporary.iterdir()) == []

    temporary.rmdir()
    refuses(judge(archive, env=environment), "cannot write a temporary file", str(temporary))

"""Layers and image archives, written as the OCI image specification and `docker save` lay them out."""

import gzip
import hashlib
import io
import json
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass, field

from .image import BINARY, TRAIN, execute

OCI = "application/vnd.oci.image"


def entry(name, kind, data=b"", target="", mode=0o755):
    header = tarfile.TarInfo(name)
    header.type, header.size, header.linkname, header.mode = kind, len(data), target, mode
    return header, data


def file(name, data=b"", mode=0o755):
    return entry(name, tarfile.REGTYPE, data, mode=mode)


def directory(name):
    return entry(name, tarfile.DIRTYPE)


def symlink(name, target):
    return entry(name, tarfile.SYMTYPE, target=target)


def hard_link(name, target):
    return entry(name, tarfile.LNKTYPE, target=target)


def layer(*entries):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as tar:
        for header, data in entries:
            tar.addfile(header, io.BytesIO(data))
    return content.getvalue()


def output_of(*command, stdin=b""):
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


def gnu_tar(folder, *options):
    """Of a copy, because other tests add hard links to an image's files, and tar takes that for a change."""
    with tempfile.TemporaryDirectory() as copy:
        output_of("cp", "-a", f"{folder}/.", copy)
        return output_of("tar", "-C", copy, *options, "-c", ".")


COMPRESSORS = {
    "plain": lambda data: data,
    "gzip": lambda data: gzip.compress(data, compresslevel=1, mtime=0),
    "zstd": lambda data: output_of("zstd", "-1", stdin=data),
}


def digest(data):
    return hashlib.sha256(data).hexdigest()


@dataclass
class Saved:
    """One image. Its layers are plain tars, the lowest first."""

    layers: list
    settings: dict = field(default_factory=lambda: {"Cmd": [TRAIN]})
    name: str = "docker.io/library/trainer:latest"
    platform: str = "linux/amd64"

    @property
    def config(self):
        system, architecture = self.platform.split("/")
        rootfs = {"type": "layers", "diff_ids": [f"sha256:{digest(each)}" for each in self.layers]}
        config = {"os": system, "architecture": architecture, "config": self.settings, "rootfs": rootfs}
        return json.dumps(config).encode()


def docker_files(*images):
    """As `docker save` wrote them up to version 24, with the manifest last."""
    files, manifest = {}, []
    for image in images:
        layer_names = [f"{digest(each)}/layer.tar" for each in image.layers]
        config_name = f"{digest(image.config)}.json"
        files |= dict(zip(layer_names, image.layers, strict=True)) | {config_name: image.config}
        manifest.append({"Config": config_name, "RepoTags": [image.name], "Layers": layer_names})
    return files | {"manifest.json": json.dumps(manifest).encode()}


class Layout:
    """An OCI image layout under construction. Each method that adds a blob returns its descriptor."""

    def __init__(self):
        self.files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def blob(self, kind, data):
        self.files[f"blobs/sha256/{digest(data)}"] = data
        return {"mediaType": f"{OCI}.{kind}", "digest": f"sha256:{digest(data)}", "size": len(data)}

    def image(self, image, compression="plain"):
        kind = "layer.v1.tar" if compression == "plain" else f"layer.v1.tar+{compression}"
        layers = [self.blob(kind, COMPRESSORS[compression](each)) for each in image.layers]
        manifest = {"schemaVersion": 2, "config": self.blob("config.v1+json", image.config), "layers": layers}
        descriptor = self.blob("manifest.v1+json", json.dumps(manifest).encode())
        return descriptor | {"annotations": {"org.opencontainers.image.ref.name": image.name}}

    def index(self, *descriptors):
        return self.blob("index.v1+json", json.dumps({"schemaVersion": 2, "manifests": descriptors}).encode())

    def finish(self, *descriptors):
        return self.files | {"index.json": json.dumps({"schemaVersion": 2, "manifests": descriptors}).encode()}


def oci_files(*images, compression="plain"):
    layout = Layout()
    return layout.finish(*(layout.image(image, compression) for image in images))


def packed(files):
    return layer(*(file(name, data) for name, data in files.items()))


def written(files, folder):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def judge_archive(path, *options, verb="image", **process_options):
    return execute([BINARY, verb, "--format=json", "--archive", path, *options], **process_options)


def verdict_of(result):
    """What a report says of the image, without the timings and the facts of this run."""
    report = result.report
    return {"exit": result.code} | {key: report.get(key) for key in ("findings", "workloads", "targets")}

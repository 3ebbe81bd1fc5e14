"""The Kubernetes files against a real API server, and the other recipes against their own checkers."""

import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support.image import ROOT, execute
from support.packages import file_of, package

EXAMPLES = ROOT / "images"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def start_servers(folder, port):
    client, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    (folder / "tokens").write_text("test,admin,admin,system:masters\n")
    execute(["openssl", "genrsa", "-out", folder / "key"]).exits(0)
    etcd = [package("etcd") / "bin/etcd", f"--data-dir={folder}/etcd", f"--initial-cluster=default={peer}"]
    etcd += [f"--listen-client-urls={client}", f"--advertise-client-urls={client}"]
    etcd += [f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"]
    api = [package("kube-apiserver") / "bin/kube-apiserver", f"--etcd-servers={client}", f"--cert-dir={folder}"]
    api += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
    api += [f"--secure-port={port}", f"--token-auth-file={folder}/tokens", "--disable-admission-plugins=ServiceAccount"]
    api += [f"--service-account-key-file={folder}/key", f"--service-account-signing-key-file={folder}/key"]
    api += ["--service-account-issuer=test"]
    return [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in (etcd, api)]


@pytest.fixture(scope="module")
def dry_run():
    with tempfile.TemporaryDirectory() as folder:
        port = free_port()
        servers = start_servers(Path(folder), port)
        kubectl = [package("kubectl") / "bin/kubectl", f"--server=https://127.0.0.1:{port}", "--token=test"]
        kubectl += ["--insecure-skip-tls-verify", f"--cache-dir={folder}", "--kubeconfig=/dev/null"]
        try:
            deadline = time.monotonic() + 90
            while execute([*kubectl, "get", "--raw=/readyz"]).code or execute([*kubectl, "get", "ns", "default"]).code:
                assert time.monotonic() < deadline
                time.sleep(0.5)
            yield lambda text: execute([*kubectl, "apply", "--dry-run=server", "-f", "-"], stdin=text.encode())
        finally:
            for server in servers:
                server.kill()
                server.wait()


@pytest.mark.parametrize("file", sorted((EXAMPLES / "kubernetes").iterdir()), ids=lambda file: file.name)
def test_kubernetes_accepts_it(dry_run, file):
    dry_run(file.read_text()).exits(0).says("(server dry run)")
    dry_run(file.read_text().replace("restartPolicy", "restartPolice")).exits(1).says("restartPolice")


def test_the_workflow():
    execute([package("actionlint") / "bin/actionlint", EXAMPLES / "github-actions/image.yaml"]).exits(0)


def test_the_compose_file():
    compose = min(file for file in file_of("compose", "bin").parent.rglob("docker-compose") if file.is_file())
    execute([compose, "-f", EXAMPLES / "compose/compose.yaml", "config"]).exits(0).says("CUDAGATE_SET")

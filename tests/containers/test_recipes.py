"""The Kubernetes files against a real API server, and the other recipes against their own checkers."""

import json
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
import yaml

from support.image import ROOT, execute
from support.packages import cached, file_of, package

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
    api += ["--service-account-issuer=test", "--authorization-mode=RBAC"]
    return [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in (etcd, api)]


@pytest.fixture(scope="module")
def kubectl():
    with tempfile.TemporaryDirectory() as folder:
        port = free_port()
        servers = start_servers(Path(folder), port)
        command = [package("kubectl") / "bin/kubectl", f"--server=https://127.0.0.1:{port}", "--token=test"]
        command += ["--insecure-skip-tls-verify", f"--cache-dir={folder}", "--kubeconfig=/dev/null"]

        def run(*arguments, stdin=""):
            return execute([*command, *arguments], stdin=stdin.encode())

        run.command = command
        try:
            deadline = time.monotonic() + 90
            while run("get", "--raw=/readyz").code or run("get", "ns", "default").code:
                assert time.monotonic() < deadline
                time.sleep(0.5)
            yield run
        finally:
            for server in servers:
                server.kill()
                server.wait()


@pytest.fixture
def dry_run(kubectl):
    return lambda text: kubectl("apply", "--dry-run=server", "-f", "-", stdin=text)


@pytest.mark.parametrize("file", sorted((EXAMPLES / "kubernetes").iterdir()), ids=lambda file: file.name)
def test_kubernetes_accepts_it(dry_run, file):
    dry_run(file.read_text()).exits(0).says("(server dry run)")
    dry_run(file.read_text().replace("restartPolicy", "restartPolice")).exits(1).says("restartPolice")


def test_the_kustomize_component(kubectl, dry_run):
    built = kubectl("kustomize", EXAMPLES / "kustomize/example").exits(0).stdout
    dry_run(built).exits(0).says("job.batch/train created", "job.batch/evaluate created")
    pods = {job["metadata"]["name"]: job["spec"]["template"]["spec"] for job in yaml.safe_load_all(built)}

    [trainer] = pods["train"]["containers"]
    assert [each["name"] for each in pods["train"]["initContainers"]] == ["install-cudagate", "fetch-data", "cudagate"]
    gate = pods["train"]["initContainers"][-1]
    assert gate["command"] + gate["args"] == ["/cudagate/cudagate", "check", "--", *trainer["command"], "train.py"]
    assert (gate["image"], gate["resources"]) == (trainer["image"], trainer["resources"])
    assert trainer["env"][0] in gate["env"] and trainer["volumeMounts"][0] in gate["volumeMounts"]

    gate = pods["evaluate"]["initContainers"][-1]
    assert (gate["image"], gate["command"] + gate["args"]) == ("evaluator", ["/cudagate/cudagate", "check"])


def termination_message(node, *options):
    node.write("/tmp/log", "")
    node.mounts += ["--bind", node.path("/tmp/log"), "/dev/termination-log"]
    node.judge("check", *options)
    return node.path("/tmp/log").read_text()


def add_failed_pod(kubectl, name, message):
    """On a node of the same name."""
    containers = {"initContainers": [{"name": "gate", "image": "x"}], "containers": [{"name": "job", "image": "x"}]}
    for kind, spec in (("Node", {}), ("Pod", {"nodeName": name, "restartPolicy": "Never", **containers})):
        document = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "spec": spec}
        kubectl("create", "-f", "-", stdin=json.dumps(document)).exits(0)

    ending = {"name": "gate", "state": {"terminated": {"exitCode": 103, "message": message}}}
    status = {"status": {"phase": "Failed", "initContainerStatuses": [ending]}}
    kubectl("patch", "pod", name, "--subresource=status", "--type=merge", "-p", json.dumps(status)).exits(0)


def test_the_quarantine_cordons_only_a_node_that_the_gate_blames(kubectl, node, tmp_path):
    add_failed_pod(kubectl, "bad-image", termination_message(node, "--set=cuda=11"))
    add_failed_pod(kubectl, "jobs-own-code", "")
    node.fault("remap_failed=1")
    add_failed_pod(kubectl, "not-enforced", termination_message(node, "--mode=warn"))
    add_failed_pod(kubectl, "sick", termination_message(node))

    file = EXAMPLES / "kubernetes/quarantine.yaml"
    kubectl("apply", "-f", file).exits(0)
    [container] = list(yaml.safe_load_all(file.read_text()))[-1]["spec"]["template"]["spec"]["containers"]
    as_its_account = [*map(str, kubectl.command), "--as=system:serviceaccount:default:cudagate-quarantine"]
    one_round = container["args"][0].replace("while sleep 2; do", "for _ in 1; do")

    def cordoned_after_a_round():
        execute(["sh", "-c", f'kubectl() {{ {shlex.join(as_its_account)} "$@"; }}\n{one_round}'])
        return kubectl("get", "nodes", "--field-selector=spec.unschedulable=true", "-o", "name").stdout

    assert cordoned_after_a_round() == "node/sick\n"
    kubectl("uncordon", "sick").exits(0)
    assert cordoned_after_a_round() == ""


def unpack_prometheus(folder):
    """Debian's build, unpacked and not installed, which would start a server."""
    folder.mkdir()
    assert execute(["apt-get", "download", "prometheus"], cwd=folder).code == 0
    execute(["dpkg-deb", "-x", *folder.glob("*.deb"), folder]).exits(0)


def test_promtool_accepts_the_metrics(make_node):
    node = make_node(2)
    node.manifest(json.dumps({"labels": {"costCentre": 'a"b\\c\nd', "9/id": "x"}, "smoke": {"speed": True}}))
    node.fault("remap_pending@1=1")
    node.judge("check", "--metrics=/tmp/gate.prom")
    metrics = node.path("/tmp/gate.prom").read_bytes()

    promtool = [cached("prometheus-deb", "1", unpack_prometheus) / "usr/bin/promtool", "check", "metrics"]
    assert b"cudagate_findings" in metrics and b'gpu="1"' in metrics
    execute(promtool, stdin=metrics).exits(0)
    assert execute(promtool, stdin=metrics.replace(b"\\n", b"\n")).code != 0


def test_the_gitlab_job():
    check = [
        sys.executable,
        "-m",
        "check_jsonschema",
        "--builtin-schema=vendor.gitlab-ci",
        "--force-filetype=yaml",
        "-",
    ]
    text = (EXAMPLES / "gitlab/gitlab-ci.yml").read_bytes()

    execute(check, stdin=text).exits(0)
    execute(check, stdin=text.replace(b"junit:", b"junits:")).exits(1)


def test_the_workflow():
    execute([package("actionlint") / "bin/actionlint", EXAMPLES / "github-actions/image.yaml"]).exits(0)


def test_the_compose_file():
    compose = min(file for file in file_of("compose", "bin").parent.rglob("docker-compose") if file.is_file())
    execute([compose, "-f", EXAMPLES / "compose/compose.yaml", "config"]).exits(0).says("CUDAGATE_SET")

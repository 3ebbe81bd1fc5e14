"""`--targets`: the fleet's own list of nodes. The image needs CUDA 12, so driver 470 cannot run it."""

import json
import os

import pytest

from support.image import BINARY, GATE, SIM, TRAIN, execute
from support.markdown import rendered

OLD, NEW = "470.182.03", "550.54.15"


def kubernetes_node(name, labels):
    return {"kind": "Node", "metadata": {"name": name, "labels": labels}}


def discovered(name, product, driver):
    return kubernetes_node(name, {"nvidia.com/gpu.product": product, "nvidia.com/cuda.driver-version.full": driver})


def node_list(*nodes):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": nodes}, indent=4)


def judge(node, content, *options):
    node.write("/tmp/nodes", content)
    return node.judge("image", "--targets", "/tmp/nodes", *options)


def groups(result):
    return sorted((target["exit_code"], target["nodes"]) for target in result.report["targets"])


def test_equal_nodes_become_one_target(node):
    nodes = [discovered(f"new-{number}", "NVIDIA-H100-80GB-HBM3", NEW) for number in range(380)]
    nodes += [discovered(f"old-{number}", "NVIDIA-A100-SXM4-80GB", OLD) for number in range(120)]
    nodes += [kubernetes_node("cpu-0", {})]

    result = judge(node, node_list(*nodes)).exits(91, "driver-too-old")
    assert [(code, len(names)) for code, names in groups(result)] == [(0, 380), (91, 120)]
    node.gate("image", "--targets=/tmp/nodes", "--", TRAIN).says("fails on 120 of 500 nodes: old-0, old-1")


@pytest.mark.parametrize(
    ("product", "capability"),
    [
        ("NVIDIA-A100-SXM4-80GB-MIG-1g.10gb", "8.0"),
        ("NVIDIA-H100-80GB-HBM3-MIG-3g.40gb-SHARED", "9.0"),
        ("Tesla-T4-SHARED", "7.5"),
        ("NVIDIA-L40S", "8.9"),
        ("GRID-A100D-4C", "8.0"),
        ("NVIDIA-A10-24Q", "8.6"),
        ("GRID-T4-16Q", "7.5"),
    ],
)
def test_product_names_resolve(node, product, capability):
    node.write("/tmp/nodes", node_list(discovered("a", product, NEW)))
    assert f" {capability} " in node.gate("image", "--targets=/tmp/nodes", "--", TRAIN).exits(0).stdout


def test_the_labels_of_gke_and_of_older_feature_discovery(node):
    parts = {"major": "470", "minor": "182", "rev": "03"}
    older = {f"nvidia.com/cuda.driver.{part}": value for part, value in parts.items()}
    nodes = [
        kubernetes_node("older", older | {"nvidia.com/gpu.product": "Tesla-T4"}),
        kubernetes_node("gke", {"cloud.google.com/gke-accelerator": "nvidia-l4"}),
    ]
    nodes[1]["metadata"]["annotations"] = {"cloud.google.com/cuda.driver-version.full": NEW}

    assert groups(judge(node, node_list(*nodes))) == [(0, ["gke"]), (91, ["older"])]


def test_an_unknown_gpu_is_a_warning_and_its_driver_is_still_judged(node):
    judge(node, node_list(discovered("a", "NVIDIA-Z9000", NEW))).exits(0, "not-checked").says("Z9000")
    assert judge(node, node_list(discovered("a", "NVIDIA-Z9000", OLD))).code == 91


CSV = f"hostname, name, driver_version\na, Tesla T4, {OLD}\nb, NVIDIA L4, {NEW}\nb, NVIDIA L4, {NEW}\n"
CSV_AS_SAVED = {
    "crlf and a byte order mark": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "no-break spaces": CSV.replace(" ", "\xa0"),
    "semicolons": CSV.replace(", ", ";"),
    "tabs": CSV.replace(", ", "\t"),
    "quotes": "".join('"' + line.replace(", ", '","') + '"\n' for line in CSV.splitlines()),
    "a title and empty rows": f"Our GPUs\n\n{CSV},,\n",
    "old line ends": CSV.replace("\n", "\r"),
    "a spreadsheet's titles": CSV.replace("hostname, name, driver_version", "Host,GPU Model,NVIDIA Driver"),
    "a total": f"{CSV}Total,,\n",
    "a note with a semicolon": CSV.replace("version", "version, note").replace(OLD, f"{OLD}, old; replace"),
    "no header": CSV.split("\n", 1)[1],
    "pdsh": f"a: name, driver_version\nb: name, driver_version\na: Tesla T4, {OLD}\nb: NVIDIA L4, {NEW}\n",
}


def test_a_csv_as_people_save_it(node):
    for name, content in {"clean": CSV, **CSV_AS_SAVED}.items():
        assert groups(judge(node, content)) == [(0, ["b"]), (91, ["a"])], name


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "--targets /tmp/nodes"),
        ("name, driver_version\nNVIDIA-SMI has failed\n", "line 2"),
        ("name, driver_version\nTesla T4, 12.4\n", "not a driver version"),
        (f"name, Treiber\nTesla T4, {OLD}\n", "line 1: no column is known to hold the driver"),
        (f"Karte, driver\nTesla T4, {NEW}\n", "no column is known to hold the GPU"),
        (f"Name, GPU, Driver\na, Tesla T4, {NEW}\n", "two columns"),
        (f"{OLD}, Tesla T4\n", "with its header"),
        (f"0, Tesla T4, {NEW}\n", "with its header"),
        (f"Tesla T4, {NEW}, 15360 MiB, 40\n", "with its header"),
        (f"a: Killed\nb: name, driver_version\nb: Tesla T4, {NEW}\n", "`a: Killed`"),
        (f"Failed to initialize NVML: Unknown Error\nname, driver_version\nTesla T4, {NEW}\n", "line 1"),
        ("apiVersion: v1\nitems: []\n", "kubectl get nodes -o json"),
        (node_list(discovered("a", "Tesla-T4", NEW))[:-8], "not valid JSON"),
        (node_list(discovered("a", "Tesla-T4", NEW)) + "\nerror: timed out", "follows the end"),
        ('{"items": [', "not valid JSON"),
        ('{"items": [{"kind": "Pod"}]}', "it holds a Pod"),
        (node_list(kubernetes_node("cpu-0", {})), "feature discovery"),
        ("x" * 20_000, "longer than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_list(node, content, words):
    judge(node, content).exits(80, "usage-invalid").says(words)


def test_json_as_a_list_an_array_or_single_nodes(node):
    old, new = discovered("a", "Tesla-T4", OLD), discovered("b", "NVIDIA-L4", NEW)
    for content in (
        node_list(old) + node_list(new),
        json.dumps([old, new]),
        f"{json.dumps(old)}\n{json.dumps(new)}\n",
        node_list(old, new).encode("utf-16"),
    ):
        assert groups(judge(node, content)) == [(0, ["b"]), (91, ["a"])]


@pytest.mark.static
@pytest.mark.parametrize("form", ["csv", "json"])
def test_memory_follows_the_number_of_nodes_and_not_the_size_of_the_list(node, form):
    if form == "csv":
        rows = "".join(f"n{number}, Tesla T4, {OLD}\n" for number in range(100))
        node.write("/tmp/nodes", "host, name, driver_version\n" + rows * 1000)
    else:
        status = {"status": {"images": [{"names": ["x"]}] * 5000}}
        node.write("/tmp/nodes", json.dumps({"items": [discovered(f"n{n}", "T4", OLD) | status for n in range(100)]}))

    script = f"ulimit -v 65536; exec {GATE} image --targets /tmp/nodes -- {TRAIN}"
    node.run("sh", "-c", script).exits(91, "driver-too-old").says("100 of 100 nodes")


def test_the_list_and_the_config_may_be_pipes(node):
    reader, writer = os.pipe()
    os.write(writer, json.dumps({"config": {"Cmd": [TRAIN]}}).encode())
    os.close(writer)

    command = [BINARY, "image", "--format=json", "--root", node.root, f"--config=/dev/fd/{reader}", "--targets=-"]
    result = execute(command, stdin=CSV.encode(), pass_fds=[reader])
    os.close(reader)
    assert groups(result) == [(0, ["b"]), (91, ["a"])]


def test_a_target_that_could_not_be_judged_is_no_pass(image):
    image.program()
    assert image.judge("image").code == 0
    assert image.judge("image", "--target", f"driver={NEW}").code == 110


def test_a_root_that_is_no_image(tmp_path):
    execute([BINARY, "image", "--root", tmp_path]).exits(80, "usage-invalid").says("--archive")


def test_device_code_is_skipped_and_not_passed_where_no_library_holds_any(image):
    image.install(SIM / "stack", "/opt/cuda", only="libcudart")
    image.program("/opt/cuda/libcudart.so.12", rpath="/opt/cuda")

    result = image.judge("image", "--target", f"driver={NEW},gpu=A100").exits(0)
    assert result.status("device-code") == "skipped"


def test_what_a_target_cannot_answer_is_listed_as_skipped(node):
    node.manifest("gpus: {count: 8}\nhost: {shm: 1Gi}\n")
    result = node.on(NEW, "A100").exits(0)

    assert result.status("host") == "skipped" and "host.shm" in result.check("host")["reason"]
    assert "gpus.count" in result.check("gpus")["reason"]


def test_markdown_has_the_table_and_keeps_names_as_text(node):
    hostile = "<img src=x> | *a* [b](c) `d`"
    node.write("/tmp/nodes", node_list(discovered(hostile, "Tesla-T4", OLD), discovered("b", f"A100 {hostile}", NEW)))

    result = node.run(GATE, "image", "--format=markdown", "--targets=/tmp/nodes", "--", TRAIN)
    text, tags = rendered(result.stdout)
    assert result.code == 91 and f"fails on 1 of 2 nodes: {hostile}" in text and "driver-too-old" in text
    assert "table" in tags and not tags & {"img", "em", "a", "code"}

"""`cudagate summarize`, on reports that the gate really wrote."""

import gzip
import json
import subprocess

import pytest

from support.image import BINARY, TRAIN, execute
from support.markdown import rendered

FLEET = {"gpu-a": "", "gpu-b": "remap_failed=1", "gpu-c": "remap_failed=1", "gpu-d": "remap_pending=1"}


def summarize(text, *arguments):
    return execute([BINARY, "summarize", *arguments], stdin=text if isinstance(text, bytes) else text.encode())


def counts(text, *files):
    result = summarize(text, "--format=json", *files)
    assert result.code == 0, result.stderr
    return result.report


@pytest.fixture
def reports(node):
    """Each node's report in `warn` mode, on many lines."""
    written = {}
    for name, faults in FLEET.items():
        node.env |= {"NODE_NAME": name, "CUDAGATE_SET": "labels.team=speech"}
        node.fault(faults)
        written[name] = node.judge("check", "--mode=warn").stdout
    return written


def one_line(report, **changes):
    return json.dumps(json.loads(report) | changes, separators=(",", ":")) + "\n"


def test_it_says_what_enforcing_would_stop_and_where(reports):
    assert summarize("".join(reports.values())).stdout.splitlines()[:4] == [
        "4 runs: 1 passed, 1 passed with warnings, 2 failed.",
        "The gate stopped 0. Enforcing every error would stop 2 more.",
        "",
        "error[row-remap-failed], exit code 103: 2 reports, on 2 nodes",
    ]
    error, warning = counts("".join(reports.values()))["findings"]
    assert error["nodes"] == [{"name": "gpu-b", "reports": 1}, {"name": "gpu-c", "reports": 1}]
    assert error["labels"] == {"team": [{"name": "speech", "reports": 2}]}
    assert (warning["id"], warning["severity"]) == ("remap-pending", "warning")


def prefixed(reports, prefix):
    """The lines of each node's report, with the job's own output around them."""
    return [
        [f"{prefix(name, number)}{line}\n" for number, line in enumerate(["config {", *text.splitlines(), "epoch 1"])]
        for name, text in reports.items()
    ]


def in_turn(logs):
    return "".join(line for log in logs for line in log)


def interleaved(logs):
    return "".join(log[number] for number in range(max(map(len, logs))) for log in logs if number < len(log))


def kubectl_prefix(name, number):
    return f"[pod/{name}/gate] 2026-01-02T03:04:05.{number:09}Z "


def pieces(line, size):
    return [line[start : start + size] for start in range(0, len(line), size)]


def docker_records(text, stream="stdout", size=16384):
    """As the json-file driver writes them: only the last piece of a line ends with a newline."""
    messages = [piece for line in text.splitlines(keepends=True) for piece in pieces(line, size)]
    return [json.dumps({"log": each, "stream": stream, "time": "2026-01-02T03:04:05Z"}) + "\n" for each in messages]


def journal_records(text, container, size=16384):
    records = []
    for line in text.splitlines():
        *first, last = pieces(line, size)
        records += [{"MESSAGE": each, "CONTAINER_PARTIAL_MESSAGE": "true"} for each in first] + [{"MESSAGE": last}]
    return [json.dumps(record | {"CONTAINER_ID": container, "_PID": "7"}) + "\n" for record in records]


SHAPES = {
    "docker's json-file": lambda reports: in_turn(map(docker_records, reports.values())),
    "docker's json-file, in pieces": lambda reports: interleaved(
        [docker_records("".join(map(one_line, reports.values())), "stderr", 500), docker_records("loss {\n" * 50)]
    ),
    "journald": lambda reports: interleaved([journal_records(text, name) for name, text in reports.items()]),
    "journald, in pieces": lambda reports: interleaved(
        [journal_records(one_line(text), name, 500) for name, text in reports.items()]
    ),
    "one line each": lambda reports: "".join(f"[pod/x] {one_line(text)}loss 0.3\n" for text in reports.values()),
    "kubectl logs": lambda reports: in_turn(prefixed(reports, kubectl_prefix)),
    "kubectl logs --follow": lambda reports: interleaved(prefixed(reports, kubectl_prefix)),
    "timestamps": lambda reports: in_turn(prefixed(reports, lambda _, number: f"03:04:{number % 60:02} ")),
    "compose": lambda reports: interleaved(prefixed(reports, lambda name, _: f"\x1b[36m{name}-1  | \x1b[0m")),
    "an array": lambda reports: json.dumps([json.loads(text) for text in reports.values()]),
    "an indented array": lambda reports: json.dumps([json.loads(text) for text in reports.values()], indent="\t"),
    "sorted keys": lambda reports: "".join(
        json.dumps(json.loads(text), indent=1, sort_keys=True) + "\n" for text in reports.values()
    ),
    "within a collector's record": lambda reports: "".join(
        f'{{"pod": {{}}, "log": {one_line(text)[:-1]}}}\n' for text in reports.values()
    ),
    "crlf": lambda reports: "".join(reports.values()).replace("\n", "\r\n"),
    "byte order mark": lambda reports: "".join(reports.values()).encode("utf-8-sig"),
    "utf-16": lambda reports: "".join(reports.values()).encode("utf-16"),
    "other json": lambda reports: '{"schema": 1}\n{\n  "schema": 1\n}\n' + "".join(reports.values()),
}


def test_every_shape_of_log_gives_the_same_counts(reports):
    expected = counts("".join(reports.values()))
    assert (expected["reports"], expected["unreadable"]) == (4, 0)

    for name, shape in SHAPES.items():
        assert counts(shape(reports)) == expected, name


def test_files_and_stdin_add_up(reports, tmp_path):
    (tmp_path / "b.json").write_text(reports["gpu-b"])
    assert counts(reports["gpu-c"], tmp_path / "b.json", "-")["failed"] == 2


def test_a_report_that_cannot_be_read_is_never_dropped_in_silence(reports):
    cut = "".join(reports["gpu-b"].splitlines(keepends=True)[:20])
    damaged = one_line(reports["gpu-b"])[:200] + "\n" + one_line(reports["gpu-b"], schema=2) + cut

    summarize(damaged + reports["gpu-a"]).says("1 run: 1 passed", "3 reports that could not be read, the first at -:1")
    summarize(cut).exits(80).says("cut short")

    in_unknown_record = json.dumps({"textPayload": one_line(reports["gpu-b"])}) + "\n"
    too_long_for_journalctl = '{"MESSAGE":null,"_PID":"7"}\n'
    lacks_its_end = "".join(docker_records(one_line(reports["gpu-b"]), size=500)[:2])
    in_unknown_record_in_pieces = "".join(docker_records(in_unknown_record, size=500))
    for log in (in_unknown_record, in_unknown_record_in_pieces, too_long_for_journalctl, lacks_its_end):
        assert counts(reports["gpu-a"] + log)["unreadable"] == 1


def test_bad_input(reports, tmp_path):
    summarize("epoch 1\n").exits(80).says("no JSON report", "--format json")
    summarize("", tmp_path / "absent").exits(80).says("absent: No such file")
    summarize("", tmp_path).exits(80).says("Is a directory")
    summarize(gzip.compress(reports["gpu-a"].encode())).exits(80).says("it is compressed")
    summarize(reports["gpu-a"], "--format=junit").exits(80).says("text, json or markdown")


def test_stopped_jobs_are_told_from_those_that_went_on(node):
    node.fault("remap_failed=1")
    stopped = node.gate("--format=json", "--", TRAIN).stderr
    not_enforced = node.gate("--format=json", "--set=enforce=8x", "--", TRAIN).stderr
    of_release_1_0 = {key: value for key, value in json.loads(stopped).items() if key not in ("stopped", "labels")}

    summary = counts(stopped + not_enforced + json.dumps(of_release_1_0))
    assert (summary["failed"], summary["stopped"]) == (3, 2)


def test_names_stay_text(reports):
    hostile = "<b>*x*</b> [a](b) | \x1b[2J\u202e"
    log = one_line(reports["gpu-b"], labels={"node": hostile, hostile: "`x`"})

    assert "\x1b" not in summarize(log).stdout and "\u202e" not in summarize(log).stdout
    assert counts(log)["findings"][0]["nodes"][0]["name"] == hostile
    text, tags = rendered(summarize(log, "--format=markdown").stdout)
    assert "<b>*x*</b> [a](b) |" in text and "`x`" in text and tags <= {"p", "h3", "ul", "li"}


@pytest.mark.static
def test_a_hundred_thousand_reports_in_bounded_memory(reports):
    """Each is from a node and a job of its own, which is the worst case."""
    full = json.loads(reports["gpu-b"])
    report = {key: full[key] for key in ("schema", "cudagate", "verdict", "findings")}
    template = json.dumps(report | {"labels": {"node": "pod-NUMBER", "job": "NUMBER"}})
    log = "".join(template.replace("NUMBER", str(number)) + "\n" for number in range(100_000))

    command = ["prlimit", f"--as={48 << 20}", BINARY, "summarize", "--format=json"]
    summary = json.loads(subprocess.run(command, input=log.encode(), capture_output=True, check=True).stdout)
    nodes = summary["findings"][0]["nodes"]
    assert summary["failed"] == sum(node["reports"] for node in nodes) == 100_000
    assert nodes[-1] == {"name": None, "reports": 90_000}
    summarize(log).says("100000 reports, on at least 10001 nodes")


@pytest.mark.static
@pytest.mark.parametrize("distinct_ids", [1, 100])
def test_many_findings_of_a_target_with_many_nodes_in_bounded_memory(distinct_ids):
    findings = [{"id": f"id-{n % distinct_ids}", "severity": "error", "target": "T"} for n in range(100)]
    target = {"name": "T", "verdict": "fail", "nodes": [f"node-{n}" for n in range(9000)]}
    report = {"schema": 1, "cudagate": "2.0.0", "verdict": "fail", "findings": findings, "targets": [target]}

    command = ["prlimit", f"--as={80 << 20}", BINARY, "summarize"]
    result = execute(command, stdin=json.dumps(report).encode()).says("1 report, on 9000 nodes")
    assert result.code == 0


@pytest.mark.parametrize("prefix", ["", "0: "])
def test_a_report_on_many_lines_in_records_that_cut_them(reports, prefix):
    text = "".join(prefix + line for line in reports["gpu-b"].splitlines(keepends=True))
    for records in (docker_records(text, size=20), journal_records(text, "a", size=20)):
        assert counts("".join(records)) == counts(reports["gpu-b"])

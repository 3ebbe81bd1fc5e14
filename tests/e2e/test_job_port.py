"""Node 0's port, and callers that are not nodes of the job. All of it stays in a network namespace of the test's."""

import json
import subprocess

import pytest

from support.cluster import exit_as, results

CALL = """
import socket, sys
calls = [socket.create_connection(("127.0.0.1", 29417), timeout=30) for _ in range(int(sys.argv[1]))]
words = sys.stdin.buffer.read()
try:
    calls[-1].sendall(words)
    print(calls[-1].makefile().readline() if words else "")
except ConnectionError:
    pass
"""


def listening_leader(cluster):
    leader = cluster.start(0, "--verbose")
    leader.wait_until_it_says("listening on port")
    return leader


def call(cluster, words, connections=1):
    command = [*cluster.switch.enter, "/usr/bin/python3", "-c", CALL, str(connections)]
    return subprocess.run(command, input=words, capture_output=True, check=True).stdout.decode()


def message(kind, **body):
    return json.dumps({"cudagate": kind, "body": body}).encode() + b"\n"


@pytest.mark.parametrize(
    ("words", "connections"),
    [(b"", 1), (b"", 300), (b"GET /healthz HTTP/1.1\r\n\r\n", 1), (message("welcome"), 1), (b"x" * (3 << 20), 1)],
    ids=["a probe", "many probes", "a web client", "no greeting", "no end of line"],
)
def test_a_stray_caller_changes_nothing(pair, words, connections):
    leader = listening_leader(pair)
    call(pair, words, connections)
    exit_as(results(leader, pair.start(1)), 0, 0)


def test_a_node_with_another_protocol_is_named(pair):
    leader = listening_leader(pair)
    greeting = {"job": "", "instance": "a", "rank": 1, "nodes": 2, "host": "newer", "patience": 60, "stops": True}

    assert "version 99 of the protocol" in call(pair, message("hello", protocol=99, **greeting))
    [result] = exit_as(results(leader), 96)
    result.says("newer", "version 99 of the protocol")


@pytest.mark.parametrize("address", ["localhost", "::1"])
def test_nodes_meet_by_other_names_of_loopback(pair, address):
    pair.leader = address
    pair.image.write("/etc/hosts", "127.0.0.1 localhost\n")
    exit_as(pair.run(), 0, 0)

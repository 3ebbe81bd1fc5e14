"""Watching processes that a test has started."""

import contextlib
import os
import pty
import select
import subprocess
import time
from pathlib import Path


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def first_process(sandbox):
    wait_until(lambda: children_of(sandbox.pid))
    return children_of(sandbox.pid)[0]


def state_of(pid):
    """The letter that ps shows, or None if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def has_ended(pid):
    return state_of(pid) in (None, "Z")


def all_that_was_written_to(terminal):
    """Drains and closes a terminal whose other side is closed. One read can come before the last write has arrived."""
    written = b""
    with open(terminal, "rb", buffering=0) as stream, contextlib.suppress(OSError):  # A terminal ends on EIO.
        while piece := stream.read(4096):
            written += piece
    return written


class Terminal:
    """A command on a terminal of its own."""

    def __init__(self, command, **options):
        self.main, self.side = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.side)
        self.process = subprocess.Popen(["setsid", "-c", "-w", *map(str, command)], **streams, **options)
        self.unread = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.main)  # The hang-up ends what is left.
        os.close(self.side)
        self.process.wait(30)

    def read(self, seconds):
        is_ready = bool(select.select([self.main], [], [], seconds)[0])
        if is_ready:
            self.unread += os.read(self.main, 4096).decode()
        return is_ready

    def type(self, keys):
        os.write(self.main, keys.encode())

    def expect(self, text):
        deadline = time.monotonic() + 30
        while text not in self.unread:
            assert time.monotonic() < deadline, (text, self.unread)
            self.read(0.05)
        self.unread = self.unread.partition(text)[2]


def on_a_terminal(command):
    with Terminal(command) as terminal:
        while terminal.process.poll() is None:
            terminal.read(0.05)
        while terminal.read(0):
            pass
    return terminal.unread

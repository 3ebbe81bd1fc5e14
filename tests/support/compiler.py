"""Compiles the tests' small programs and libraries. Many tests ask for the same ones, so results are reused."""

import hashlib
import subprocess
from pathlib import Path

from .packages import CACHE

GCC = ["gcc", "-w", "-pipe", "-fpermissive", "-fno-use-linker-plugin", "-Wl,--allow-shlib-undefined"]
MAX_HASHED_BYTES = 1 << 20

results = {}


def identity_of_file(file):
    """A large file is a hard link into the package cache, and need not be read."""
    status = file.stat()
    if status.st_size > MAX_HASHED_BYTES:
        return status.st_ino, status.st_size, status.st_mtime_ns
    return hashlib.sha256(file.read_bytes()).digest()


def request_key(source, flags):
    """What the result depends on. None where that is not known, as for a folder that the linker searches."""
    key = [source]
    for flag in flags:
        if isinstance(flag, Path) and flag.is_file():
            key.append((flag.name, identity_of_file(flag)))
        elif str(CACHE) in str(flag):
            return None
        else:
            key.append(flag)
    return tuple(key)


def compile_c(source, flags, output):
    key = request_key(source, flags)
    if key in results:
        content, mode = results[key]
        output.write_bytes(content)
        output.chmod(mode)
        return

    subprocess.run([*GCC, "-xc", "-", "-xnone", "-o", output, *flags], input=source, text=True, check=True)

    # The linker records the path of a library that has no soname, and that path is this test's own.
    content = output.read_bytes()
    if key and bytes(CACHE) not in content:
        results[key] = content, output.stat().st_mode

"""Random library graphs, and what the real loader makes of them."""

import random
import subprocess

from .image import LIBDIR, TRAIN

NAMES = [f"libg{n}.so" for n in range(5)]
FOLDERS = ["/a", "/b", "/a/sub", "/c", LIBDIR]
ENTRIES = [*FOLDERS[:4], "$ORIGIN", "$ORIGIN/sub", "$ORIGIN/../b", "${ORIGIN}/../c/", "/alias", "/none"]
MODULE = "/app/module.so"
HOST = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
static int say(struct dl_phdr_info *object, size_t size, void *data) { puts(object->dlpi_name); return 0; }
int main(void) { return dlopen("/app/module.so", RTLD_NOW) ? dl_iterate_phdr(say, 0) : 1; }
"""


class Kit:
    """Object files made once, so that a graph needs only the linker."""

    def __init__(self, folder):
        self.folder = folder
        self.compile("host", HOST)
        self.compile("empty", "")
        for n, name in enumerate(NAMES):
            self.compile(f"define{n}", f"int symbol{n};")
            self.compile(f"use{n}", f"extern int symbol{n}; void *use{n} = &symbol{n};")
            self.compile(f"call{n}", f"void symbol{n}(void); void call{n}(void) {{ symbol{n}(); }}")
            subprocess.run(["ld", "-shared", "-soname", name, "-o", folder / name, folder / "empty.o"], check=True)

    def compile(self, name, source):
        command = ["gcc", "-fPIC", "-c", "-xc", "-", "-o", self.folder / f"{name}.o"]
        subprocess.run(command, input=source, text=True, check=True)

    def link(self, dice, target, needs, soname=None, is_program=False):
        flags = ["--no-as-needed", f"--hash-style={dice.choice(['gnu', 'gnu', 'sysv'])}"]
        if dice.random() < 0.7:
            tags = dice.choice(["--enable-new-dtags", "--disable-new-dtags"])
            flags += [tags, "-rpath", ":".join(dice.sample(ENTRIES, dice.randint(1, 4)))]
        libraries = [self.folder / name for name in needs]
        if is_program:
            command = ["gcc", self.folder / "host.o", "-Wl," + ",".join(flags), *libraries]
        else:
            objects = [f"define{NAMES.index(soname)}"] if soname and dice.random() < 0.9 else ["empty"]
            objects += [dice.choice(["use", "call"]) + str(NAMES.index(name)) for name in needs if dice.random() < 0.4]
            flags += ["-soname", soname] if soname and dice.random() < 0.9 else []
            flags += ["-z", "nodefaultlib"] if dice.random() < 0.05 else []
            command = ["ld", "-shared", *flags, *(self.folder / f"{name}.o" for name in objects), *libraries]
        subprocess.run([*command, "-o", target], check=True)


def place_library(image, kit, dice, folder, name):
    kind = dice.choices(["plain", "linked", "empty", "text", "dangling", "class"], [80, 10, 1, 1, 4, 4])[0]
    inside = f"{folder}/{name}"
    if kind in ("empty", "text"):
        image.write(inside, "not a library\n" * 10 * (kind == "text"))
    elif kind == "dangling":
        image.link(inside, "/gone")
    else:
        real = image.fresh(f"/store/{name}.{FOLDERS.index(folder)}" if kind == "linked" else inside)
        kit.link(dice, real, [other for other in NAMES if other != name and dice.random() < 0.2], name)
        if kind == "linked":
            image.link(inside, f"/store/{real.name}")
        elif kind == "class":
            real.write_bytes(b"\x7fELF\x01" + real.read_bytes()[5:])


def build_graph(image, kit, seed):
    dice = random.Random(seed)
    image.link("/alias", dice.choice(["/b", "a/sub"]))
    for name in NAMES:
        for folder in dice.sample(FOLDERS, dice.randint(2, 3)):
            place_library(image, kit, dice, folder, name)
    kit.link(dice, image.fresh(TRAIN), dice.sample(NAMES, dice.randint(0, 2)), is_program=True)
    kit.link(dice, image.fresh(MODULE), dice.sample(NAMES, dice.randint(1, 2)))
    if dice.random() < 0.7:
        image.ldconfig(*dice.sample(FOLDERS, dice.randint(2, 5)))
    if dice.random() < 0.2:
        image.path(f"{dice.choice(FOLDERS)}/{dice.choice(NAMES)}").unlink(missing_ok=True)
    if dice.random() < 0.5:
        image.env["LD_LIBRARY_PATH"] = dice.choice(":;").join(dice.sample([*ENTRIES, ""], dice.randint(1, 3)))
    preload = dice.choice([*NAMES, f"/b/{NAMES[0]}"]) if dice.random() < 0.2 else ""
    image.manifest(f"workload: [{MODULE}]\n")
    return ["env", f"LD_PRELOAD={preload}", TRAIN]

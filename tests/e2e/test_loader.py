"""Each layout is run for real as well, so the loader itself says what is right."""

import os

import pytest

from support.image import LIBDIR, STACK, TRAIN

NAME = "libcufft.so.11"
PRINT_PATH = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
__attribute__((constructor)) static void say(void) { Dl_info i; dladdr(say, &i); puts(i.dli_fname); }
int cufftPlan(void) { return 0; }"""


def copies(image, *folders):
    for folder in folders:
        image.library(f"{folder}/{NAME}", PRINT_PATH)


def loads(image, folder, found_by):
    assert os.path.normpath(image.run(TRAIN).stdout.split()[0]).lstrip("/") == f"{folder}/{NAME}".lstrip("/")
    library = image.judge("image").exits(0).library("cufft")
    assert (library["path"], library["found_by"]) == (f"{folder}/{NAME}".replace("//", "/"), found_by)
    return library


def test_search_order(image):
    copies(image, "/rpath", "/variable", "/runpath", "/cache", "/usr/lib")
    image.ldconfig("/cache")
    image.env["LD_LIBRARY_PATH"] = "/nowhere;/variable"
    image.program(f"/cache/{NAME}", rpath="/rpath")
    shadowed = loads(image, "/rpath", "RPATH of train")["shadowed"]
    assert shadowed == [f"/variable/{NAME}", f"/cache/{NAME}", f"/lib/{NAME}"]
    image.program(f"/cache/{NAME}", runpath="/runpath")
    loads(image, "/variable", "LD_LIBRARY_PATH")
    image.env["LD_LIBRARY_PATH"] = ""
    loads(image, "/runpath", "RUNPATH of train")
    image.program(f"/cache/{NAME}")
    loads(image, "/cache", "ld.so.cache")


def test_a_long_search_path_keeps_its_order(image):
    copies(image, "/opt/7", "/opt/19")
    others = [f"/opt/{n}/libother{n}.so" for n in range(20)]
    for other in others:
        image.library(other)
    image.link(f"/opt/3/{NAME}", "/gone")
    image.program(*others, f"/opt/7/{NAME}")
    image.env["LD_LIBRARY_PATH"] = ":".join(f"/opt/{n}" for n in range(20))
    assert loads(image, "/opt/7", "LD_LIBRARY_PATH")["shadowed"] == [f"/opt/19/{NAME}"]


def test_a_stale_cache_entry_hides_the_next(image):
    copies(image, "/first", "/second", "/usr/lib")
    image.program(f"/first/{NAME}")
    image.ldconfig("/first", "/second")
    image.path(f"/first/{NAME}").unlink()
    loads(image, "/lib", "default directory")
    image.write("/etc/ld.so.cache", b"glibc-ld.so.cache1.1" + b"\xff" * 40)
    loads(image, "/lib", "default directory")


@pytest.mark.parametrize("layout", ["old", "compat", "new"])
def test_cache_layouts(image, layout):
    copies(image, "/cache")
    image.program(f"/cache/{NAME}")
    image.write("/etc/ld.so.conf", "/cache\n")
    image.judge("image").exits(81, "library-missing").says(f"off the search path: /cache/{NAME}")
    image.really_runs("/usr/bin/ldconfig", "-X", "-c", layout)
    loads(image, "/cache", "ld.so.cache")


def test_rpath_is_inherited_and_runpath_is_not(image):
    copies(image, STACK)
    image.library(f"{STACK}/libmiddle.so", "int x;", f"{STACK}/{NAME}")
    image.program(f"{STACK}/libmiddle.so", rpath=STACK)
    loads(image, STACK, "RPATH of train")
    image.program(f"{STACK}/libmiddle.so", runpath=STACK)
    image.really_fails(NAME)
    result = image.judge("image").exits(81, "library-missing").says("libmiddle.so", "looked in ld.so.cache")
    image.apply_fix(result.finding("library-missing"))
    loads(image, STACK, "LD_LIBRARY_PATH")


def test_origin_and_other_tokens(image):
    copies(image, "/real/lib", "/app/lib", "/opt/lib/x86_64-linux-gnu", "/")
    image.program(f"/app/lib/{NAME}", rpath="${ORIGIN}/lib", inside="/real/train")
    image.link(TRAIN, "/real/train")
    loads(image, "/real/lib", "RPATH of train")
    image.program(f"/app/lib/{NAME}")
    for value, folder in (("$ORIGIN/lib", "/app/lib"), ("/opt/$LIB", "/opt/lib/x86_64-linux-gnu"), ("/none:", "/")):
        image.env["LD_LIBRARY_PATH"] = value
        loads(image, folder, "LD_LIBRARY_PATH")


@pytest.mark.parametrize("folder", ["/$ORIGINAL", "/$LIB_1", "/${LIB", "/${OTHER}", "/a$"])
def test_what_is_no_token_stays(image, folder):
    copies(image, folder)
    image.program(f"{folder}/{NAME}", runpath=folder)
    loads(image, folder, "RUNPATH of train")


def test_platform_token_and_hwcaps(image):
    copies(image, "/opt/x86_64", "/opt/haswell", STACK, f"{STACK}/glibc-hwcaps/x86-64-v2")
    image.program(f"{STACK}/{NAME}", rpath="/opt/$PLATFORM")
    loads(image, os.path.dirname(image.run(TRAIN).stdout.split()[0]), "RPATH of train")
    image.program(f"{STACK}/{NAME}", rpath=STACK)
    loads(image, f"{STACK}/glibc-hwcaps/x86-64-v2", "RPATH of train")
    image.program(f"{STACK}/{NAME}")
    image.ldconfig(STACK)
    loads(image, f"{STACK}/glibc-hwcaps/x86-64-v2", "ld.so.cache")


@pytest.mark.parametrize("variable", [True, False])
def test_preloads_come_first_and_may_be_missing(image, variable):
    copies(image, STACK, "/preloaded")
    image.program(f"{STACK}/{NAME}", rpath=STACK)
    if variable:
        image.env["LD_PRELOAD"] = f"/gone.so /preloaded/{NAME}"
    else:
        image.write("/etc/ld.so.preload", f"/gone.so\n/preloaded/{NAME}\n")
    assert image.run(TRAIN).stdout.startswith("/preloaded/")
    assert f"/preloaded/{NAME}" in image.gate("inspect", "--", TRAIN).exits(0).stdout


def test_nodeflib_drops_the_default_directories(image):
    copies(image, LIBDIR, STACK)
    image.ldconfig(LIBDIR)
    image.library(f"{STACK}/libmiddle.so", "int x;", f"{LIBDIR}/{NAME}", flags=["-Wl,-z,nodefaultlib"])
    image.program(f"{STACK}/libmiddle.so", runpath=STACK)
    image.really_fails(NAME)
    image.judge("image").exits(81, "library-missing")


@pytest.mark.parametrize("kind", ["empty", "text", "directory", "fifo", "cut"])
def test_a_bad_file_ends_the_search(image, kind):
    copies(image, STACK)
    image.program(f"{STACK}/{NAME}", runpath=STACK)
    image.env["LD_LIBRARY_PATH"] = "/bad"
    bad = image.fresh(f"/bad/{NAME}")
    contents = {"empty": b"", "text": b"text\n" * 50, "cut": image.path(f"{STACK}/{NAME}").read_bytes()[:200]}
    {"directory": os.mkdir, "fifo": os.mkfifo}.get(kind, lambda path: path.write_bytes(contents[kind]))(bad)
    if kind != "fifo":  # The loader waits for a writer.
        image.really_fails(NAME)
    image.apply_fix(image.judge("image").exits(81, "library-invalid").says(f"/bad/{NAME}").finding("library-invalid"))
    image.really_runs()


def test_other_machines_and_dangling_links_are_passed_over(image):
    copies(image, STACK)
    good = image.path(f"{STACK}/{NAME}").read_bytes()
    image.write(f"/class/{NAME}", good[:4] + b"\x01" + good[5:])
    image.write(f"/machine/{NAME}", good[:18] + b"\xb7" + good[19:])
    image.link(f"/dangling/{NAME}", "/gone")
    image.program(f"{STACK}/{NAME}", rpath=f"/class:/machine:/dangling:{STACK}")
    loads(image, STACK, "RPATH of train")


def test_a_missing_symbol_version_is_fatal(image):
    for folder, version in ((STACK, "V2"), ("/old", "V1")):
        image.write("/map", f"{version} {{ global: *; }};")
        image.library(f"{folder}/{NAME}", PRINT_PATH, flags=[f"-Wl,--version-script,{image.path('/map')}"])
    image.program(f"{STACK}/{NAME}", calls=["cufftPlan"], rpath=f"/old:{STACK}")
    image.really_fails("V2")
    image.judge("image").exits(81, "symbol-version-missing").says("V2", f"/old/{NAME}", f"shadows {STACK}")


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
@pytest.mark.parametrize(
    ("source", "binding", "code", "ids"),
    [
        ("int gone(void); int f(void) { return gone(); }", "now", 81, ["symbol-undefined"]),
        ("int gone(void); int f(void) { return gone(); }", "lazy", 0, ["symbol-undefined"]),
        ("extern int gone; int f(void) { return gone; }", "lazy", 81, ["symbol-undefined"]),
        ("__attribute__((weak)) int gone(void); int f(void) { return gone(); }", "now", 0, []),
        ("int cuInit(int); int f(void) { return cuInit(0); }", "now", 0, []),
        ("int cuInit(int), gone(void); int f(void) { return cuInit(gone()); }", "now", 81, ["symbol-undefined"]),
    ],
)
def test_undefined_symbols(image, hash_style, source, binding, code, ids):
    image.library("/build/libcuda.so.1", "int cuInit(int x) { return 0; }")
    needs = ["/build/libcuda.so.1"] if "cuInit" in source else []
    image.library(f"{STACK}/{NAME}", source, *needs, flags=[f"-Wl,-z,{binding},--hash-style={hash_style}"])
    image.program(f"{STACK}/{NAME}", rpath=STACK)
    image.judge("image").exits(code, *ids)
    assert needs or (image.run(TRAIN).code == 0) == (code == 0)


def test_a_module_is_loaded_into_its_host(image):
    copies(image, STACK)
    source = "int from_host(void), cudnnGetVersion(void); int f(void) { return from_host() + %s; }"
    host = '#include <dlfcn.h>\nint from_host(void) {} int main(void) { return !dlopen("/app/m.so", RTLD_NOW); }'
    image.compile(TRAIN, host, "-rdynamic", f"-Wl,--disable-new-dtags,-rpath,{STACK}")
    image.manifest("workload: [/app/m.so]\n")
    image.library("/app/m.so", source % "0", f"{STACK}/{NAME}")
    loads(image, STACK, "RPATH of train")
    image.library("/app/m.so", source % "cudnnGetVersion()")
    image.really_fails("")
    image.judge("image").exits(81, "symbol-undefined").says("/app/m.so", "cudnnGetVersion")


def test_a_bare_dlopen_takes_the_newest_major(image):
    image.install("cudart-11.8", LIBDIR)
    image.install("cudart-12.4", LIBDIR)
    assert image.judge("image", job=None).exits(0).library("cuda")["version"] == "12.4"


def test_a_pinned_library_may_be_opened_by_name(node):
    opener = '#include <dlfcn.h>\nint main(void) { return !dlopen("libnccl.so.2", RTLD_NOW); }'
    node.compile(TRAIN, opener, *node.linking([f"{STACK}/libcudart.so.12"], STACK, None))
    node.really_runs()
    node.judge("image", "--set", "nccl=2.21").exits(0)
    node.judge("image", "--set", "cudnn=9").exits(82, "library-absent")


def test_a_fix_that_brings_a_new_finding_is_not_offered(image):
    image.library(f"{STACK}/{NAME}", "extern int gone; int *p = &gone;")
    image.program(f"{STACK}/{NAME}")
    finding = image.judge("image").exits(81, "library-missing").finding("library-missing")
    assert "fix_env" not in finding and "nvidia-cufft-cu12" in finding["fix"]


@pytest.mark.static
def test_too_many_libraries_are_refused_quickly_and_in_little_memory(image):
    """A chain, in which each file is the last with the next one's name."""
    image.library("/build/lib00001.so")
    image.library(f"{STACK}/lib00000.so", "int x;", "/build/lib00001.so")
    image.install("cudart-12.4")
    image.program(f"{STACK}/libcudart.so.12", f"{STACK}/lib00000.so")
    template = image.path(f"{STACK}/lib00000.so").read_bytes().replace(b"00000", b"SELF_").replace(b"00001", b"NEXT_")
    for n in range(5100):
        image.write(
            f"{STACK}/lib{n:05}.so", template.replace(b"SELF_", b"%05d" % n).replace(b"NEXT_", b"%05d" % (n + 1))
        )
    image.env["LD_LIBRARY_PATH"] = STACK
    result = image.run("sh", "-c", f"ulimit -d 131072; ulimit -t 5; exec /gate/cudagate image --set cuda=12 -- {TRAIN}")
    result.exits(110, "not-checked").says("more than 5000 libraries")


def test_ggml_beside_the_command(image):
    image.program()
    image.library("/build/libcublas.so.12")
    image.library("/app/libggml-cuda.so", "int x;", "/build/libcublas.so.12")
    image.judge("image").exits(81, "library-missing").says("libggml-cuda.so", "libcublas.so.12")

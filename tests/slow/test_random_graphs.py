"""The loader model against the real ld.so. GRAPHS=10000 runs more."""

import os
import shutil

from support.graphs import Kit, build_graph
from support.image import Image


def identities(image, paths):
    """In load order. Links are followed as the image would follow them."""
    real = [path for path in paths if "libg" in path]
    result = image.run("/app/identify", *real) if real else None
    return result.stdout.split() if result else []


def test_no_disagreement_with_the_real_loader(scratch):
    kit = Kit(scratch)
    tool = Image(scratch / "tool")
    tool.compile("/identify", "char *realpath(); int main(int n, char **a) { while (*++a) puts(realpath(*a, 0L)); }")
    first, count = int(os.environ.get("FIRST_GRAPH", "0")), int(os.environ.get("GRAPHS", "300"))
    loaded = 0
    for seed in range(first, first + count):
        image = Image(scratch / "root")
        image.add(tool.path("/identify"), "/app/identify")
        job = build_graph(image, kit, seed)
        truth, verdict = image.run(*job), image.judge("image", job=job)
        assert verdict.code == (81 if truth.code else 0), (seed, truth, verdict)
        if truth.code == 0:
            loaded += 1
            predicted = image.judge("inspect", job=job).report["workloads"][0]["files"]
            assert identities(image, predicted) == identities(image, truth.stdout.split()), (seed, truth, predicted)
        shutil.rmtree(image.root)
    assert count / 4 < loaded < count * 0.9, "the graphs should be a mix of sound and broken ones"

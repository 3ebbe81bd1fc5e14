"""The findings that the binary knows."""

import re

from .image import BINARY, execute


def finding_ids():
    return re.findall(r"^ +([a-z][a-z0-9-]+)$", execute([BINARY, "explain"]).stdout, re.MULTILINE)

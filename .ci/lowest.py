"""Prints pip constraints that hold the dependencies of users at their lowest declared versions."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
declared = list(project["dependencies"])
for extra, requirements in project["optional-dependencies"].items():
    if extra not in ("test", "lint", "docs"):
        declared += requirements
for requirement in declared:
    if found := re.match(r"([\w-]+)(?:\[.*\])?>=([\d.]+)", requirement):
        print(f"{found[1]}=={found[2]}")

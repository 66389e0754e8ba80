"""Print requirements from pyproject.toml, so that pip can install them without compiling mltk.

The argument is "base" for the build's and the package's own, the name of an extra, or "oldest" for
constraints that turn every lower bound into a pin.
"""

import re
import sys
import tomllib
from pathlib import Path

LOWER_BOUND = re.compile(r"(?P<name>[\w-]+)(\[\w+\])?>=(?P<version>[\d.]+)")

settings = tomllib.loads(Path("pyproject.toml").read_text())
groups = settings["project"]["optional-dependencies"]
groups["base"] = [*settings["build-system"]["requires"], *settings["project"]["dependencies"]]
bounds = [LOWER_BOUND.match(line) for group in groups.values() for line in group]
groups["oldest"] = sorted({"{name}=={version}".format_map(bound) for bound in bounds if bound})
print(*groups[sys.argv[1]], sep="\n")

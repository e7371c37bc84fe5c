"""Print the oldest allowed release of each dependency, or of those of the named extras."""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
groups = [project["optional-dependencies"][extra] for extra in sys.argv[1:]]
for group in groups or [project["dependencies"]]:
    for requirement in group:
        if ">=" in requirement and not requirement.startswith("torch"):
            print(requirement.replace(">=", "=="))

"""Prints where the workspace's editable packages are, or which are still imported from there. See editable.rs."""

from __future__ import annotations

import importlib.util
import os
import pkgutil
import sys
from pathlib import Path

MARK = "divvy-found "


def is_source(path: str, workspace: Path) -> bool:
    whole = Path(os.path.realpath(path))
    is_installed = bool({"site-packages", "dist-packages"} & set(whole.parts))
    return workspace in (whole, *whole.parents) and not is_installed


def folders(workspace: Path) -> list[str]:
    """setuptools lists a package's own folder in a finder, and the other tools put the folder above it on the path."""
    finders = [module for name, module in list(sys.modules.items()) if name.startswith("__editable__")]
    mapped = [os.path.dirname(path) for finder in finders for path in getattr(finder, "MAPPING", {}).values()]
    return [os.path.realpath(path) for path in sys.path[1:] + mapped if is_source(path, workspace)]


def strays(workspace: Path) -> list[str]:
    finders = [module for name, module in list(sys.modules.items()) if name.startswith("__editable__")]
    names = [name for finder in finders for name in getattr(finder, "MAPPING", {}) if "." not in name]
    names += [module.name for module in pkgutil.iter_modules(folders(workspace))]
    specs = [importlib.util.find_spec(name) for name in names if name not in sys.modules]
    return [spec.name for spec in specs if spec and spec.origin and is_source(spec.origin, workspace)]


# As an argument, the workspace's path would be replaced by the mirror's.
for found in (folders if sys.argv[1] == "folders" else strays)(Path(os.fsdecode(bytes.fromhex(sys.argv[2])))):
    print(MARK + found)

"""Makes Python import the worktree's code where it would import the user's checkout.

An editable install points at the checkout, so without this a check would test the wrong files.
The file `roots` beside this one names the checkout and the worktree, a line each.

Run as a script, it prints the folders of the checkout from which this interpreter would import.
"""

from __future__ import annotations

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

HERE = os.path.dirname(os.path.realpath(__file__))
with open(os.path.join(HERE, "roots"), encoding="utf-8") as roots:
    CHECKOUT, WORKTREE = roots.read().splitlines()


def within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


# An interpreter or a virtual environment inside the checkout is no part of the project.
PREFIXES = [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]
EXEMPT = [HERE, WORKTREE] + [p for p in PREFIXES if not within(CHECKOUT, p)]


def twin(path: str) -> str | None:
    """The worktree's counterpart of a path, if that path is part of the checkout."""
    real = os.path.realpath(path)
    if not within(real, CHECKOUT) or any(within(real, folder) for folder in EXEMPT):
        return None
    if "site-packages" in real[len(CHECKOUT) :].split(os.sep):
        return None
    return WORKTREE + real[len(CHECKOUT) :]


class Redirect:
    """Lets the other finders search, and moves what they find in the checkout to the worktree."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                return self.moved(spec)
        return None

    def moved(self, spec: ModuleSpec) -> ModuleSpec:
        folders = list(spec.submodule_search_locations or [])
        if any(map(twin, folders)):
            spec.submodule_search_locations = [twin(folder) or folder for folder in folders]
        origin = twin(spec.origin) if spec.has_location and spec.origin else None
        if origin is None:
            return spec
        moved = spec_from_file_location(
            spec.name, origin, submodule_search_locations=spec.submodule_search_locations
        )
        if moved is None or not os.path.exists(origin):
            problem = f"No module named {spec.name!r}: only the checkout has {spec.origin}"
            raise ModuleNotFoundError(problem + " (if git ignores it, use --copy)", name=spec.name)
        return moved


def report() -> None:
    paths = list(sys.path)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            paths += [os.path.dirname(path) for path in getattr(module, "MAPPING", {}).values()]
    for path in filter(None, map(twin, paths)):
        if path not in map(os.path.realpath, sys.path):
            print(os.path.relpath(path, WORKTREE))


def install() -> None:
    sys.path[:] = [twin(path) or path for path in sys.path if os.path.realpath(path) != HERE]
    sys.meta_path.insert(0, Redirect())
    # Python loads one module of this name, so the one that this hides is loaded from here.
    this = sys.modules.pop(__name__)
    try:
        import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
        sys.modules[__name__] = this


if __name__ == "__main__":
    report()
else:
    install()

"""What the manual has shown stays: every name in documented_names.txt must still exist.

A line is a public name or a command, then its parameters, .members and flags. A name is documented
if a page shows it as code, together with its owner. After a deliberate change, run this file to
update the list: `python tests/test_public_surface.py`.
"""

import inspect
import re
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import mltk
from mltk.cli._commands import COMMANDS

ROOT = Path(__file__).parents[1]
LIST = Path(__file__).with_name("documented_names.txt")
MODULES = ["svm", "model_selection", "io", "compare", "plot", "distributed"]
MODULES += ["nn", "nn.init", "nn.metrics", "nn.optim"]
FOR_DEVELOPERS = ("architecture.md", "contributing.md")
ITSELF = ""  # among an owner's parts, the owner


def code_by_page():
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    texts = [page.read_text("utf-8") for page in pages if page.name not in FOR_DEVELOPERS]
    return ["\n".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL)) for text in texts]


def parts_of(value, public):
    """The parameters, and the members that come neither from a public base nor from outside."""
    parts = {ITSELF, *(inspect.signature(value).parameters if callable(value) else ())}
    bases = getattr(value, "__mro__", ())
    inherited = {member for base in bases[1:] if base in public for member in dir(base)}
    own = {name for base in bases if base.__module__.startswith("mltk") for name in vars(base)}
    return parts | {f".{member}" for member in own - inherited if not member.startswith("_")}


def existing():
    """Every public name, as a pair of an owner and a part."""
    public = {name: getattr(mltk, name) for name in mltk.__all__}
    for path in MODULES:
        module = import_module(f"mltk.{path}")
        public |= {f"{path}.{name}": getattr(module, name) for name in module.__all__}
    owners = {name: parts_of(value, public.values()) for name, value in public.items()}
    for command, make_parser in COMMANDS.items():
        flags = [flag for action in make_parser()._actions for flag in action.option_strings]
        owners[f"mltk {command}"] = {ITSELF, *flags}
    return {(owner, part) for owner, parts in owners.items() for part in parts}


def documented():
    pages = [{ITSELF, *re.findall(r"(?<![\w-])-[\w-]+|\w+", code)} for code in code_by_page()]
    return {
        (owner, part)
        for owner, part in existing()
        if any({re.split("[. ]", owner)[-1], part.lstrip(".")} <= words for words in pages)
    }


def listed():
    lines = [line.partition(":") for line in LIST.read_text().splitlines()]
    return {(owner, part) for owner, _, parts in lines for part in (ITSELF, *parts.split())}


def test_no_documented_name_has_gone():
    gone = sorted(listed() - existing())
    assert not gone, f"Give the upgrade step in CHANGELOG.md, then run {__file__}"


def test_every_documented_name_is_listed():
    new = sorted(documented() - listed())
    assert not new, f"To list these names, run {__file__}"


def test_the_full_names_in_the_manual_exist():
    names = set(re.findall(r"(?<![\w/.-])mltk(?:\.\w+)+", "\n".join(code_by_page())))
    assert "mltk.svm" in names
    for name in names:
        resolve_name(name)


if __name__ == "__main__":
    kept = sorted((listed() & existing()) | documented())
    lines = {owner: f"{owner}:" for owner, _ in kept}
    for owner, part in kept:
        lines[owner] += f" {part}".rstrip()
    print("Removed:", sorted(listed() - existing()))
    LIST.write_text("\n".join(lines.values()) + "\n")

#!/usr/bin/env python3
"""Rewrites the table of the releases that have each built-in kind, field and enum value.

    scripts/list-release-changes.py API MINOR=REVISION...

API is a clone of k8s.io/api. Give every release in order, as in `28=v0.28.0 29=v0.29.0`.
What all of them have is left out.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

OUTPUT = Path(__file__).parent / "../server/kubernetes/data/releases.txt"

FIELD = re.compile(r'^\t(?:\w+ +)?([\w.*\[\]]+) +`[^`]*json:"([^",]*)', re.MULTILINE)
CONSTANT = re.compile(r'^\s*(?:const )?\w+ +(\w+) += "([^"]+)"', re.MULTILINE)


def git(api: str, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", api, *arguments], text=True)


def packages(api: str, revision: str) -> Iterator[tuple[str, str, str]]:
    """Gives the folder, the API version and the type definitions of each stable package."""
    files = git(api, "ls-tree", "-r", "--name-only", revision).split()
    folders = sorted({str(Path(file).parent) for file in files if re.match(r"\w+/v\d+/types", file)})
    for folder in folders:
        register = git(api, "show", f"{revision}:{folder}/register.go")
        group = re.findall(r'const GroupName = "(.*)"', register)[0]
        own = [file for file in files if re.fullmatch(rf"{folder}/types\w*\.go", file)]
        texts = [git(api, "show", f"{revision}:{file}") for file in own if "_test" not in file]
        yield folder, f"{group}/{Path(folder).name}".lstrip("/"), "\n".join(texts)


def structs(text: str) -> dict[str, list[tuple[str, str]]]:
    """Gives the Go type and the JSON name of each field. An inlined struct has no name."""
    bodies = re.findall(r"^type (\w+) struct \{\n(.*?)^\}", text, re.MULTILINE | re.DOTALL)
    return {name: FIELD.findall(body) for name, body in bodies}


def fields(name: str, all_structs: dict[str, list[tuple[str, str]]]) -> Iterator[tuple[str, str]]:
    for go_type, key in all_structs.get(name, []):
        if not key:
            yield from fields(go_type, all_structs)
        elif key != "-":
            yield key, go_type.lstrip("*[]")


def entries(api: str, revision: str) -> set[tuple[str, str]]:
    """Lists what a release has. The first part of each entry is a type or an API version."""
    found = set()
    for folder, api_version, text in packages(api, revision):
        values: dict[str, list[str]] = {}
        for go_type, value in CONSTANT.findall(text):
            values.setdefault(go_type, []).append(value)
        enums = set(re.findall(r"^// \+(?:k8s:)?enum\n(?://.*\n)*type (\w+) string", text, re.MULTILINE))

        all_structs = structs(text)
        for name, own in all_structs.items():
            owner = f"io.k8s.api.{folder.replace('/', '.')}.{name}"
            if ("metav1.TypeMeta", "") in own and not name.endswith("List"):
                found.add((api_version, name))
            found.add((owner, ""))
            for key, go_type in fields(name, all_structs):
                found.add((owner, key))
                mark = "=" if go_type in enums else "~"
                found.update((owner, f"{key}{mark}{value}") for value in values.get(go_type, []))
    return found


def parent(entry: tuple[str, str]) -> tuple[str, str] | None:
    """A value belongs to its field, and a field to its type."""
    owner, name = entry
    if "=" in name:
        return owner, name.split("=")[0]
    return (owner, "") if owner.startswith("io.k8s.api.") else None


def main() -> None:
    api = sys.argv[1]
    releases: dict[tuple[str, str], list[int]] = {}
    enums = set()
    minors = []
    for argument in sys.argv[2:]:
        minor, revision = argument.split("=")
        minors.append(int(minor))
        for owner, name in entries(api, revision):
            # A type may be marked as an enum long after it got its values.
            entry = (owner, name.replace("~", "=", 1))
            releases.setdefault(entry, []).append(int(minor))
            if "=" in name:
                enums.add((owner, name.split("=")[0]))

    lines = [f"known {minors[0]} {minors[-1]}"]
    for entry, having in sorted(releases.items()):
        owner, name = entry
        above = parent(entry)
        is_implied = having == (releases[above] if above else minors)
        if is_implied or ("=" in name and above not in enums):
            continue
        first = having[0] if having[0] > minors[0] else "-"
        last = having[-1] if having[-1] < minors[-1] else "-"
        lines.append(f"{owner} {name} {first} {last}")
    OUTPUT.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Measures `unknown-value` on the `ci/` values files of public charts.

    scripts/measure-chart-values.py KUBETF CLONE...

Each CLONE is a repository with a `charts/` folder. The script needs PyYAML. It prints each finding on
the files as they are, and then how many misspelt keys are caught. It runs neither Helm nor Terraform.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped, unused-ignore]

KeyPath = tuple[str | int, ...]


def copy_with_dependencies(chart: Path, target: Path, charts: dict[str, Path]) -> None:
    """A dependency is taken from the clones, if one of them has it."""
    shutil.copytree(chart, target)
    for dependency in yaml.safe_load((chart / "Chart.yaml").read_text()).get("dependencies") or []:
        name = dependency["name"]
        if name in charts and charts[name] != chart and not (target / "charts" / name).exists():
            copy_with_dependencies(charts[name], target / "charts" / name, charts)


def key_paths(value: Any, path: KeyPath = ()) -> Iterator[KeyPath]:
    if isinstance(value, dict):
        for key, member in value.items():
            if isinstance(key, str) and len(key) > 1:
                yield (*path, key)
                yield from key_paths(member, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from key_paths(item, (*path, index))


def misspell(key: str, rng: random.Random) -> str:
    """Drops, doubles or replaces a letter, or swaps two."""
    while True:
        at = rng.randrange(len(key) - 1)
        head, first, second, tail = key[:at], key[at], key[at + 1], key[at + 2 :]
        middle = rng.choice([first, first + second * 2, first + rng.choice("aeiou"), second + first])
        if head + middle + tail != key:
            return head + middle + tail


def with_key_renamed(value: Any, path: KeyPath, name: str) -> Any:
    step, rest = path[0], path[1:]
    if not rest:
        return {name if key == step else key: member for key, member in value.items()}
    copy = value.copy()
    copy[step] = with_key_renamed(value[step], rest, name)
    return copy


def check(kubetf: str, folder: Path, documents: list[str]) -> list[list[dict[str, Any]]]:
    """Returns the errors and warnings for each document, as the values of a release."""
    blocks = []
    for index, document in enumerate(documents):
        (folder / f"{index}.yaml").write_text(document)
        blocks.append(
            f'resource "helm_release" "r{index}" {{\n  name = "r{index}"\n  chart = "./chart"\n'
            f'  dependency_update = true\n  values = [file("{index}.yaml")]\n}}\n'
        )
    (folder / "main.tf").write_text("".join(blocks))
    command = [kubetf, "check", "--offline", "--format", "json", str(folder)]
    report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    found: list[list[dict[str, Any]]] = [[] for _ in documents]
    for finding in report["findings"]:
        if finding["severity"] != "info":
            found[int(finding["address"].removeprefix("helm_release.r"))].append(finding)
    return found


def measure(kubetf: str, chart: Path, folder: Path, counts: Counter[str]) -> None:
    files = sorted(chart.glob("ci/*.yaml"))
    texts = [file.read_text() for file in files]
    rng = random.Random(chart.name)
    typos: list[tuple[KeyPath, str, str]] = []
    for text in texts:
        values = next(yaml.safe_load_all(text), None)
        for path in key_paths(values):
            name = misspell(str(path[-1]), rng)
            typos.append((path, name, yaml.safe_dump(with_key_renamed(values, path, name))))

    found = check(kubetf, folder, texts + [document for _, _, document in typos])
    counts["files"] += len(files)
    for file, findings in zip(files, found):
        for finding in findings:
            counts["findings"] += 1
            print(f"{chart.name}/ci/{file.name}:{finding['line']}: {finding['message']}")
    for (path, name, _), findings in zip(typos, found[len(files) :]):
        is_caught = any(f"{name}`" in finding["message"] for finding in findings)
        for group in ["all", "top-level"] if len(path) == 1 else ["all"]:
            counts[group] += 1
            counts[f"{group} caught"] += is_caught


def main() -> None:
    kubetf, *clones = sys.argv[1:]
    found = sorted(file.parent for clone in clones for file in Path(clone).glob("charts/*/Chart.yaml"))
    charts = {chart.name: chart for chart in found}
    counts: Counter[str] = Counter()
    for chart in found:
        if any(chart.glob("ci/*.yaml")):
            counts["charts"] += 1
            with tempfile.TemporaryDirectory() as folder:
                copy_with_dependencies(chart, Path(folder, "chart"), charts)
                measure(kubetf, chart, Path(folder), counts)

    print(f"{counts['findings']} findings in {counts['files']} files of {counts['charts']} charts")
    for group in ["top-level", "all"]:
        caught, total = counts[f"{group} caught"], counts[group]
        print(f"{group} keys: {caught} of {total} misspellings caught ({caught / total:.0%})")


if __name__ == "__main__":
    main()

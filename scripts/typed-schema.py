#!/usr/bin/env python3
"""Writes server/provider/data/typed-schema.json: each argument of each typed resource, and its place in the API.

    scripts/typed-schema.py WORK_FOLDER [OLDER_PROVIDER_PROGRAM...]

Needs `terraform`, able to install hashicorp/kubernetes, and `kubectl`, both pointed at a throwaway API server, which is
only read. Answers are kept in WORK_FOLDER: empty it for a new provider or API server. The older programs, named
terraform-provider-kubernetes_vVERSION, add what only those releases accept. The committed file was made with 1.11.1,
1.13.3, 2.0.3, 2.5.1, 2.11.0, 2.16.1, 2.23.0, 2.30.0 and 2.38.0.

The mapping rule: an argument is the API property of the same name, ignoring case and underscores, or else the list
whose name is its plural. The API's type decides between list and object, and how a scalar is converted.
"""

import csv
import json
import platform
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from typed_probes import members_of, probe, terraform

DATA = Path(__file__).resolve().parent.parent / "server/provider/data"
FRAMEWORK_TYPES = {"kubernetes_validating_admission_policy_v1"}
UPDATES = ("replaces", "update-ignored", "update-sent")
# The members of the types that manage part of an object. kubetf maps these itself, so here they only borrow a schema.
BORROWED = {
    "metadata": ("v1", "Namespace", ["metadata"]),
    "labels": ("v1", "Namespace", ["metadata", "labels"]),
    "annotations": ("v1", "Namespace", ["metadata", "annotations"]),
    "template_annotations": ("v1", "Namespace", ["metadata", "annotations"]),
    "env": ("v1", "Pod", ["spec", "containers", "env"]),
    "taint": ("v1", "Node", ["spec", "taints"]),
}


def main(work, *older_programs):
    work = Path(work).resolve()
    kinds = {row["type"]: row for row in table("typed-kinds.tsv")}
    schemas = provider_schemas(work / "schema")
    del schemas["kubernetes_manifest"]
    types = {name: members_of(schema["block"]) for name, schema in schemas.items()}
    twins = {name: kinds[name]["successor"] for name in types if types.get(kinds[name]["successor"]) == types[name]}
    probed = {name: members for name, members in types.items() if name not in twins and name not in FRAMEWORK_TYPES}
    facts = probe(work, probed, {name: schema["version"] for name, schema in schemas.items()})
    older = [older_schemas(work, Path(program).resolve()) for program in older_programs]

    builder = Builder(Api(work / "openapi"), table("typed-exceptions.tsv"), facts)
    described = {}
    for name in sorted(types):
        before = [(major, members_of(old[name]["block"])) for major, old in older if name in old]
        latest = kinds[kinds[name]["successor"] or name]
        builder.type = latest["type"] if latest["api_version"] == kinds[name]["api_version"] else name
        builder.probed_type = twins.get(name, name)
        block = builder.resource(latest, types[name], before)
        described[name] = {key: value for key, value in kinds[name].items() if value and key != "type"} | {"block": block}
    if builder.unmapped:
        sys.exit("\n".join(builder.unmapped))
    if builder.unused:
        sys.exit(f"these exceptions match nothing: {sorted(builder.unused)}")
    (DATA / "typed-schema.json").write_text(f'{{"types":{by_line(described)},\n"blocks":{by_line(builder.blocks)}}}\n')


def table(name):
    lines = [line for line in (DATA / name).read_text().splitlines() if not line.startswith("#")]
    return list(csv.DictReader(lines, delimiter="\t", restval=""))


def by_line(entries):
    lines = [f'"{key}":{json.dumps(value, separators=(",", ":"))}' for key, value in sorted(entries.items())]
    return "{\n" + ",\n".join(lines) + "\n}"


def provider_schemas(folder, source="hashicorp/kubernetes"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "main.tf").write_text(f'terraform {{\n required_providers {{\n kubernetes = {{ source = "{source}" }}\n }}\n}}\n')
    [provider] = terraform(folder, "providers", "schema", "-json")["provider_schemas"].values()
    return provider["resource_schemas"]


def older_schemas(work, program):
    version = re.search(r"_v([\d.]+)", program.name)[1]
    machine = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    folder = work / f"schema-{version}"
    source = "example.com/older/kubernetes"
    link = folder / "mirror" / source / version / f"{sys.platform}_{machine}" / program.name
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(program)
    return int(version.split(".")[0]), provider_schemas(folder, source)


class Api:
    """The server's OpenAPI v3 schemas."""

    def __init__(self, folder):
        self.folder, self.schemas = folder, {}
        folder.mkdir(parents=True, exist_ok=True)

    def kind(self, api_version, kind):
        saved = self.folder / f"{api_version.replace('/', '_')}.json"
        if not saved.exists():
            path = f"/openapi/v3/{'apis' if '/' in api_version else 'api'}/{api_version}"
            saved.write_bytes(subprocess.check_output(["kubectl", "get", "--raw", path]))
        schemas = json.loads(saved.read_bytes())["components"]["schemas"]
        self.schemas |= {name: schema | {"name": name.split(".")[-1]} for name, schema in schemas.items()}
        version = api_version.split("/")[-1]
        return next(self.schemas[name] for name in [*schemas, *self.schemas] if name.endswith(f".{version}.{kind}"))

    def resolve(self, schema):
        reference = schema.get("allOf", [schema])[0].get("$ref")
        return self.schemas[reference.split("/")[-1]] if reference else schema

    def element(self, schema):
        """The schema of a list's items or a map's values. Any other schema is returned as it is."""
        schema = self.resolve(schema)
        return self.resolve(schema.get("items") or schema.get("additionalProperties") or schema)

    def borrow(self, api_version, kind, path):
        schema = self.kind(api_version, kind)
        for name in path:
            schema = self.element(schema)["properties"][name]
        return schema


def property_for(name, properties):
    bare = name.replace("_", "")
    by_lower_case = {key.lower(): key for key in properties}
    plurals = [by_lower_case.get(plural) for plural in (bare + "s", bare + "es", bare[:-1] + "ies")]
    lists = [key for key in plurals if key and properties[key].get("type") == "array"]
    return by_lower_case.get(bare) or next(iter(lists), None)


class Builder:
    """Joins the provider's schema, the probes, the API and the exceptions. Equal blocks are kept once."""

    def __init__(self, api, exceptions, facts):
        self.api, self.facts, self.blocks, self.names = api, facts, {}, {}
        self.type = self.probed_type = None
        self.exceptions = defaultdict(dict)
        for row in exceptions:
            self.exceptions[row["owner"], row["attribute"]][row["class"]] = row["detail"]
        self.unused, self.unmapped = set(self.exceptions), []

    def resource(self, kind, members, before):
        owner = self.api.kind(kind["api_version"], kind["kind"]) if kind["kind"] else {"name": "Part", "properties": {}}
        if not kind["kind"] or kind["kind"] == "Node":
            borrowed = {re.sub("_", "", name): self.api.borrow(*place) for name, place in BORROWED.items()}
            owner = {"name": "Part", "properties": borrowed}
        return self.block(owner, members, (), before, inherited=None)

    def block(self, owner, members, path, before, inherited):
        fields = [self.field(owner, member, (*path, member.name), before, inherited) for member in members]
        retired = {m.name: major for major, old in sorted(before, key=lambda pair: pair[0]) for m in old}
        retired = {name: major for name, major in retired.items() if all(name != member.name for member in members)}
        block = {"fields": fields} | ({"retired": retired} if retired else {})
        text = json.dumps(block)
        if text not in self.names:
            base = owner.get("name", "Options")
            count = sum(name.split("#")[0] == base for name in self.blocks)
            self.names[text] = f"{base}#{count + 1}" if count else base
            self.blocks[self.names[text]] = block
        return self.names[text]

    def rows(self, owner, path):
        keys = [(owner.get("name"), path[-1]), ("*", ".".join(path)), (self.type, ".".join(path))]
        self.unused -= set(keys)
        return {name: detail for key in keys for name, detail in self.exceptions.get(key, {}).items()}

    def field(self, owner, member, path, before, inherited):
        rows, facts = self.rows(owner, path), dict(self.facts.get((self.probed_type, path), {}))
        properties = owner.get("properties", {})
        name = rows.pop("rename", None) or property_for(member.name, properties)
        is_sent = owner and not member.read_only and not rows.keys() & {"provider-only", "never-sent", "inline"}
        if is_sent and not name:
            self.unmapped.append(f"{self.type}: {'.'.join(path)} maps to nothing in {owner['name']}")
        schema = self.api.resolve(properties.get(name, {})) if is_sent else {}
        element = self.api.element(schema)
        own = next((name for name in UPDATES if rows.pop(name, None) is not None), None)
        inherited = own or inherited
        replaces = facts.pop("replaces", False) and own != "update-ignored" or inherited == "replaces"
        traits = {
            "block": member.is_block, "required": member.required, "read-only": member.read_only,
            "computed": member.computed, "replaces": replaces,
            "update-ignored": inherited == "update-ignored" and not replaces,
            "api-list": schema.get("type") == "array", "sensitive": bool(member.traits),
        }
        field = {"name": member.name, "api": name if is_sent else None, "container": member.container}
        field |= {"scalar": member.scalar, "wire": wire(member, element, rows), "most": member.most} | facts
        field |= {name.replace("-", "_"): rows.pop(name, None) for name in ("sent-if", "conflicts", "filled-in")}
        field["traits"] = sorted({trait for trait, holds in traits.items() if holds} | rows.keys())
        same = [(major, m) for major, old in before for m in old if m.name == member.name]
        field |= differences_before(member, same)
        if member.members is not None:
            inside = [(major, m.members) for major, m in same if m.members is not None]
            below = owner if "inline" in rows else element or self.renamed_away(is_sent, properties, member)
            field["block"] = self.block(below, member.members, path, inside, inherited)
        return {key: value for key, value in field.items() if value is not None and value != []}

    @staticmethod
    def renamed_away(is_sent, properties, member):
        """A block that the successor's API lacks has only renamed members; one that is not sent has none to map."""
        return {"name": "Retired", "properties": {}} if is_sent and member.name not in properties else {}


def wire(member, element, rows):
    """How a scalar is converted for the API, or None if it is sent as it is."""
    for explicit in ("octal", "encoded"):
        if rows.pop(explicit, None) is not None:
            return explicit
    if member.scalar == "string" and element.get("type") == "integer":
        return "integer"
    if element.get("format") == "byte":
        return "bytes"
    return {"IntOrString": "int-or-string", "Quantity": "quantity"}.get(element.get("name"))


def differences_before(member, same):
    """The last major versions in which the member could be left out, or written in another form."""
    def form(m):
        return m.is_block, {"set": "list"}.get(m.container, m.container), m.scalar if m.scalar != "string" else None

    def accepts_other(old):
        return form(old)[:2] != form(member)[:2] or form(old) != form(member) and member.scalar != "string"

    tests = {
        "optional_until": lambda old: member.required and not old.required,
        "reshaped_until": lambda old: accepts_other(old) or member.read_only and not old.read_only,
    }
    return {key: max((major for major, old in same if test(old)), default=None) for key, test in tests.items()}


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])

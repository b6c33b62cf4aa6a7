"""Asks the real provider what its published schema leaves out, through `terraform validate` and `terraform plan`.

Each probe is one configuration that holds every attribute of every type. Nothing is applied. The provider takes
several minutes to report an error for every validated attribute.
"""

import json
import re
import subprocess
from collections import defaultdict, namedtuple

# A block or an attribute. `members` is None unless it nests; `container` is None for a single value.
Member = namedtuple("Member", "name container scalar members is_block required computed read_only most traits")

# Validators skip a value that is not known yet, and a plan counts it as changed.
UNKNOWN = "terraform_data.unknown.id"

CHECKS = [
    (r"to be one of (\[.*\]), got", lambda m: {"one_of": re.findall(r'"([^"]*)"', m[1])}),
    (r"(?:in the range \(|must be between )(-?\d+)(?: - | and )(\d+)", lambda m: {"min": int(m[1]), "max": int(m[2])}),
    (r"(?:at least \(|greater than or equal to )(\d+)", lambda m: {"min": int(m[1])}),
    (r"must be greater than 0", lambda _: {"min": 1}),
    (r"valid port number or 0", lambda _: {"min": 0, "max": 65535}),
    (r"valid port number,", lambda _: {"min": 1, "max": 65535}),
    (r"name a lowercase RFC 1123 subdomain", lambda _: {"format": "subdomain"}),
    (r"generate_name a lowercase RFC 1123 label", lambda _: {"format": "label-prefix"}),
    (r"to contain a valid IP", lambda _: {"format": "address"}),
]


def members_of(block):
    """The attributes and blocks of a block in `terraform providers schema -json`."""
    members = [attribute_member(name, attribute) for name, attribute in block.get("attributes", {}).items()]
    for name, nested in block.get("block_types", {}).items():
        container = None if nested["nesting_mode"] == "single" else nested["nesting_mode"]
        most = nested.get("max_items") if container else 1
        required = nested.get("min_items", 0) > 0
        members.append(Member(name, container, None, members_of(nested["block"]), True, required, False, False, most, []))
    return sorted(members, key=lambda member: member.name)


def attribute_member(name, attribute):
    required, computed = attribute.get("required", False), attribute.get("computed", False)
    read_only = computed and not attribute.get("optional")
    traits = [trait for trait in ("sensitive", "write_only") if attribute.get(trait)]
    nested, container, scalar = attribute.get("nested_type"), None, attribute.get("type")
    if nested:
        container = None if nested["nesting_mode"] == "single" else nested["nesting_mode"]
    elif isinstance(scalar, list):
        container, scalar = scalar
    members = members_of(nested) if nested else None
    scalar = scalar if isinstance(scalar, str) else None
    return Member(name, container, scalar, members, False, required, computed, read_only, None, traits)


def settable(members):
    skipped = ("id", "timeouts")
    return [m for m in members if not m.read_only and m.name not in skipped and "write_only" not in m.traits]


def terraform(folder, *arguments):
    """The JSON that a command prints. The answer is kept in the folder, so a second run is instant."""
    answer = folder / f"{arguments[0]}.out"
    if not answer.exists():
        mirror = ["-plugin-dir=mirror"] if (folder / "mirror").exists() else []
        subprocess.run(["terraform", "init", *mirror], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        if arguments[0] == "show":
            plan = ["terraform", "plan", "-refresh=false", "-out=plan"]
            subprocess.run(plan, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        done = subprocess.run(["terraform", *arguments], cwd=folder, stdout=subprocess.PIPE, check=False)
        json.loads(done.stdout)
        answer.write_bytes(done.stdout)
    return json.loads(answer.read_bytes())


def write_configuration(folder, resources):
    """Takes (type, name, members, choose) for each resource.

    `choose(member, path)` gives an attribute's expression, anything true for a block, or None to leave it out.
    """
    lines = ['resource "terraform_data" "unknown" {}']

    def body(members, path, choose):
        for member in settable(members):
            below = (*path, member.name)
            chosen = choose(member, below)
            if chosen and member.is_block:
                lines.append(f"{member.name} {{")
                body(member.members, below, choose)
                lines.append("}")
            elif chosen:
                shapes = {None: "%s", "map": "{ key = %s }"}
                lines.append(f"{member.name} = {shapes.get(member.container, '[%s]') % chosen}")

    for resource_type, name, members, choose in resources:
        lines.append(f'resource "{resource_type}" "{name}" {{')
        body(members, (), choose)
        lines.append("}")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "main.tf").write_text("\n".join(lines) + "\n")


def probe(work, types, versions):
    """Maps (type, path) to the facts found. `types` maps a type to its members, `versions` to its schema version."""
    facts = defaultdict(dict)
    probe_validators(work / "validators", types, facts)
    probe_defaults(work / "defaults", types, facts)
    probe_changes(work / "changes", types, versions, facts)
    return facts


def probe_validators(folder, types, facts):
    def junk(number):
        return lambda member, _: {"string": '"?"', "number": number}.get(member.scalar, "true")

    numbers = {"low": "-1000000000", "high": "1000000000"}
    resources = [(t, name, members, junk(number)) for t, members in types.items() for name, number in numbers.items()]
    write_configuration(folder, resources)
    for diagnostic in terraform(folder, "validate", "-json")["diagnostics"]:
        # The range often points at a neighbour, but the text names the attribute.
        named = re.match(r'(?:expected )?"?([\w.]*)', diagnostic["summary"])[1]
        path = tuple(step for step in named.split(".") if not step.isdigit())
        for pattern, read in CHECKS:
            if match := re.search(pattern, diagnostic["summary"]):
                facts[diagnostic["address"].split(".")[0], path].update(read(match))


def probe_defaults(folder, types, facts):
    def only_required(member, path):
        is_one_of_two = path in (("annotations",), ("container",))
        return UNKNOWN if member.is_block or member.required or is_one_of_two else None

    def collect(resource_type, members, path, planned):
        for member in settable(members):
            value, below = planned.get(member.name), (*path, member.name)
            if member.is_block and value:
                collect(resource_type, member.members, below, value[0])
            elif not member.is_block and not member.required and not member.container and value:
                facts[resource_type, below]["default"] = value

    write_configuration(folder, [(t, "bare", members, only_required) for t, members in types.items()])
    for change in terraform(folder, "show", "-json", "plan")["resource_changes"]:
        if change["type"] in types:
            collect(change["type"], types[change["type"]], (), change["change"]["after"])


def probe_changes(folder, types, versions, facts):
    """Changes every attribute of a full state, and removes one block of each pair."""

    def recorded(resource_type, members):
        instance = {"schema_version": versions[resource_type], "attributes": {**full_state(members), "id": "a/b"}}
        provider = 'provider["hashicorp/kubernetes"]'
        return {"mode": "managed", "type": resource_type, "name": "full", "provider": provider, "instances": [instance]}

    def everything(member, _):
        return None if member.name.endswith("_wo_revision") else UNKNOWN

    write_configuration(folder, [(t, "full", members, everything) for t, members in types.items()])
    state = {"version": 4, "serial": 1, "lineage": "probe", "resources": [recorded(*item) for item in types.items()]}
    (folder / "terraform.tfstate").write_text(json.dumps(state))
    for change in terraform(folder, "show", "-json", "plan")["resource_changes"]:
        for path in change["change"].get("replace_paths", []):
            facts[change["type"], tuple(step for step in path if isinstance(step, str))]["replaces"] = True


def full_state(members, doubled=True):
    def value(member):
        if member.is_block:
            # The provider fails on an empty block among a volume's sources.
            doubles = doubled and member.name != "persistent_volume_source"
            return [full_state(member.members, doubles)] + ([{}] if doubles else [])
        one = {"string": "7", "number": 7}.get(member.scalar, True)
        return {None: one, "map": {"key": one}}.get(member.container, [one])

    # An immutable ConfigMap or Secret is replaced on any change.
    return {member.name: value(member) for member in settable(members) if member.name != "immutable"}

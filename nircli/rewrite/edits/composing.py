"""Joining two models, the first's Outputs to the second's Inputs."""

from collections.abc import Iterable, Iterator, Sequence

from nircli.compare.tensors.values import tensors_equal
from nircli.errors import listing, suggest
from nircli.frameworks import record
from nircli.model.editable import EditableGraph
from nircli.model.graph import Edge, Graph
from nircli.model.node import ID_FIELD, Node
from nircli.model.ops import AddEdge, PutNode, RemoveNode, SetFields
from nircli.model.primitives import INPUT, OUTPUT
from nircli.rewrite.draft import Draft, drafting
from nircli.rewrite.edit import Edit, Paths, Refusal, RemarkKind, follow
from nircli.rewrite.edits.making import signal_name
from nircli.rewrite.edits.selecting import connected
from nircli.rewrite.keeping import composed_record


def compose(first: Graph, second: Graph, connect: Sequence[Edge] = ()) -> Edit:
    """Feed `second` from `first`. The result keeps the first's version, metadata and ids."""
    with drafting(first, f"feed {second.label} from the Outputs") as draft:
        connections = _connections(first, second, connect)
        outputs = dict.fromkeys(output for output, _ in connections)
        inputs = dict.fromkeys(user for _, user in connections)
        level = draft.level("")
        # Remove the joined Outputs first, so that their names are free for the second model.
        feeding = {name: [p for p in level.producers(name) if p not in outputs] for name in outputs}
        draft.apply(*(RemoveNode("", name, bypass=True) for name in outputs))
        names = _add_second(draft, level, second)
        for output, user in connections:
            draft.apply(*(AddEdge("", producer, names[user]) for producer in feeding[output]))
        draft.apply(*(RemoveNode("", names[name], bypass=True) for name in inputs))

        on_path = connected(level, INPUT) & connected(level, OUTPUT)
        if not on_path:
            cause = "no path would lead from an Input to an Output"
            raise Refusal(cause, hint="`nir check` on both, or another --connect")
        draft.note(RemarkKind.JOINED, "", (f"{output} → {user}" for output, user in connections))
        first_names = {name: name for name in first.order if name not in outputs}
        draft.moved |= _prune(draft, first, first_names, on_path)
        second_names = {name: names[name] for name in second.order if name not in inputs}
        second_moved = _prune(draft, second, second_names, on_path)

        second_paths = follow(second, draft.result(), second_moved)
        unscored = _score_by_the_second(draft, second, second_paths)
        draft.note(RemarkKind.NO_PLACE, first.label, (*_fields_of_ports(first, outputs), *unscored))
        lost = (*_only_in_second(draft.result(), second), *_fields_of_ports(second, inputs))
        draft.note(RemarkKind.NO_PLACE, second.label, (x for x in lost if x != record.READOUT))
        return draft.edit([(second, second_paths)])


def _score_by_the_second(draft: Draft, second: Graph, second_paths: Paths) -> list[str]:
    """The answers now come from the second model. Return what the first recorded of its own."""
    first, theirs = draft.before, set(second_paths.values())
    dropped = [name for name in (record.READOUT, record.DECODE) if name in first.fields]
    for path, _ in list(record.nodes_with(draft.result(), record.READOUT)):
        if path not in theirs:
            draft.apply(SetFields(path, {record.READOUT: None}))
            dropped.append(f"{record.READOUT} of {path}")
    if fields := composed_record(first, second, second_paths):
        draft.apply(SetFields("", fields))
    return dropped


def _connections(first: Graph, second: Graph, connect: Sequence[Edge]) -> list[Edge]:
    """Decide which Output feeds which Input: as `connect` says, or else by their names."""
    _check_ports(first, OUTPUT, first.outputs, [output for output, _ in connect])
    _check_ports(second, INPUT, second.inputs, [user for _, user in connect])
    if connect:
        return list(dict.fromkeys(connect))
    outputs, inputs = first.outputs, second.inputs
    if len(outputs) == len(inputs) == 1:
        return [(outputs[0], inputs[0])]
    by_signal = {signal_name(INPUT, name): name for name in inputs}
    signals = {name: signal_name(OUTPUT, name) for name in outputs}
    connections = [
        (name, by_signal[signal]) for name, signal in signals.items() if signal in by_signal
    ]
    is_one_to_one = len(by_signal) == len(inputs) and len(set(signals.values())) == len(outputs)
    if is_one_to_one and len(connections) == min(len(outputs), len(inputs)):
        return connections
    raise Refusal(
        f"it is not clear which Output ({listing(outputs)}) feeds which Input ({listing(inputs)})",
        hint=f"--connect {outputs[0]}={inputs[0]}, once for each pair",
    )


def _check_ports(model: Graph, kind: str, ports: list[str], named: list[str]) -> None:
    if not ports:
        raise Refusal(f"{model.label} has no {kind}", hint=f"`nir check {model.label}`")
    for name in named:
        if name not in ports:
            raise Refusal(f"'{name}' is not an {kind} of {model.label}", hint=suggest(name, ports))


def _add_second(draft: Draft, level: EditableGraph, second: Graph) -> dict[str, str]:
    """Add the second model's nodes and edges, and return their new names. Only clashes change."""
    names = {}
    for name in sorted(second.users, key=lambda name: (level.free_name(name) != name, name)):
        is_blocked = "/" in name and name.partition("/")[0] in level.nodes
        names[name] = level.free_name(name.replace("/", ".") if is_blocked else name)
        # A missing node gets a placeholder, so that its name is not given to another node.
        draft.apply(PutNode("", names[name], draft.ids.admit(second.nodes.get(name, Node("")))))
    draft.apply(
        *(RemoveNode("", names[name]) for name in second.users.keys() - second.nodes.keys())
    )
    draft.apply(*(AddEdge("", names[source], names[target]) for source, target in second.edges))
    return names


def _prune(
    draft: Draft, model: Graph, names: dict[str, str], on_path: set[str]
) -> dict[str, str | None]:
    """Remove this model's nodes that are on no path. Return each node's new name, or None."""
    kept = {old: new for old, new in names.items() if new in on_path}
    origins = (old if old == new else f"{old} as {new}" for old, new in kept.items())
    draft.note(RemarkKind.ORIGIN, model.label, origins)
    draft.note(RemarkKind.OFF_PATH, model.label, (old for old in names if old not in kept))
    draft.apply(*(RemoveNode("", new) for old, new in names.items() if old not in kept))
    return {name: kept.get(name) for name in model.nodes}


def _fields_of_ports(model: Graph, ports: Iterable[str]) -> Iterator[str]:
    """Name the metadata that is lost when these ports are removed."""
    for name in ports:
        port = model.nodes[name]
        fields = [field for field in port.fields if field not in ("shape", ID_FIELD)]
        for field in (*fields, *map("@".join, port.attributes)):
            yield f"{field} of {name}"


def _only_in_second(first: Graph, second: Graph) -> Iterator[str]:
    """Name the second model's own metadata, where the first does not have the same."""
    ours, theirs = (
        model.envelope.extras if model.envelope else Node("") for model in (first, second)
    )
    yield from _different_fields(first, second)
    yield from (f"/{name}" for name in _different_fields(ours, theirs))


def _different_fields(ours: Node, theirs: Node) -> Iterator[str]:
    for name, tensor in theirs.fields.items():
        if not tensors_equal(ours.fields.get(name), tensor):
            yield name
    for key, tensor in theirs.attributes.items():
        if not tensors_equal(ours.attributes.get(key), tensor):
            yield "@".join(key)

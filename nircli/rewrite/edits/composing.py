"""Joining two models, the first's Outputs to the second's Inputs."""

from collections.abc import Iterator, Sequence

from nircli.compare.tensors.values import tensors_equal
from nircli.errors import listing, suggest
from nircli.model.editable import EditableGraph
from nircli.model.graph import Edge, Graph
from nircli.model.node import ID_FIELD, Node
from nircli.model.ops import AddEdge, PutNode, RemoveNode
from nircli.model.primitives import INPUT, OUTPUT
from nircli.rewrite.draft import Draft, drafting
from nircli.rewrite.edit import Edit, Refusal, RemarkKind, follow
from nircli.rewrite.edits.making import signal_name
from nircli.rewrite.edits.selecting import connected


def compose(first: Graph, second: Graph, connect: Sequence[Edge] = ()) -> Edit:
    """The result keeps the first model's version, metadata and ids."""
    with drafting(first, f"feed {second.label} from the Outputs") as draft:
        joints = _joints(first, second, connect)
        outputs, inputs = (dict.fromkeys(joint[end] for joint in joints) for end in (0, 1))
        level = draft.level("")
        # The joined Outputs go first, so that the second model's nodes can have their names.
        feeding = {name: [p for p in level.producers(name) if p not in outputs] for name in outputs}
        draft.apply(*(RemoveNode("", name, bypass=True) for name in outputs))
        names = _bring_in(draft, level, second)
        for output, user in joints:
            draft.apply(*(AddEdge("", producer, names[user]) for producer in feeding[output]))
        draft.apply(*(RemoveNode("", names[name], bypass=True) for name in inputs))

        on_path = connected(level, INPUT) & connected(level, OUTPUT)
        if not on_path:
            cause = "no path would lead from an Input to an Output"
            raise Refusal(cause, hint="`nir check` on both, or another --connect")
        draft.note(RemarkKind.JOINED, "", (f"{output} → {user}" for output, user in joints))
        draft.moved |= _prune(
            draft, first, {n: n for n in first.order if n not in outputs}, on_path
        )
        brought = _prune(
            draft, second, {n: names[n] for n in second.order if n not in inputs}, on_path
        )
        ports = [(first, outputs), (second, inputs)]
        for model, joined in ports:
            held = (f"{f} of {name}" for name in joined for f in _contents(model.nodes[name]))
            unplaced = _unshared(first, second) if joined is inputs else ()
            draft.note(RemarkKind.NO_PLACE, model.label, (*unplaced, *held))
        return draft.edit([(second, follow(second, draft.result(), brought))])


def _joints(first: Graph, second: Graph, connect: Sequence[Edge]) -> list[Edge]:
    for model, kind, ports in ((first, OUTPUT, first.outputs), (second, INPUT, second.inputs)):
        if not ports:
            raise Refusal(f"{model.label} has no {kind}", hint=f"`nir check {model.label}`")
        for name in (joint[kind == INPUT] for joint in connect):
            if name not in ports:
                raise Refusal(
                    f"'{name}' is not an {kind} of {model.label}", hint=suggest(name, ports)
                )
    if connect:
        return list(dict.fromkeys(connect))
    outputs, inputs = first.outputs, second.inputs
    if len(outputs) == len(inputs) == 1:
        return [(outputs[0], inputs[0])]
    by_signal = {signal_name(INPUT, name): name for name in inputs}
    signals = {name: signal_name(OUTPUT, name) for name in outputs}
    joints = [(name, by_signal[signal]) for name, signal in signals.items() if signal in by_signal]
    is_one_to_one = len(by_signal) == len(inputs) and len(set(signals.values())) == len(outputs)
    if is_one_to_one and len(joints) == min(len(outputs), len(inputs)):
        return joints
    raise Refusal(
        f"which Output ({listing(outputs)}) feeds which Input ({listing(inputs)}) is a guess",
        hint=f"--connect {outputs[0]}={inputs[0]}, once for each pair",
    )


def _bring_in(draft: Draft, level: EditableGraph, second: Graph) -> dict[str, str]:
    """Each of the second model's names, and what it is called now. Only those that clash change."""
    names = {}
    for name in sorted(second.users, key=lambda name: (level.free_name(name) != name, name)):
        is_blocked = "/" in name and name.partition("/")[0] in level.nodes
        names[name] = level.free_name(name.replace("/", ".") if is_blocked else name)
        # A name that only an edge mentions is held until every name is given.
        draft.apply(PutNode("", names[name], draft.ids.admit(second.nodes.get(name, Node("")))))
    draft.apply(
        *(RemoveNode("", names[name]) for name in second.users.keys() - second.nodes.keys())
    )
    draft.apply(*(AddEdge("", names[source], names[target]) for source, target in second.edges))
    return names


def _prune(
    draft: Draft, model: Graph, names: dict[str, str], on_path: set[str]
) -> dict[str, str | None]:
    """Drop this model's nodes that lie on no path, and say what became of each."""
    kept = {old: new for old, new in names.items() if new in on_path}
    origins = (old if old == new else f"{old} as {new}" for old, new in kept.items())
    draft.note(RemarkKind.ORIGIN, model.label, origins)
    draft.note(RemarkKind.OFF_PATH, model.label, (old for old in names if old not in kept))
    draft.apply(*(RemoveNode("", new) for old, new in names.items() if old not in kept))
    return {name: kept.get(name) for name in model.nodes}


def _contents(joined_port: Node) -> Iterator[str]:
    yield from (name for name in joined_port.fields if name not in ("shape", ID_FIELD))
    yield from map("@".join, joined_port.attributes)


def _unshared(first: Graph, second: Graph) -> Iterator[str]:
    """What the second model holds besides its nodes, where the first does not hold the same."""
    extras = (model.envelope.extras if model.envelope else Node("") for model in (first, second))
    for prefix, (ours, theirs) in (("", (first, second)), ("/", tuple(extras))):
        for name, tensor in theirs.fields.items():
            if not tensors_equal(ours.fields.get(name), tensor):
                yield prefix + name
        for key, tensor in theirs.attributes.items():
            if not tensors_equal(ours.attributes.get(key), tensor):
                yield prefix + "@".join(key)

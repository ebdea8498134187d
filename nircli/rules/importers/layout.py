"""What an importer does with a model's ports, branches, loops and names."""

from collections import Counter, deque
from collections.abc import Iterator

from nircli.circuit.circuit import Circuit
from nircli.frameworks.framework import Framework, Quirk
from nircli.frameworks.schedule import fused_layer, schedule_of, visits
from nircli.model.graph import Edge, Graph
from nircli.model.names import join
from nircli.model.primitives import OUTPUT, Family, ShapeRule
from nircli.model.summary import is_filled_with
from nircli.rules.finding import Effect
from nircli.rules.importers.prediction import Prediction
from nircli.rules.upstream.refusals import loose_ends

# A node of such a name would hide a part of `torch.nn.Module`.
_RESERVED = {"type", "forward", "train", "training", "eval", "to", "half", "float", "double", "cpu"}
_RESERVED |= {"cuda", "apply", "modules", "children", "parameters", "buffers", "graph", "compile"}
_ONE_OF_EACH = "`nir extract`, to keep one"


def layout_predictions(circuit: Circuit, framework: Framework) -> Iterator[Prediction]:
    is_sweep = Quirk.BUILDS_IN_NAME_ORDER in framework.quirks
    for path, level in circuit.root.levels():
        if framework.fuses_loops and path:
            yield from _fused(path, level)
            continue
        if Quirk.USES_NIR_READ in framework.quirks:
            yield from _names(path, level)
        if is_sweep or framework.is_depth_first:
            yield from _ports(path, level, is_sweep)
        if is_sweep:
            yield from _sweep(path, level, circuit)
    if framework.is_depth_first:
        yield from _depth_first(circuit, framework)
    for source in (
        sorted({source for source, _ in circuit.late})
        if not framework.loops_start_with_bias
        else ()
    ):
        bias = circuit.nodes[source].fields.get("bias")
        is_ignored = framework.fuses_loops and source not in circuit.root.nodes
        if bias and not is_ignored and not is_filled_with(bias, 0):
            yield Prediction(
                Effect.CONVENTION,
                source,
                "leaves out a loop's bias at the first step",
                field="bias",
            )


def _names(path: str, level: Graph) -> Iterator[Prediction]:
    spellings = Counter(name.replace(".", "_") for name in level.nodes)
    for name in level.order:
        if name in _RESERVED or spellings[name.replace(".", "_")] > 1:
            why = (
                "torch has a use for that name"
                if name in _RESERVED
                else "with _ for . it is another's"
            )
            yield Prediction(
                Effect.REFUSED, join(path, name), f"cannot use this name: {why}", "`nir rename`"
            )


def _fused(path: str, level: Graph) -> Iterator[Prediction]:
    if (names := fused_layer(level)) is None:
        yield Prediction(
            Effect.REFUSED, path, "takes a subgraph only if it is a CubaLIF with its own weights"
        )
        return
    entry, neuron, weights, last = names
    if Counter(level.edges) != Counter(
        [(entry, neuron), (neuron, weights), (weights, neuron), (neuron, last)]
    ):
        yield Prediction(
            Effect.CHANGED, path, "ignores this subgraph's edges, and makes it one recurrent layer"
        )
    if (bias := level.nodes[weights].fields.get("bias")) and not is_filled_with(bias, 0):
        yield Prediction(
            Effect.CHANGED,
            join(path, weights),
            "ignores the bias of a layer's own weights",
            field="bias",
        )


def _ports(path: str, level: Graph, is_sweep: bool) -> Iterator[Prediction]:
    """`nir.read` gives a port to every loose end."""
    effect = Effect.REFUSED if is_sweep else Effect.DROPPED
    inputs, outputs = loose_ends(level)
    for name in [name for name in inputs if name not in level.inputs[:1]][not level.inputs :]:
        text = (
            "raises an error on a second Input" if is_sweep else "runs only what one Input reaches"
        )
        source = "" if name in level.inputs else ", and this node has none of its own"
        yield Prediction(effect, join(path, name), text + source, _ONE_OF_EACH)
    for name in [name for name in outputs if name not in level.outputs[:1]][not level.outputs :]:
        if name in level.outputs:
            text = "hangs on a second Output" if is_sweep else "returns only one Output"
            yield Prediction(effect, join(path, name), text, _ONE_OF_EACH)
        elif is_sweep:
            yield Prediction(effect, join(path, name), "hangs on a node that leads to no Output")
    for name in level.outputs if is_sweep else ():
        if len(level.producers[name]) > 1:
            yield Prediction(
                Effect.DROPPED, join(path, name), "does not add up the edges into an Output"
            )


def own_loops(level: Graph) -> Iterator[Edge]:
    """Yield each layer of spiking, leaky neurons, with dense weights that serve only its loop."""
    for name in level.order:
        node, users = level.nodes[name], level.users[name]
        if node.rule is ShapeRule.DENSE and len(users) == 1 and users == level.producers[name]:
            neuron = level.nodes.get(users[0])
            if neuron and neuron.is_a(Family.LEAKY) and neuron.is_a(Family.SPIKING):
                yield users[0], name


def _sweep(path: str, level: Graph, circuit: Circuit) -> Iterator[Prediction]:
    """It builds nodes in the order of their names from the Input's on, and puts off any that must
    wait for a source. A source in a loop with it is read a step late instead."""
    own = [] if path else list(own_loops(level))
    for neuron, weights in own:
        text = f"raises an error on this layer's loop through {weights}, or wires its input wrongly"
        yield Prediction(Effect.DROPPED, neuron, text)
    if own or not level.inputs or len(level.users) > len(level.nodes):
        return
    names = sorted(level.nodes, key=lambda name: name.encode(errors="surrogateescape"))
    start = names.index(level.inputs[0])
    queue = deque(name for name in names[start:] + names[:start] if name not in level.outputs)
    loop = {p: number for number, part in enumerate(circuit.loops) for p in part}

    def loop_of(name: str) -> int | None:
        node = level.nodes[name]
        ports = node.inputs[:1] if isinstance(node, Graph) else []
        return loop.get(join(join(path, name), *ports) if ports else join(path, name))

    built, late, put_off, waited = set[str](), set[Edge](), set[str](), 0
    while queue and waited < len(queue):
        sources = set(level.producers[name := queue.popleft()])
        behind = {
            s for s in sources - built if sources - {s} and loop_of(s) == loop_of(name) is not None
        }
        if sources - built - behind:
            queue.append(name)
            put_off.add(name)
            waited += 1
        else:
            built.add(name)
            late |= {(join(path, source), join(path, name)) for source in behind}
            waited = 0
    for name in (
        name for name in level.order if name in put_off and isinstance(level.nodes[name], Graph)
    ):
        text = (
            "raises an error on a subgraph whose name sorts before that of a node that leads to it"
        )
        yield Prediction(Effect.REFUSED, join(path, name), text)
    if queue:
        yield Prediction(
            Effect.REFUSED,
            join(path, queue[0]),
            "hangs on a loop that nothing feeds",
            "`nir remove`",
        )
    edges = {(join(path, a), join(path, b)) for a, b in level.edges}
    meant = {wire.edge for wire in circuit.wires if wire[:2] in circuit.late} & edges
    for _, target in sorted(late ^ meant)[:1] if not queue else ():
        text = (
            "cuts this loop where its names happen to say, since edges meet at several of its nodes"
        )
        yield Prediction(Effect.CONVENTION, target, text, "a loop that is fed at one node")


def _depth_first(circuit: Circuit, framework: Framework) -> Iterator[Prediction]:
    schedule = schedule_of(circuit, framework)
    fused = {
        p
        for p, level in circuit.root.levels()
        if p and framework.fuses_loops and fused_layer(level)
    }
    in_loop = {path for loop in circuit.loops for path in loop}
    for path, feeds in schedule.feeds.items():
        for source, is_late in feeds if circuit.root.split(path)[0] not in fused else ():
            if is_late and (source, path) not in circuit.late:
                text = f"runs it before {source}, so that signal arrives a step late"
                hint = (
                    "a loop that is fed at one node"
                    if {source, path} <= in_loop
                    else "a model whose branches do not rejoin, or snnTorch"
                )
                yield Prediction(Effect.CHANGED, path, text, hint)
    if circuit.inputs and (unrun := [path for path in circuit.nodes if path not in schedule.feeds]):
        alive = circuit.alive
        for path in [path for path in unrun if path in alive and path in in_loop][:1]:
            yield Prediction(
                Effect.DROPPED, path, "leaves out a loop that no Input reaches", "`nir remove`"
            )
    for path, level in circuit.root.levels():
        inside = [p for p in visits(level, path, framework) if circuit.root.split(p)[0] == path]
        if inside and level.outputs and circuit.root[inside[-1]].type != OUTPUT:
            text = "returns this node's signal in place of the Output's, since it visits it last"
            yield Prediction(Effect.CHANGED, inside[-1], text)

"""`nir diff --run`: what the difference between two models does."""

from collections.abc import Mapping
from dataclasses import replace

from nircli.circuit.circuit import Circuit
from nircli.compare.behaviour import Behaviour
from nircli.frameworks.reading import ReadingOptions, with_one_time_step
from nircli.frameworks.resets import given_resets, layers_that_reset, split_reset
from nircli.model.selectors import matching
from nircli.simulate.program import program_under
from nircli.workflows.blaming import blame_of
from nircli.workflows.comparison import Comparison, not_run, set_up_partner
from nircli.workflows.evidence import (
    depends_on_the_origin,
)
from nircli.workflows.overlays import behaviour_plots
from nircli.workflows.planning import RunPlan, check_gate
from nircli.workflows.preparing import (
    Setup,
    samples_for,
    set_up,
    with_recorded_bin,
)
from nircli.workflows.side_by_side import paired_ports


def behaviour_of(
    old: Circuit,
    new: Circuit,
    pairs: Mapping[str, str],
    plan: RunPlan,
    changed: Mapping[str, str | None],
) -> Behaviour:
    """Run two models on the same data, and compare what they do.

    `changed` has the nodes to blame, each with its partner in `new` if it has one.
    """
    a = set_up(old, plan.readings[0], plan.readout, plan.decode)
    b = set_up_partner(
        a,
        new,
        _with_resets_followed(plan.readings[1], old, new, pairs),
        pairs,
        plan.readout,
        plan.decode,
    )
    a, b = _with_one_time_step(a, b)
    ports = paired_ports(a.program, b.program, pairs)
    if isinstance(ports, str):
        return not_run(a, b, plan.gate, ports)
    samples = samples_for(a, with_recorded_bin(plan.data, old.root, new.root))
    check_gate(plan.gate, samples)
    comparison = Comparison(a, b, pairs, samples, plan.gate)
    comparison.require_evidence()
    result = _with_other_origins(comparison)
    if plan.blames:
        result = replace(
            result, blame=blame_of(a, b, changed, samples, comparison.answers[0], result)
        )
    plots = behaviour_plots(result, comparison.jobs[0], comparison.pairing, samples)
    return replace(result, plots=plots)


def _with_other_origins(comparison: Comparison) -> Behaviour:
    """Compare again for each other framework that writes the same files. The verdict must hold."""
    (a, b), result = comparison.setups, comparison.result
    others = a.other_origins(), b.other_origins()
    accuracies = {}
    for name in others[0] | others[1]:
        again = Comparison(
            others[0].get(name, a),
            others[1].get(name, b),
            comparison.pairs,
            comparison.samples,
            comparison.gate,
        )
        if again.result.passes != result.passes:
            unsure = a if name in others[0] else b
            assumed = unsure.program.framework.name
            passing, failing = (assumed, name) if result.passes else (name, assumed)
            raise depends_on_the_origin(
                f"cannot tell how {unsure.label} was trained",
                assumed,
                name,
                f"the gate passes if it was trained in {passing}, and fails if in {failing}",
            )
        if again.result.accuracy:
            accuracies[name] = again.result.accuracy
    return replace(result, other_accuracies=accuracies)


def _with_one_time_step(a: Setup, b: Setup) -> tuple[Setup, Setup]:
    readings = with_one_time_step(a.program.reading, b.program.reading)
    first, second = (
        setup
        if reading is setup.program.reading
        else replace(setup, program=program_under(setup.circuit, reading))
        for setup, reading in zip((a, b), readings, strict=True)
    )
    return first, second


def _with_resets_followed(
    options: ReadingOptions, old: Circuit, new: Circuit, pairs: Mapping[str, str]
) -> ReadingOptions:
    """A `--reset` may select layers by their names in A. In B it is then for their partners."""
    layers = set(layers_that_reset(new.root)) if options.reset else set()
    texts = []
    for text in options.reset:
        selector, kind = split_reset(text)
        is_a_path = selector is not None and selector in old.root and selector in pairs
        if selector is None or (not is_a_path and matching(new.root, selector)):
            texts.append(text)
        else:
            partners = (pairs.get(path) for path in given_resets(old.root, [text]))
            texts += [f"{path}={kind}" for path in partners if path in layers]
    return replace(options, reset=texts)

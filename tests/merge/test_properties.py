"""Seeded merges of random edits, against the facts that each edit is known to have changed."""

import random
from collections import Counter

from nircli.compare.diff import diff_paired
from nircli.compare.digest import model_digest
from nircli.merge.three_way import merge_graphs, merge_reports
from nircli.merge.versions import OURS, THEIRS
from nircli.render.terminal.merge import merge_lines
from tests.support.history import (
    applied,
    as_graph,
    changes,
    edited,
    paths,
    random_model,
    read_facts,
)

SHARED_NAMES = ("n1", "n2", "n3", "x", "y")


def histories(count, edits=4, names=None):
    for seed in range(count):
        rng = random.Random(seed)
        base = random_model(rng)
        yield seed, base, *(edited(base, rng, tag, rng.randint(1, edits), names) for tag in "ot")


def merged(*versions):
    return merge_graphs(*map(as_graph, versions))


def merged_with_true_pairs(base, ours, theirs, prefer=None):
    ancestor, reports = as_graph(base, stamped=True), {}
    for branch, side in ((OURS, ours), (THEIRS, theirs)):
        new = paths(side)
        pairs = {path: new[key] for key, path in paths(base).items() if key in new}
        reports[branch] = diff_paired(ancestor, as_graph(side, stamped=True), pairs)
    return merge_reports(reports, dict.fromkeys(reports, frozenset()), prefer)


def footprint(base, side):
    """The nodes whose own facts or edges changed, and the graphs around them."""
    keys = {key for fact in changes(base, side) for key in (fact[0], fact[-1])}
    parents = {fact[0]: value for fact, value in (base | side).items() if fact[1] == "parent"}
    keys &= parents.keys()
    for _ in range(2):
        keys |= {parents[key] for key in keys} & parents.keys()
    return keys


def test_an_unchanged_side_or_an_equal_one_gives_the_other():
    for seed, base, side, _ in histories(25, edits=6, names=SHARED_NAMES):
        wanted = model_digest(as_graph(side))
        for ours, theirs in ((side, base), (base, side), (side, side)):
            result = merged(base, ours, theirs).graph
            assert result is not None and model_digest(result) == wanted, seed


def test_disjoint_edits_give_both_in_either_order():
    tried = 0
    for seed, base, ours, theirs in histories(90, edits=2):
        if footprint(base, ours) & footprint(base, theirs):
            continue
        wanted = applied(base, changes(base, ours), changes(base, theirs))
        for sides in ((ours, theirs), (theirs, ours)):
            assert read_facts(merged_with_true_pairs(base, *sides).graph) == wanted, seed
            result = merged(base, *sides).graph
            assert result is not None, seed
            assert model_digest(result) == model_digest(as_graph(wanted)), seed
        tried += 1
    assert tried > 30


def test_no_edit_is_lost_and_none_made_up_without_a_conflict():
    outcomes = Counter()
    for seed, base, ours, theirs in histories(150, edits=5, names=SHARED_NAMES):
        merge = merged_with_true_pairs(base, ours, theirs)
        outcomes[merge.graph is not None] += 1
        assert merge_lines(merge, "out.nir")
        if merge.graph is not None:
            found, edits = read_facts(merge.graph), (changes(base, ours), changes(base, theirs))
            assert found == applied(base, *edits) == applied(base, *reversed(edits)), seed
    assert min(outcomes.values()) > 30


def test_no_new_value_or_name_is_lost_when_the_pairing_has_to_be_found():
    clean = 0
    for seed, base, ours, theirs in histories(40, edits=5):
        one, other = merged(base, ours, theirs).graph, merged(base, theirs, ours).graph
        assert (one is None) == (other is None), seed
        if one is None:
            continue
        assert model_digest(one) == model_digest(other), seed
        found = {path.rpartition("/")[2] for path in one}
        found |= {value.read().item() for _, node in one.walk() for value in node.fields.values()}
        for side in (ours, theirs):
            new = {v for fact, v in changes(base, side).items() if fact[1] in ("name", "field")}
            assert new - {None} <= found, seed
        clean += 1
    assert clean > 12


def test_a_preference_settles_everything_and_keeps_each_edit_of_its_side():
    settled = 0
    for seed, base, ours, theirs in histories(100, edits=6, names=SHARED_NAMES):
        merge = merged_with_true_pairs(base, ours, theirs, OURS)
        assert merge.graph is not None, seed
        found = read_facts(merge.graph)
        assert applied(found, changes(base, ours)) == found, seed
        assert all(
            value in (ours.get(f), theirs.get(f)) or f[1] == "name" for f, value in found.items()
        )
        assert found == read_facts(merged_with_true_pairs(base, theirs, ours, THEIRS).graph), seed
        assert merge_lines(merge, "out.nir")
        settled += any(decision.conflict for decision in merge.decisions)
    assert settled > 30

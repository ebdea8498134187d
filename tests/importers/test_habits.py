"""What the recorded cases do not show by themselves: which node is named, and what is renamed."""

import numpy as np
import pytest

import nircli
from nircli.frameworks.framework import Kind, Quirk, built_in_frameworks, load_framework
from tests.importers.cases import CASES, IMPORTERS, input_for, port_of, recorded, short
from tests.support.models import FIXTURES, write

DOCS = FIXTURES.parent / "docs"


def reasons(name, like):
    findings = nircli.check(
        write("m.nir", CASES[name](like)), target=like, trained_in="nir"
    ).findings
    return {each.reason: each for each in findings}


@pytest.mark.parametrize("like", ["norse", "sinabs", "rockpool"])
@pytest.mark.parametrize("name", ["two_outputs", "two_outputs_the_other_way"])
def test_the_output_that_is_not_named_is_the_one_that_the_importer_returns(name, like):
    (kept,) = {"output", "second"} - {reasons(name, like)["depth-first"].node}
    ours = nircli.run("m.nir", input_for(CASES[name](like)), like="nir").arrays[kept]
    assert np.allclose(short(ours), recorded()[f"{like}: {name}"]["stored"], 1e-4)


@pytest.mark.parametrize(
    ("name", "like"),
    [
        ("skip_connection", "spyx"),
        ("scale", "spyx"),
        ("lone_threshold", "spyx"),
        ("subgraph_with_other_edges", "rockpool"),
        ("recurrent_subgraph_with_a_bias", "rockpool"),
    ],
)
def test_a_port_from_an_importer_keeps_what_that_importer_made_of_the_file(name, like):
    tree = CASES[name](like)
    edit = port_of(write("m.nir", tree), like, like=like, trained_in=None)
    for model in ("m.nir", edit.after):
        ours = nircli.run(model, input_for(tree), like=like).output
        assert np.allclose(short(ours), recorded()[f"{like}: {name}"]["stored"], 1e-4)


@pytest.mark.parametrize(
    ("name", "like", "words"),
    [
        ("if_with_r_of_one", "snntorch", "leak by a tenth"),
        ("gain_for_each_neuron", "snntorch", "least gain"),
        ("tau_under_dt", "snntorch", "clips the decay"),
        ("cuba_negative_threshold", "snntorch", "threshold of 0 or more"),
        ("if_with_a_negative_threshold", "snntorch", "threshold of 0 or more"),
        ("cuba_rest_above_zero", "norse", "synaptic current rest"),
        ("negative_threshold", "rockpool", "threshold above 0"),
        ("rest_above_zero", "rockpool", "adds v_leak"),
        ("lone_li", "rockpool", "whole number"),
    ],
)
def test_the_cause_of_a_misreading_is_given_in_words(name, like, words):
    assert any(words in each.message for each in reasons(name, like).values())


def test_a_pool_that_no_file_can_state_is_not_run():
    with pytest.raises(nircli.NirError, match="as Spyx does"):
        nircli.run(write("m.nir", CASES["padded_sum_pool"]("spyx")), like="spyx")


def test_a_recurrent_layer_becomes_one_module_of_rockpool():
    edit = port_of(write("m.nir", CASES["own_loop"]("rockpool")), "rockpool")
    assert (edit.paths["b"], edit.paths["c"]) == ("b/lif", "b/w_rec")


def test_a_reserved_name_is_renamed_and_followed():
    edit = port_of(write("m.nir", CASES["named values"]("snntorch")), "snntorch")
    assert edit.paths["values"] == "values_node" and edit.paths["z"] == "z"


@pytest.mark.parametrize("like", ["snntorch", "norse"])
def test_a_flatten_that_counts_the_batch_axis_is_a_warning_that_convert_removes(like):
    assert reasons("flatten", like)["flatten-counts-batch"].level == "warning"
    flatten = port_of("m.nir", like).after["b"]
    assert (flatten.integers("start_dim"), flatten.integers("end_dim")) == ((-3,), (-1,))


@pytest.mark.parametrize("like", ["sinabs", "rockpool"])
def test_fields_that_the_pinned_release_cannot_read_are_dropped(like):
    assert "v_reset" in reasons("newer_fields", like)["pins-nir-1.0.4"].message
    edit = port_of("m.nir", like)
    assert "v_reset" not in edit.after["b"].fields
    assert "v_reset" in {note.subject for note in edit.notes}


def test_a_port_to_the_format_states_its_time_step():
    edit = port_of(write("m.nir", CASES["linear"]("nir")), "nir", dt=0.5)
    assert edit.after.fields["metadata/dt"].read() == 0.5


def test_padding_that_the_source_ignores_is_not_ported():
    """The last place of this pool is the same with and without its padding."""
    tree = CASES["padded_sum_pool"]("norse")
    tree["nodes"]["b"] |= {"kernel_size": np.array([2, 2]), "stride": np.array([5, 5])}
    tree["nodes"]["output"]["shape"] = np.array([2, 1, 1])
    model, x = write("m.nir", tree), input_for(tree)
    source = nircli.run(model, x, like="norse").output
    assert not np.allclose(source, nircli.run(model, x, like="nir").output)
    edit = port_of(model, "nir", like="norse", trained_in=None)
    assert np.allclose(source, nircli.run(edit.after, x, like="nir").output)


def test_each_built_in_file_states_its_kind():
    kinds = {name: load_framework(name).kind for name in built_in_frameworks()}
    assert kinds == dict.fromkeys(IMPORTERS, Kind.IMPORTER) | {"nir": Kind.EQUATIONS}


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("", Kind.EQUATIONS),
        ('types = ["Affine"]', Kind.IMPORTER),
        ('quirks = ["uses-nir-read"]', Kind.IMPORTER),
        ('types = ["Affine"]\nkind = "equations"', Kind.EQUATIONS),
    ],
)
def test_the_kind_of_a_users_file(text, kind, tmp_path):
    (tmp_path / "own.toml").write_text(f"{text}\n[neurons.IF]\n")
    assert load_framework("own.toml").kind is kind


def test_every_quirk_is_documented():
    text = (DOCS / "frameworks.md").read_text(encoding="utf-8")
    assert [quirk for quirk in Quirk if f"`{quirk}`" not in text] == []

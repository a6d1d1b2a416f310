import numpy as np
import pytest

from solver import Pair
from solver.arc.corpus import load_corpus
from solver.arc.pairs import PairTable
from solver.models.headers import read_header
from solver.models.interface import Stream
from solver.training.data import load_data, split_validation
from solver.training.fingerprints import fingerprints
from tests.helpers import TINY, TINY_VIT, dataset_of, make_task, pair_json, task_json, tiny_model, write_json
from tools.plain.answers import canonical


def split(pairs):
    return split_validation(pairs, fingerprints(pairs))


def contents(pairs):
    return {canonical(pairs.pair(row)) for row in range(len(pairs))}


def test_validation_pairs_are_not_trained_on(data):
    pairs = load_corpus([data])
    training, validation = split(pairs)
    assert len(validation) == 9
    assert sorted([*training.starts, *validation.starts]) == sorted(pairs.starts)


def test_no_validation_pair_is_trained_on_through_another_source_or_view():
    demos = make_task("t", np.flipud, 0, demos=60)[0].demos
    disguised = [Pair(*(np.rot90(grid) + 3 for grid in pair)) for pair in demos[::-1]]
    training, validation = split(PairTable.from_groups([("t", demos), ("t", demos[10:]), ("copy", disguised)]))
    assert len(validation) == len(contents(validation)) == 3
    assert not contents(training) & contents(validation)
    assert len(contents(training)) == 57


def test_more_data_holds_out_no_pair_that_less_trained_on(monkeypatch):
    monkeypatch.setattr("solver.training.data.VALIDATION_PAIRS", 3)
    groups = [(str(seed), make_task("t", np.flipud, seed, demos=60)[0].demos) for seed in range(2)]
    assert not contents(split(PairTable.from_groups(groups[:1]))[0]) & contents(split(PairTable.from_groups(groups))[1])


@pytest.mark.parametrize("config", [TINY, TINY_VIT], ids=["compact", "vit"])
def test_a_group_is_drawn_in_proportion_to_its_weight(config):
    examples = dataset_of(*(make_task("t", np.flipud, seed, demos=50)[0].demos for seed in range(2))).examples
    recipe = config.offline_recipe(on_gpu=False).changed({"batch_cells": 3200, "batch": 100, "pass_size": 100})
    sampler = tiny_model(config=config).sampler(examples, recipe, Stream(0, group_weights=np.array([1.0, 3.0])))
    assert np.mean([sampler(step).passes[0].task.tolist() for step in range(10)]) == pytest.approx(0.75, abs=0.04)


def test_each_group_gets_the_weight_of_its_source_and_0_leaves_it_out(data):
    sources = [data / "t1.json", data / "05f2a901.json", data / "other.json"]
    loaded = load_data(sources, weights=[2, 0, 0.5], max_side=30, exclusions=False, task_limit=None, pair_limit=None)
    pairs = loaded.training
    found = {pairs.group_ids[group]: loaded.group_weights[group] for group in pairs.group}
    assert found == {"t1": 2, "other": 0.5}


def test_the_mix_names_sources_and_is_part_of_the_run(train, data, out):
    sources = "--data", data / "t1.json", data / "other.json"
    assert train(*sources, "--steps", 1, "--mix", "other=0.5", f"{data}/t1.json=2")[0] == 0
    assert read_header(out).training[-1]["mix"] == [2, 0.5]
    assert "another --mix" in train(*sources, "--steps", 2)[1]
    assert "names none of the sources" in train(*sources, "--steps", 2, "--mix", "typo=2")[1]


def test_the_public_formats_pack_into_what_train_would_read_from_them(cli, tmp_path):
    tasks = {name: make_task(name, np.flipud, seed, demos=4) for seed, name in enumerate(["re", "synth", "gen", "arc"])}
    pairs = {name: [*map(pair_json, task.demos)] for name, (task, _) in tasks.items()}
    oversized = {"input": [[1] * 31], "output": [[1]]}
    sources = [
        write_json(tmp_path / "re_arc" / "tasks" / "re.json", [oversized, pairs["re"][0], *pairs["re"]]).parents[1],
        write_json(tmp_path / "synth-rearc" / "synth" / "task.json", pairs["synth"]).parents[1],
        write_json(tmp_path / "gen.json", {"train": pairs["gen"][:1], "test": [], "arc-gen": pairs["gen"][1:]}),
        write_json(tmp_path / "arc.json", task_json(*tasks["arc"])),
    ]
    code, said = cli("pack", "--data", *sources, "--pairs-per-task", 3, "--out", tmp_path / "all.npz")
    assert code == 0
    assert "Passed over 1 pairs whose input" in said
    assert "12 pairs of 4 tasks" in said
    packed = load_corpus([tmp_path / "all.npz"])
    assert packed.group_ids == ("arc", "gen", "re", "synth")
    for name, (task, _) in tasks.items():
        np.testing.assert_equal([packed.pair(row) for row in packed.rows_of(name)], task.demos[:3])
    assert cli("pack", "--data", *sources, "--out", tmp_path / "all.npz")[0] == 0


def test_pack_writes_only_what_train_can_read_and_replaces_no_other_file(cli, data, tmp_path):
    np.savez(tmp_path / "mine.npz", results=np.ones(3))
    assert "is not a file of packed pairs" in cli("pack", "--data", data, "--out", tmp_path / "mine.npz")[1]
    assert list(np.load(tmp_path / "mine.npz")) == ["results"]
    assert cli("pack", "--data", data, "--out", tmp_path / "pairs")[0] == 2


def test_pack_leaves_out_pairs_whose_input_or_output_is_too_large(cli, tmp_path):
    small, large = [[1, 2]], [[1], [2], [3]]
    pairs = [{"input": x, "output": y} for x, y in [(large, small), ([[4]], large), (small, small)]]
    source = write_json(tmp_path / "a.json", pairs)
    assert cli("pack", "--data", source, "--max-side", 2, "--out", tmp_path / "small.npz")[0] == 0
    assert load_corpus([tmp_path / "small.npz"]).shapes.tolist() == [[1, 2, 1, 2]]

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models
from torch.testing import assert_close
from transformers import PreTrainedTokenizerFast, T5Config, T5ForConditionalGeneration

from solver import Pair
from tests.helpers import pair_json, write_json
from tools.position_study import __main__ as command
from tools.position_study import plan
from tools.position_study.data import Split, turned_one_way
from tools.position_study.plan import ENCODINGS, Arm
from tools.position_study.pretrained import Pretrained
from tools.position_study.summary import write_figure
from tools.position_study.tokens import SYMBOLS, encode, places
from tools.position_study.transformer import Transformer
from tools.position_study.trial import Trial, run_trial

RNG = np.random.default_rng(0)
GRIDS = [RNG.integers(0, 10, shape, np.uint8) for shape in [(2, 3), (4, 2), (1, 11)]]
SCALE = replace(plan.QUICK, width=32)


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    folder, vocabulary = tmp_path_factory.mktemp("t5"), {symbol: index for index, symbol in enumerate(f"?{SYMBOLS}")}
    PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.WordLevel(vocabulary, "?"))).save_pretrained(folder)
    T5ForConditionalGeneration(
        T5Config(vocab_size=20, d_model=16, d_kv=8, d_ff=16, num_layers=2, num_heads=2)
    ).save_pretrained(folder)
    return str(folder)


def test_tokens_and_their_places():
    grid = np.array([[1, 2], [3, 4]], np.uint8)
    assert ["".join(SYMBOLS[x] for x in encode([grid], marks)[0]) for marks in (False, True)] == [
        "s021234e",
        "s02[12][34]e",
    ]
    assert places(encode([grid], False), False).cell[0, 3:].tolist() == [[1, 0], [1, 1], [2, 0], [2, 1], [3, 0]]


@torch.no_grad()
def assert_cached_is_uncached(model, bracketed):
    source, target = encode(GRIDS, bracketed), encode(GRIDS[::-1], bracketed)
    whole = model.eval().extend(model.read(source), target, target.shape[1])
    state = model.read(source)
    stepwise = [model.extend(state, target[:, :length], 1) for length in range(1, target.shape[1] + 1)]
    assert_close(torch.cat(stepwise, 1), whole, rtol=1e-4, atol=1e-4)  # so no token's logits depend on a later one
    alone = model.extend(model.read(encode(GRIDS[:1], bracketed)), target[:1], target.shape[1])
    assert_close(alone, whole[:1], rtol=1e-4, atol=1e-4)  # nor on padding
    return whole


@pytest.mark.parametrize(
    ("size", "encoding"), [*product(["small", "decoder-only"], ENCODINGS), ("small", "column bias")]
)
def test_cached_decoding_equals_uncached_and_the_encoding_has_a_say(size, encoding):
    torch.manual_seed(0)
    model = Transformer(Arm(size, encoding, bracketed=True), SCALE.shape(size))
    with_positions = assert_cached_is_uncached(model, True)
    model.encoding, model.learned = "none", None
    assert not torch.allclose(with_positions, assert_cached_is_uncached(model, True), atol=1e-3)


def test_a_pretrained_model_decodes_alike_with_a_cache_and_feels_the_column_bias(t5):
    arms = (Arm(plan.PRETRAINED, encoding, True) for encoding in ("relative bias", "column bias"))
    plain, altered = (assert_cached_is_uncached(Pretrained(arm, t5), True) for arm in arms)
    assert not torch.allclose(plain, altered, atol=1e-3)


def test_the_models_have_the_papers_sizes():
    assert plan.PAPER.shape("large") == (512, 2024, 6, 8, True, 0.1)


def lines(count):
    for _ in range(count):
        output = np.zeros(RNG.integers(3, 6, 2), np.uint8)
        output[RNG.integers(len(output))] = RNG.integers(1, 10)
        grid = output.copy()
        grid[:, 1:-1] = 0
        yield Pair(grid, output) if RNG.random() < 0.5 else Pair(grid.T, output.T)


def test_lines_are_all_turned_one_way_and_both_ways_hold_the_same_pairs():
    pairs = list(lines(20))
    across, down = (turned_one_way(pairs, horizontal) for horizontal in (True, False))
    assert len(across) > 15
    assert all((pair.output == pair.output[:, :1]).all() for pair in across)
    assert [pair.input.T.tolist() for pair in down] == [pair.input.tolist() for pair in across]


def test_a_small_model_learns_to_write_unseen_grids_and_their_width():
    pairs = [Pair(grid, grid) for grid in (RNG.integers(0, 4, (2, RNG.integers(2, 4)), np.uint8) for _ in range(300))]
    trial, scale = Trial(Arm("small", "2D rotary"), "t", 0, None), replace(SCALE, steps=250, rate=0.01)
    assert run_trial(trial, scale, Split(pairs[30:], pairs[:30]), "cpu")["exact"] > 80


@pytest.mark.parametrize(("shift", "verdict"), [(10, "agrees"), (2, "bounded"), (-10, "disagrees")])
def test_a_claim_is_judged_seed_by_seed_among_arms_that_have_other_seeds(tmp_path, shift, verdict):
    groups = plan.figures(with_pretrained=False)["figure-3"]
    [(group, arms)] = groups.items()
    results = {Trial(Arm("small", "learned"), "t", 9, None): {}}
    for seed, (base, noise) in enumerate([(20, -1), (80, 0), (50, 1)]):
        for bar, exact in {"vertical": base, "horizontal": base + shift + noise}.items():
            loss = 2.0 ** -(exact / 10)
            results[Trial(arms[bar], "t", seed, None)] = {"exact": exact, "loss": loss, "cpu_seconds": 1}
    assert write_figure(tmp_path, "figure-3", groups, results).count(f"| {verdict} ") == 2
    gains = json.loads((tmp_path / "figure-3.json").read_text())[group]["horizontal"]["gains"]
    margin = 4.303 / 3**0.5  # Student's t for two degrees of freedom, on a deviation of 1
    for key, unit in {"exact": 1, "loss": 10}.items():
        found = [unit * gains[key][part] for part in ("low", "mean", "high")]
        assert found == pytest.approx([shift - margin, shift, shift + margin], abs=1e-3)


def test_a_pretrained_model_is_fine_tuned_in_bfloat16(t5, monkeypatch):
    monkeypatch.setenv("ARC_SOLVER_PRECISION", "bfloat16")
    arm, pairs = Arm(plan.PRETRAINED, "column bias", True, "vertical"), list(lines(4))
    trial, scale = Trial(arm, "t", 0, t5), replace(SCALE.of(arm), rate=0.01)
    before, after = (run_trial(trial, replace(scale, steps=n), Split(pairs, pairs), "cpu")["loss"] for n in (1, 4))
    assert after < before


def test_the_command_writes_its_figures_says_what_data_is_lacking_and_resumes(tmp_path, capsys):
    data = write_json(tmp_path / f"{plan.LINES_TASK}.json", list(map(pair_json, lines(60))))
    arguments = ["--data", str(data), "--out", str(tmp_path), "--quick", "--steps", "1", "--devices", "cpu"]
    arguments += ["--workers", "1", "--seeds", "2"]
    assert command.main([*arguments, "--figures", "3"]) == 0
    assert "Too little data" in capsys.readouterr().out
    for path in (tmp_path / "trials").iterdir():
        write_json(path, json.loads(path.read_text()) | {"exact": 12.5})
    assert command.main([*arguments, "--figures", "3"]) == 0
    assert json.loads((tmp_path / "figure-3.json").read_text())["medium, from scratch"]["vertical"]["exact"] == 12.5
    assert "+0.0 (+0.0 to +0.0)" in capsys.readouterr().out
    assert (tmp_path / "figure-3.svg").exists()
    assert command.main([*arguments, "--figures", "3", "--seeds", "1"]) == 0
    assert "an interval needs" in capsys.readouterr().out
    assert len(list((tmp_path / "trials").iterdir())) == 4
    write_json(tmp_path / "figure-3.json", {"mine": 1})
    assert command.main([*arguments, "--figures", "3"]) == 2
    assert command.main(arguments) == 2
    assert "68b16354 has 0 usable pairs" in capsys.readouterr().err

import re
from itertools import islice
from random import Random

import numpy as np
import pytest

from solver import Pair
from solver.arc.corpus import load_corpus, pack_corpus
from solver.arc.files import read_json
from solver.arc.pairs import PairTable
from solver.learning.exclusions import EXCLUSIONS
from solver.programs import actions, directions, object_attributes, parses
from solver.programs.algebra import trim
from solver.programs.language import Direction
from solver.programs.literals import EQUALS, Literal
from solver.programs.program import Layers, Program
from solver.programs.rules import Clip, ObjectRule, eraser
from solver.programs.sampling import acting, sampler
from solver.programs.sampling.chance import Misfit
from solver.programs.sampling.drafts import Draft
from solver.programs.sampling.parts import name_parts
from solver.programs.scene import Scene
from solver.training import sample as writing

PAIRS = 6


def dotted(seed, count=2 * PAIRS):
    """Grids of a size that no style draws, each with a red and a blue cell."""
    rng, grids = np.random.default_rng(seed), np.zeros((count, 2, 29), np.uint8)
    for grid in grids:
        grid.flat[rng.choice(grid.size, 2, replace=False)] = 1, 2
    return list(grids)


def write_pack(path, *task_ids):
    groups = [(name, [Pair(grid, grid) for grid in dotted(seed)]) for seed, name in enumerate(task_ids)]
    path.write_bytes(pack_corpus(PairTable.from_groups(groups)))
    return path


@pytest.fixture(scope="module")
def tasks():
    return list(islice(sampler.sample_tasks(Random(0), [], PAIRS), 40))


def test_each_pair_is_what_its_program_gives_for_that_input_alone(tasks):
    for task in tasks:
        assert len({pair.input.tobytes() for pair in task.pairs}) == PAIRS
        for pair in task.pairs:
            np.testing.assert_array_equal(
                task.program.run(Scene([pair.input])).grids[0], pair.output, str(task.program)
            )
            assert not np.array_equal(*pair)


def test_parts_are_words_that_tell_programs_apart(tasks):
    assert len({frozenset(task.parts) for task in tasks}) == len(tasks)
    for part in (part for task in tasks for part in task.parts):
        assert re.fullmatch(r"[-\w:,]+(@\d)?", part)
        assert not re.search(r"\b(black|blue|red|green|yellow|grey|magenta|orange|azure|maroon)\b", part)


def test_parts_name_colours_by_digit_and_number_later_rules():
    is_red = Literal(object_attributes.colour(), EQUALS, 2, False)
    step = ObjectRule(
        parses.shapes(), (is_red,), actions.step(), directions.straight(Direction.UP), Clip.ANYWHERE, None
    )
    paint = ObjectRule(parses.wholes(), (), actions.paint(), None, Clip.ANYWHERE, 3)
    program = Program((Layers((step, paint, eraser(step.parse, step.condition)), 0), trim()))
    assert " ".join(name_parts(program)) == (
        "parse:shapes test:colour test:is@2 action:step direction:straight direction:up colour:carried erase "
        "2:parse:wholes 2:action:paint 2:paint@3 op:trim op:after-rules"
    )


def test_a_ray_that_never_bounces_is_no_bouncing_ray():
    grids = [np.eye(1, 49, place, dtype=np.uint8).reshape(7, 7) for place in (16, 17, 23, 24, 25, 31)]
    draft = Draft(Program(), Scene(grids), np.arange(6), np.ones(6, bool), 4)
    choice = acting.Choice(parses.shapes(), (), np.ones(6, bool))
    assert acting.draw_rule(Random(0), draft, choice, actions.ray.terms[0])
    with pytest.raises(Misfit):
        acting.draw_rule(Random(0), draft, choice, actions.bent_ray(actions.Path.BOUNCING_OFF_SHAPES))


def test_the_seed_alone_decides_the_pack(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "SHARD_TASKS", 2)
    data, packs = write_pack(tmp_path / "data.npz", "a"), []
    for seed, workers in [(3, 1), (3, 2), (4, 1)]:
        out = tmp_path / f"{seed}-{workers}.npz"
        options = "--tasks-wanted", 5, "--pairs-wanted", PAIRS, "--seed", seed, "--workers", workers
        code, said = cli("sample", "--data", data, "--out", out, *options)
        assert code == 0, said
        assert "30 pairs of 5 tasks" in said
        pack = load_corpus([out])
        packs.append((pack.group_ids, pack.shapes.tobytes(), pack.cells.tobytes()))
    assert packs[0] == packs[1]
    assert packs[0][2] != packs[2][2]
    assert len({task_id.partition("+")[0] for task_id in packs[0][0]}) == 5
    assert all(re.match(r"sampled-3-\d+\+", task_id) for task_id in packs[0][0])


def test_inputs_come_from_the_sources_but_never_from_an_excluded_task(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(sampler, "SCATTERED_SHARE", 0.3)
    excluded = read_json(EXCLUSIONS)["tasks"]["evaluation"].split()[0]
    options = "--tasks-wanted", 12, "--pairs-wanted", PAIRS, "--out", tmp_path / "out.npz"
    assert cli("sample", "--data", write_pack(tmp_path / "data.npz", "a", excluded), *options)[0] == 0
    pack = load_corpus([tmp_path / "out.npz"])
    inputs = {pack.pair(row).input.tobytes() for row in range(len(pack))}
    assert inputs & {grid.tobytes() for grid in dotted(0)}
    assert not inputs & {grid.tobytes() for grid in dotted(1)}


def test_sources_with_too_few_inputs_are_refused(cli, tmp_path):
    code, said = cli("sample", "--data", write_pack(tmp_path / "data.npz", "a"), "--out", tmp_path / "out.npz")
    assert code == 2
    assert "no task has 24 different inputs" in said

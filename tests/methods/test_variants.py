import numpy as np
from numpy.testing import assert_array_equal

from solver import Pair, Task
from solver.grids.views import draw_variants
from solver.methods.network.variants import TaskVariants
from solver.models.paper.canvas import draw_placements
from tests.helpers import make_task
from tools.plain.answers import plain_view


def test_the_51_variants_are_the_task_and_five_symmetries_in_ten_colourings():
    variants, grid = draw_variants(np.random.default_rng(0), 51), np.arange(6).reshape(2, 3)
    expected = [np.rot90(grid, 1), np.rot90(grid, 2), np.rot90(grid, 3), np.flipud(grid), np.fliplr(grid)]
    for symmetry, wanted in zip(variants.symmetry, [grid, *expected * 10], strict=True):
        assert_array_equal(plain_view(grid, symmetry), wanted)
    assert (variants.colours == np.arange(10)).all(axis=1).tolist() == [True] * 6 + [False] * 45
    assert_array_equal(np.sort(variants.colours), np.tile(np.arange(10), (51, 1)))
    assert not variants.colours[:, 0].any()


def test_a_question_has_its_variants_demos_and_is_undone_even_with_a_colour_that_no_demo_has():
    demo = Pair(*np.array([[[1, 2, 0], [3, 3, 4]], [[5, 1, 0], [2, 2, 2]]], np.uint8))
    tasks = [make_task("a", np.flipud, 0)[0], Task("b", (demo,), (demo.input, np.arange(10, dtype=np.uint8)[None]))]
    variants = TaskVariants(tasks, 51, np.random.default_rng(0))
    questions, rows = variants.ask(0, range(51))
    tests = [grid for task in tasks for grid in task.test_inputs]
    assert len(variants.task_ids) == len(set(variants.examples.task)) == 102
    for row in rows:
        test, grid = variants.undo(row, questions.pairs.pair(row).input)
        assert_array_equal(grid, tests[test])
        if test == 1:
            [taught] = np.flatnonzero(variants.examples.task == questions.task[row])
            assert_array_equal(variants.examples.pairs.pair(taught).input, questions.pairs.pair(row).input)
            assert_array_equal(variants.undo(row, variants.examples.pairs.pair(taught).output)[1], demo.output)


def test_views_leave_room_for_an_output_that_outgrows_its_input_without_knowing_its_size():
    def ones(*shape):
        return np.ones(shape, np.uint8)

    by_rule = Task("tiled", (Pair(ones(2, 3), ones(6, 3)), Pair(ones(3, 2), ones(9, 2))), (ones(8, 5),))
    by_content = Task("counted", (Pair(ones(3, 3), ones(6, 6)), Pair(ones(3, 3), ones(12, 12))), (ones(3, 3),))
    for task, output in [(by_rule, ones(24, 5)), (by_content, ones(15, 15))]:
        questions, rows = TaskVariants([task], 1, np.random.default_rng(0)).ask(0, range(500))
        assert not questions.pairs.shapes[:, 2:].any()
        scale, corner = draw_placements(np.random.default_rng(0), questions.frames[rows], 62, 0, "free")
        assert (corner + scale[:, None] * output.shape < 64).all()

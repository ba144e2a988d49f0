from collections import Counter
from itertools import product

import numpy as np

import shoal as sh


def _live_cells(board):
    return set(map(tuple, np.argwhere(np.asarray(board)).tolist()))


def _next_cells(live, rows, columns):
    neighbours = Counter(
        ((row + down) % rows, (column + right) % columns)
        for row, column in live
        for down, right in product((-1, 0, 1), repeat=2)
        if down or right
    )
    return {cell for cell, n in neighbours.items() if n == 3 or (n == 2 and cell in live)}


def test_agrees_with_a_set_of_live_cells(example, target):
    start = np.random.default_rng(1).random((17, 41)) < 0.35
    board, live = sh.asarray(start), _live_cells(start)
    for _ in range(6):
        board, live = example.step(board), _next_cells(live, *start.shape)
    assert live
    assert _live_cells(board) == live


def test_script_moves_the_glider_one_cell_in_four_generations(example, capsys):
    example.main()
    boards = [
        np.array([line.split() for line in block.splitlines()[1:]]) == "#"
        for block in capsys.readouterr().out.strip().split("\n\n")
    ]
    assert boards[0].sum() == 5
    np.testing.assert_array_equal(boards[1:], np.roll(boards[:-1], (1, 1), axis=(1, 2)))

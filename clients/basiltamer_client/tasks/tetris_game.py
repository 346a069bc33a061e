"""Many steps of Tetris at a go, for a policy that is linear in the features."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from basiltamer_client.sdk.shape import Features
from basiltamer_client.tasks.tetris_board import (
    FEATURES,
    MOST_PLACEMENTS,
    PIECES,
    Board,
    list_placements,
    place,
)

_TURNS = np.array([len(piece) for piece in PIECES])
_PADDED = np.array([np.resize(piece, (4, 4)) for piece in PIECES])
_USUAL_PLACEMENTS = 34


@njit(cache=True)
def _choose(values: Features, temperature: float, rng: np.random.Generator) -> int:
    """The best, or with a temperature a draw from the softmax. `values` is overwritten.

    It draws as `Chooser` does, which cannot call it: the SDK must load without numba.
    """
    best = int(values.argmax())
    if not temperature:
        return best
    top, total = values[best], np.float32(0)
    for k in range(len(values)):
        total += np.exp((values[k] - top) / np.float32(temperature))
        values[k] = total
    return min(int(np.searchsorted(values, rng.random() * total, side="right")), len(values) - 1)


@njit(cache=True, fastmath={"reassoc"})
def _weigh(rows: Features, weights: Features, values: Features) -> None:
    for k in range(len(values)):
        total = np.float32(0)
        for feature in range(FEATURES):
            total += rows[k, feature] * weights[feature]
        values[k] = total


@njit(cache=True)
def play_linearly(
    board: Board,
    piece: int,
    pieces_rng: np.random.Generator,
    weights: Features,
    temperature: float,
    rng: np.random.Generator,
    most: int,
    keep_rejected: bool,
) -> tuple[int, Features, NDArray[np.int64], Features]:
    """Plays on `board`, in place, for `most` steps, until the game ends, or until room runs out.

    Returns:
        The next piece; each step's chosen row; (3, steps) actions, lines and numbers of rejected
        rows; and those rows.
    """
    chosen, numbers = np.empty((most, FEATURES), np.float32), np.zeros((3, most), np.int64)
    room = keep_rejected * most * _USUAL_PLACEMENTS + MOST_PLACEMENTS
    rows, values = np.empty((room, FEATURES), np.float32), np.empty(MOST_PLACEMENTS, np.float32)
    moves = np.empty((MOST_PLACEMENTS, 3), np.int64)
    step = kept = 0
    while step < most and kept + MOST_PLACEMENTS <= room:
        turns, offered = _PADDED[piece, : _TURNS[piece]], rows[kept:]
        count = list_placements(board, turns, moves, offered)
        if not count:
            break
        _weigh(offered, weights, values[:count])
        action = _choose(values[:count], temperature, rng)
        chosen[step] = offered[action]
        turn, x, y = moves[action]
        numbers[0, step], numbers[1, step] = action, place(board, turns[turn], x, y, board)
        if keep_rejected:
            for k in range(action, count - 1):
                for feature in range(FEATURES):
                    offered[k, feature] = offered[k + 1, feature]
            numbers[2, step] = count - 1
            kept += count - 1
        piece = int(pieces_rng.random() * len(_TURNS))
        step += 1
    return piece, chosen[:step], numbers[:, :step], rows[:kept]

"""Tetris on bitboards: where a piece can come to rest, and the features of what is left."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

WIDTH, HEIGHT = 10, 20
FEATURES = 2 * WIDTH + 1
_FULL = (1 << WIDTH) - 1
_ROWS = HEIGHT + 4  # A piece enters above the board.
MOST_PLACEMENTS = 4 * WIDTH * HEIGHT // 2

Board = NDArray[np.int64]
"""One bit mask a row, floor first."""


def _rotations(picture: str) -> list[list[int]]:
    """The distinct quarter turns of a piece, each as four row masks, floor first."""
    cells = np.array([[mark == "#" for mark in line] for line in picture.split()])
    turns: list[list[int]] = []
    for quarter in range(4):
        rows = [int(row @ (1 << np.arange(len(row)))) for row in np.rot90(cells, quarter)[::-1]]
        rows += [0] * (4 - len(rows))
        if rows not in turns:
            turns.append(rows)
    return turns


PIECES = [
    np.array(_rotations(picture), np.int64)
    for picture in ("####", "## ##", "### .#.", ".## ##.", "##. .##", "#.. ###", "..# ###")
]


def empty_board() -> Board:
    return np.zeros(_ROWS, np.int64)


@njit(cache=True)
def _describe(board: Board, out: NDArray[np.float32]) -> None:
    """Ten heights, nine differences of neighbours, the greatest height, the number of holes."""
    out[:] = 0
    covered = holes = 0
    for y in range(HEIGHT - 1, -1, -1):
        row = board[y]
        gaps = covered & ~row
        while gaps:
            gaps &= gaps - 1
            holes += 1
        tops = row & ~covered
        if tops:
            if not covered:
                out[2 * WIDTH - 1] = y + 1
            for x in range(WIDTH):
                if tops >> x & 1:
                    out[x] = y + 1
            covered |= row
    out[2 * WIDTH] = holes
    _describe_differences(out)


@njit(cache=True, inline="always")
def _describe_differences(out: NDArray[np.float32]) -> None:
    for x in range(WIDTH - 1):
        out[WIDTH + x] = abs(out[x] - out[x + 1])


@njit(cache=True, inline="always")
def _describe_placed(board: Board, rows: Board, x: int, y: int, out: NDArray[np.float32]) -> bool:
    """Turns a board's features into those with the piece on it; False if that fills a row."""
    holes = out[2 * WIDTH] - 4  # They are the sum of the heights, less the blocks.
    for level in range(4):
        if board[y + level] | rows[level] << x == _FULL:
            return False
        for dx in range(4):
            if rows[level] >> dx & 1:
                rise = max(y + level + 1 - out[x + dx], 0)
                out[x + dx] += rise
                holes += rise
                out[2 * WIDTH - 1] = max(out[2 * WIDTH - 1], y + level + 1)
    out[2 * WIDTH] = holes
    _describe_differences(out)
    return True


@njit(cache=True)
def place(board: Board, rows: Board, x: int, y: int, after: Board) -> int:
    """Writes the board with the piece locked and full rows removed; returns how many were."""
    kept = 0
    for level in range(HEIGHT):
        row = board[level]
        if 0 <= level - y < 4:
            row |= rows[level - y] << x
        if row != _FULL:
            after[kept] = row
            kept += 1
    after[kept:] = 0
    return HEIGHT - kept


@njit(cache=True)
def _fitting(board: Board, rows: Board, y: int) -> int:
    """The columns at which a piece is clear of blocks and walls, as a bit mask."""
    blocked = 0
    for level in range(4):
        taken = board[y + level] | ~_FULL
        for dx in range(4):
            if rows[level] >> dx & 1:
                blocked |= taken >> dx
    return ~blocked & _FULL


@njit(cache=True)
def placements(board: Board, piece: Board) -> tuple[Board, NDArray[np.float32]]:
    """Every resting place that shifts, turns and drops can reach and that lies within the board.

    Returns:
        (K, 3) turn, column and row of each, and (K, 21) the change that it makes to the features.
    """
    moves = np.empty((MOST_PLACEMENTS, 3), np.int64)
    changes = np.empty((MOST_PLACEMENTS, FEATURES), np.float32)
    count = list_placements(board, piece, moves, changes)
    return moves[:count], changes[:count].copy()


@njit(cache=True)
def list_placements(board: Board, piece: Board, moves: Board, changes: NDArray[np.float32]) -> int:
    """The same into given arrays; returns how many there are."""
    turns = len(piece)
    count = 0
    top = HEIGHT
    while top > 0 and board[top - 1] == 0:
        top -= 1
    fits = np.array([_fitting(board, piece[turn], top) for turn in range(turns)])
    reached = fits.copy()
    for y in range(top, -1, -1):
        spreading = True
        while spreading:
            spreading = False
            for turn in range(turns):
                here = reached[turn]
                near = here << 1 | here >> 1 | reached[turn - 1] | reached[(turn + 1) % turns]
                reached[turn] |= near & fits[turn]
                spreading |= reached[turn] != here
        for turn in range(turns):
            fits[turn] = _fitting(board, piece[turn], y - 1) if y else 0
            resting = reached[turn] & ~fits[turn]
            reached[turn] &= fits[turn]
            if resting and y + np.count_nonzero(piece[turn]) <= HEIGHT:
                for x in range(WIDTH):
                    if resting >> x & 1:
                        moves[count, 0], moves[count, 1], moves[count, 2] = turn, x, y
                        count += 1
    before = np.empty(FEATURES, np.float32)
    _describe(board, before)
    after, out = np.empty_like(board), np.empty(FEATURES, np.float32)
    for k in range(count):
        rows, x, y = piece[moves[k, 0]], moves[k, 1], moves[k, 2]
        for feature in range(FEATURES):
            out[feature] = before[feature]
        if not _describe_placed(board, rows, x, y, out):
            place(board, rows, x, y, after)
            _describe(after, out)
        for feature in range(FEATURES):
            changes[k, feature] = out[feature] - before[feature]
    return count

"""Tetris as a decision process: a step places one piece, and the next is not known."""

import numpy as np

from basiltamer_client.sdk.shape import Features, Shape
from basiltamer_client.tasks import tetris_board
from basiltamer_client.tasks.core import Outcome, Picture, Taken, Weights
from basiltamer_client.tasks.tetris_board import HEIGHT, PIECES, WIDTH
from basiltamer_client.tasks.tetris_game import play_linearly

MOST_STEPS = 3000
_NOTHING_PLACED = (PIECES[0][0] * 0, 0, 0)
_CELL_PIXELS = 20
_COLOURS = np.array([(24, 30, 38), (122, 140, 160), (255, 196, 61)], np.uint8)


class TetrisRun:
    """A game ends when the piece has no place within the board. Each line cleared is worth 1."""

    is_quick = True

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self.reset()

    def reset(self) -> None:
        self._board = self._before = tetris_board.empty_board()
        self._placed = _NOTHING_PLACED
        self._steps = 0
        self._deal()

    def features(self) -> Features:
        """One row per placement: the change that it makes to the board's 21 features."""
        return self._changes

    def step(self, action: int) -> Outcome:
        turn, x, y = self._moves[action].tolist()
        self._placed = (self._piece[turn], x, y)
        self._before, self._board = self._board, np.empty_like(self._board)
        lines = tetris_board.place(self._before, *self._placed, self._board)
        self._steps += 1
        self._deal()
        return Outcome(float(lines), not len(self._moves), self._steps >= MOST_STEPS)

    def advance(
        self,
        weights: Features,
        most: int,
        temperature: float = 0.0,
        rng: np.random.Generator | None = None,
        keep_rejected: bool = False,
    ) -> Taken:
        self._board = self._before = self._board.copy()
        self._placed, most = _NOTHING_PLACED, min(most, MOST_STEPS - self._steps)
        choosing = weights, temperature, rng or self._rng, most, keep_rejected
        piece, rows, (actions, lines, counts), rejected = play_linearly(
            self._board, self._number, self._rng, *choosing
        )
        self._steps += len(rows)
        self._deal(piece)
        outcome = Outcome(float(lines.sum()), not len(self._moves), self._steps >= MOST_STEPS)
        return Taken(rows, actions, lines, counts, rejected, outcome)

    def render(self) -> Picture:
        """The last piece lit up where it landed, before full lines vanish."""
        rows, x, y = self._placed
        piece = np.zeros_like(self._before)
        piece[y : y + 4] = rows << x
        columns = np.arange(WIDTH)
        cells = (self._before[:, None] >> columns & 1) + 2 * (piece[:, None] >> columns & 1)
        picture: Picture = _COLOURS[cells[HEIGHT - 1 :: -1]]
        picture = picture.repeat(_CELL_PIXELS, 0).repeat(_CELL_PIXELS, 1)
        picture[::_CELL_PIXELS] = picture[:, ::_CELL_PIXELS] = (14, 18, 24)
        return picture

    def _deal(self, number: int | None = None) -> None:
        self._number = int(self._rng.random() * len(PIECES)) if number is None else number
        self._piece = PIECES[self._number]
        self._moves, self._changes = tetris_board.placements(self._board, self._piece)


class Tetris:
    shape = Shape(tetris_board.FEATURES)
    step_seconds = 1.0
    deep = False

    def __init__(self, encoder: Weights | None = None) -> None:
        self.encoder: Weights = {}

    def start(self, seed: int) -> TetrisRun:
        return TetrisRun(seed)

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from basiltamer_client.oracles.oracle import oracle_scores
from basiltamer_client.tasks import tetris_board
from basiltamer_client.tasks.catalog import load_task
from basiltamer_client.tasks.tetris_board import PIECES, empty_board, place, placements


def cells(board):
    return (board[:20, None] >> np.arange(10) & 1).astype(bool)


def described(board):
    heights = (cells(board) * np.arange(1, 21)[:, None]).max(0)
    return np.array(
        [*heights, *abs(np.diff(heights)), heights.max(), heights.sum() - cells(board).sum()]
    )


@given(st.integers(0, 10**6))
def test_features_are_the_change_in_heights_differences_top_and_holes(seed):
    rng, board = np.random.default_rng(seed), empty_board()
    while True:
        piece, after = PIECES[rng.integers(7)], empty_board()
        moves, changes = placements(board, piece)
        if not len(moves):
            break
        turn, x, y = moves[choice := rng.integers(len(moves))]
        lines = place(board, piece[turn], x, y, after)
        assert cells(after).sum() == cells(board).sum() + 4 - 10 * lines
        assert changes[choice].tolist() == (described(after) - described(board)).tolist()
        board = after


def test_an_empty_board_has_the_usual_placements():
    assert [len(placements(empty_board(), p)[0]) for p in PIECES] == [17, 9, 34, 17, 17, 34, 34]


def test_a_piece_can_slide_under_an_overhang_but_not_into_a_cave():
    square, board = PIECES[1], empty_board()
    board[2] = 0b11
    assert [0, 0, 0] in placements(board, square)[0].tolist()
    board[:3] = 0b100, 0b100, 0b111
    assert [0, 0, 0] not in placements(board, square)[0].tolist()


def test_the_oracle_averages_60_to_85_lines():
    assert 60 <= np.mean(oracle_scores("tetris", load_task("tetris"), None, 200, 0)) <= 85


def test_the_picture_lights_up_the_last_piece():
    run = load_task("tetris").start(0)
    run.step(0)
    centres = run.render()[10::20, 10::20]
    assert centres.shape[:2] == (tetris_board.HEIGHT, tetris_board.WIDTH)
    assert (centres[..., 0] == 255).sum() == 4

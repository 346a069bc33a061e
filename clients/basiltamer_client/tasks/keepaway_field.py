"""The play of three keepers against two takers, in metres and in cycles of a tenth of a second.

Places are complex numbers, with 0 at the centre of the field. An array of places holds the keeper
with the ball, its nearer and its farther teammate, the nearer and the farther taker, and the ball.
"""

import cmath
import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

SIDE = 20.0
CYCLE_SECONDS = 0.1
HOLD = 0
KEEPERS, PLAYERS = 3, 5
BALL = PLAYERS
DISTANCES, ANGLES = 11, 2
NEAREST_TAKER = 7
"""Where the holder's distance from it stands among the state variables."""
_MOST_CYCLES = 40
DRAWS = 3
"""Uniform numbers that one action may use."""

_KEEPER_SPEED, _TAKER_SPEED = 0.6, 0.45
_REACH = 1.0
_HOLD_CYCLES = 3
_TACKLE_CHANCE = 0.4
"""In each cycle, for a taker within reach of a held ball."""
_COVER = 0.15
"""How far along the way of a pass the second taker stands."""
_ARRIVAL_SPEED = 1.4
_ROLL = 0.94
"""The share of its speed that the ball keeps from cycle to cycle."""
_AIM_ERROR, _FORCE_ERROR = 0.3, 0.1
_SPOTS = np.array([complex(x, y) for x in range(-7, 8, 2) for y in range(-7, 8, 2)])
_CORNERS = np.array([-8 - 8j, 8 - 8j, 8 + 8j, -8 + 8j, -8 + 8j])

Places = NDArray[np.complex128]


def kick_off(rng: np.random.Generator) -> Places:
    """A keeper near each of three corners, one of them with the ball; the takers at the fourth."""
    draws = rng.random(2 * PLAYERS + 1)
    places = np.empty(PLAYERS + 1, np.complex128)
    places[:PLAYERS] = _CORNERS + 2 * (draws[:-1] - 0.5).view(np.complex128)
    _receive(places, int(draws[-1] * KEEPERS))
    return places


@njit(cache=True)
def _receive(places: Places, keeper: int) -> None:
    """Gives a keeper the ball, and puts the players in order."""
    places[0], places[keeper] = places[keeper], places[0]
    places[BALL] = places[0]
    for near in (1, KEEPERS):
        if abs(places[near] - places[0]) > abs(places[near + 1] - places[0]):
            places[near], places[near + 1] = places[near + 1], places[near]


@njit(cache=True)
def _opening(places: Places, origin: complex, target: complex) -> float:
    """The least angle at the origin between a target and a taker, in degrees."""
    way, least = (target - origin).conjugate(), math.pi
    for taker in range(KEEPERS, PLAYERS):
        least = min(least, abs(cmath.phase((places[taker] - origin) * way)))
    return math.degrees(least)


@njit(cache=True)
def describe(places: Places) -> NDArray[np.float32]:
    """The 13 state variables of Stone, Sutton and Kuhlmann (2005).

    Each player's distance from the centre (5), the holder's from each other player (4), each
    teammate's from its nearest taker (2), and the opening of a pass to each teammate (2).
    """
    state = np.empty(DISTANCES + ANGLES, np.float32)
    for player in range(PLAYERS):
        state[player] = abs(places[player])
        if player:
            state[PLAYERS - 1 + player] = abs(places[player] - places[0])
    for mate in (1, 2):
        state[8 + mate] = min(abs(places[mate] - places[3]), abs(places[mate] - places[4]))
        state[10 + mate] = _opening(places, places[0], places[mate])
    return state


@njit(cache=True)
def _open_spot(places: Places, keeper: int, passer: complex) -> complex:
    """Where a keeper runs to: away from the others, not far, and out of the takers' shadow."""
    best, least = places[keeper], math.inf
    for spot in _SPOTS:
        away = spot - places[keeper]
        cost = 0.0005 * (away.real**2 + away.imag**2)
        for other in range(PLAYERS):
            if other != keeper:
                away = spot - places[other]
                cost += 1 / math.sqrt(1 + away.real**2 + away.imag**2)
        if cost < least:
            cost += 0.01 * max(20 - _opening(places, passer, spot), 0)
        if cost < least:
            best, least = spot, cost
    return complex(best)


@njit(cache=True)
def _run(places: Places, player: int, goal: complex) -> None:
    way = goal - places[player]
    speed = _KEEPER_SPEED if player < KEEPERS else _TAKER_SPEED
    places[player] += way * min(1.0, speed / max(abs(way), 1e-9))


@njit(cache=True)
def _meeting(places: Places, player: int, velocity: complex, most: int) -> tuple[int, complex]:
    """When and where a player can first reach the ball; failing that, where it is after `most`."""
    ball, speed = places[BALL], _KEEPER_SPEED if player < KEEPERS else _TAKER_SPEED
    for cycle in range(1, most + 1):
        ball, velocity = ball + velocity, velocity * _ROLL
        if abs(ball - places[player]) <= _REACH + cycle * speed:
            break
    return cycle, complex(ball)


@njit(cache=True)
def _lane(places: Places, holder: complex, one: int, other: int) -> complex:
    """Where the second taker stands: in the way of a pass to the keeper who is nearer to it."""
    keeper = one if abs(places[one] - places[4]) < abs(places[other] - places[4]) else other
    return complex(holder + _COVER * (places[keeper] - holder))


@njit(cache=True)
def _hold(places: Places, draws: NDArray[np.float64]) -> tuple[int, int]:
    spots = _open_spot(places, 1, places[0]), _open_spot(places, 2, places[0])
    for cycle in range(_HOLD_CYCLES):
        for mate in (1, 2):
            _run(places, mate, spots[mate - 1])
        _run(places, 4, _lane(places, places[0], 1, 2))
        if abs(places[3] - places[0]) > _REACH:
            _run(places, 3, places[0])
        elif draws[cycle] < _TACKLE_CHANCE:
            return cycle + 1, 3
    return _HOLD_CYCLES, 0


@njit(cache=True)
def _pass(places: Places, mate: int, draws: NDArray[np.float64]) -> tuple[int, int]:
    way, third = places[mate] - places[0], KEEPERS - mate
    speed = (_ARRIVAL_SPEED + abs(way) * (1 - _ROLL)) * (1 + _FORCE_ERROR * (2 * draws[0] - 1))
    velocity = cmath.rect(speed, cmath.phase(way) + _AIM_ERROR * (2 * draws[1] - 1))
    spots = _open_spot(places, 0, places[mate]), _open_spot(places, third, places[mate])
    for cycle in range(1, _MOST_CYCLES + 1):
        _run(places, 0, spots[0])
        _run(places, third, spots[1])
        arrival = _MOST_CYCLES
        for player in (mate, 3, 4):  # A taker who cannot get there first makes for the receiver.
            cycles, point = _meeting(places, player, velocity, arrival)
            arrival = cycles if player == mate else arrival
            _run(places, player, point)
        places[BALL] += velocity
        velocity *= _ROLL
        if max(abs(places[BALL].real), abs(places[BALL].imag)) > SIDE / 2:
            return cycle, BALL
        for player in (3, 4, mate):
            if abs(places[player] - places[BALL]) <= _REACH:
                return cycle, player
    return _MOST_CYCLES, BALL


@njit(cache=True)
def act(places: Places, action: int, draws: NDArray[np.float64]) -> tuple[int, Places, bool]:
    """Holds, or passes to teammate 1 or 2, until a keeper must choose again.

    Returns:
        The cycles that it took, where all came to be in the old order, and whether the ball was
        lost. `places` is moved on too, and put in the new order.
    """
    cycles, owner = _hold(places, draws) if action == HOLD else _pass(places, action, draws)
    after = places.copy()
    if owner < KEEPERS:
        after[BALL] = places[owner]
        _receive(places, owner)
    return cycles, after, owner >= KEEPERS

"""A program that runs its own environment, and lets people rate it on their phones.

basil serve examples/rover.toml
python examples/rover.py

With a real robot, `drive` moves the motors and `draw` reads the camera.
"""

import argparse
import contextlib
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from basiltamer_client import Client, SharedRun

SIZE, CELL = 7, 64
MOVES = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])
MOST_STEPS = 30


class Rover:
    def __init__(self, rng: np.random.Generator) -> None:
        cells = rng.choice(SIZE * SIZE, 2, replace=False)
        self.place, self.charger = np.column_stack(np.divmod(cells, SIZE))

    def features(self) -> NDArray[np.int64]:
        """On which side the charger lies, across and down."""
        return np.sign(self.charger - self.place)

    def safe_moves(self) -> NDArray[np.bool_]:
        targets = self.place + MOVES
        return ((targets >= 0) & (targets < SIZE)).all(axis=1)

    def drive(self, action: int) -> bool:
        """Says whether it has arrived."""
        self.place = self.place + MOVES[action]
        return bool((self.place == self.charger).all())

    def draw(self) -> NDArray[np.uint8]:
        image = Image.new("RGB", (SIZE * CELL, SIZE * CELL), "#26303a")
        pen = ImageDraw.Draw(image)
        for line in range(0, SIZE * CELL, CELL):
            pen.line([line, 0, line, SIZE * CELL], "#11161c", 2)
            pen.line([0, line, SIZE * CELL, line], "#11161c", 2)
        x, y = self.charger * CELL
        pen.rounded_rectangle([x + 6, y + 6, x + CELL - 6, y + CELL - 6], 10, "#1f9d63")
        x, y = self.place * CELL
        pen.ellipse([x + 12, y + 12, x + CELL - 12, y + CELL - 12], "#ffc43d")
        return np.asarray(image)


def play_episode(run: SharedRun, rover: Rover, options: argparse.Namespace) -> None:
    def show() -> None:
        if options.frames:
            run.show(rover.draw())
        time.sleep(options.step_seconds)

    show()
    for _ in range(MOST_STEPS):
        run.wait_for_viewers()
        action = run.act(rover.features(), mask=rover.safe_moves(), explore=options.explore)
        if rover.drive(action):
            run.reward(1.0)
            run.end_episode()
            return show()
        show()
    run.end_episode(truncated=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Shares a simulated rover's run.")
    parser.add_argument("--address", default="127.0.0.1:7450")
    parser.add_argument("--token-file", type=Path, default="basil-data/admin-token")
    parser.add_argument("--tls-ca", help="a certificate to trust")
    parser.add_argument("--step-seconds", type=float, default=1.0)
    parser.add_argument("--frames", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--explore", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--pin", action="store_true", help="keep to the policy of this moment")
    options, rng = parser.parse_args(), np.random.default_rng()

    client = Client(options.address, options.token_file.read_text(), tls=options.tls_ca)
    with client, client.share("rover") as run, contextlib.suppress(KeyboardInterrupt):
        print(f"Join at {run.join_url}\n{run.qr_code()}", flush=True)
        if options.pin:
            run.pin(run.policy)
        while True:
            play_episode(run, Rover(rng), options)


if __name__ == "__main__":
    main()

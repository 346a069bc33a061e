"""Feedback and reward together, in the service and in the browser."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.harness import Served, basil_json, eventually
from tests.web.browsers import Trainer

STUDY = Path(__file__).parents[2] / "examples" / "keepaway.toml"


def test_the_weight_reaches_the_dashboard_and_the_metrics(tmp_path, new_page):
    with Served(tmp_path, STUDY.read_text()) as served, served.client() as client:
        for seed in range(3):  # How much two seconds teach depends on how busy the machine is.
            basil_json("simulate", "--seconds", 2, "--speed", 200, "--seed", seed, *served.flags)
            if weight := client.wait_until_learned("keepaway").guide.weight:
                break
        assert weight > 0

        def gauges():
            return [s.value for s in served.metrics("learner") if s.name == "basil_human_weight"]

        eventually(lambda: gauges() == [pytest.approx(weight)])
        (board := new_page()).goto(served.ready["dashboard_url"])
        expect(board.locator("#weight")).to_have_text(f"{weight:.2f}")
        trainer = Trainer(new_page()).join(served.ready["join_url"], "ann")
        trainer.press("9")
        trainer.wait_until_saved(1)

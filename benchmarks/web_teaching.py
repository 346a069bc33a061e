"""A scripted trainer in Chromium teaches examples/mountain-car.toml, seeing only the page.

python -m benchmarks.web_teaching

It finds the car in the picture and reads the caption. About a third of a second later it presses
Good if the push went the way that the car moved, and else Bad. Never reaching the flag scores -200.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from basiltamer_client.tasks.catalog import served_task
from basiltamer_client.tasks.core import greedy_scores
from benchmarks.figures import table
from tests.harness import Served
from tests.web.browsers import Trainer, chromium

STUDY = Path(__file__).parents[1] / "examples" / "mountain-car.toml"
SCRIPT = """() => {
  let last = null, busy = false;
  const wheels = () => {  // The mean column of the picture's solid grey.
    const { width, height } = picture;
    const { data } = picture.getContext("2d").getImageData(0, 0, width, height);
    const grey = (at) => Math.abs(data[at] - 128) < 12 && Math.abs(data[at + 2] - 128) < 12;
    let sum = 0, count = 0;
    for (let at = 0; at < data.length - 8 * width; at += 4) {
      if (grey(at) && grey(at + 8) && grey(at + 8 * width)) sum += (at / 4) % width, count++;
    }
    return sum / count;
  };
  new MutationObserver(() => {
    const x = wheels(), moved = x - last, caption = document.getElementById("caption").textContent;
    last = x;
    if (busy || !(Math.abs(moved) > 0.3 && Math.abs(moved) < 40)) return;
    const key = caption.includes(moved > 0 ? "right" : "left") ? "ArrowRight" : "ArrowLeft";
    busy = true;
    const press = () => dispatchEvent(new KeyboardEvent("keydown", { key }));
    setTimeout(press, 250 + 200 * Math.random());
    setTimeout(() => (busy = false), 500 + 500 * Math.random());
  }).observe(stage, { attributeFilter: ["data-step"] });
}"""


def teach(minutes: int) -> list[str]:
    """The presses so far and the greedy score, after each minute."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Served(folder, STUDY.read_text()) as served,
        served.client() as client,
        chromium() as browser,
    ):
        [name] = client.studies()
        task = served_task(client.study(name, with_encoder=True))
        trainer = Trainer(browser.new_page()).join(served.ready["join_url"])
        trainer.wait_until_it_may_rate()
        trainer.page.evaluate(SCRIPT)
        cells = []
        for minute in range(minutes + 1):
            trainer.page.wait_for_timeout(60_000 * bool(minute))
            score = statistics.fmean(greedy_scores(task, client.policy(name), 10, seed=0))
            cells.append(f"{score:.0f} ({trainer.page.locator('#saved').text_content()})")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("Greedy score over 10 episodes (presses), by the minute")
    row = table(*range(options.minutes + 1))
    for _ in range(options.repeats):
        row(*teach(options.minutes))


if __name__ == "__main__":
    main()

"""Runs `basil demo` several times, each with a real service and a simulated crowd.

python benchmarks/demo.py [--runs 5] [options of basil demo...]
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

ORDER = "harsh", "neutral", "generous"


def run_demo(seed: int, options: list[str]) -> dict:
    command = [Path(sys.executable).with_name("basil"), "demo", "--json", "--seed", str(seed)]
    began = time.monotonic()
    result = json.loads(subprocess.check_output([*command, *options], stderr=subprocess.DEVNULL))
    offsets = [
        statistics.fmean(s["offset"] for s in result["sources"] if s["circumstance"] == name)
        for name in ORDER
    ]
    print(
        f"seed {seed}: score {result['score']:.1f} of the oracle's {result['oracle_score']:.1f}, "
        f"{result['presses_acknowledged']} presses acknowledged and {result['presses_stored']} "
        f"stored, offsets {'in' if offsets == sorted(offsets) else 'OUT OF'} order, "
        f"{result['simulated_seconds']:.0f} simulated s, {time.monotonic() - began:.0f} s in all",
        flush=True,
    )
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=100)
    arguments, options = parser.parse_known_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
    results = [run_demo(seed, options) for seed in seeds]
    for key in "score", "oracle_score":
        values = [result[key] for result in results]
        print(f"{key}: mean {statistics.fmean(values):.1f}, {min(values):.1f} to {max(values):.1f}")


if __name__ == "__main__":
    main()

"""Times every `basil` command on a small and a large input, beside the cost of its libraries.

python -m benchmarks.commands                       # under 3 CPU minutes
python -m benchmarks.commands stored --minutes 15   # one group, here on a longer study

It needs Linux.
"""

import argparse
import contextlib
import ctypes
import functools
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
BASIL = str(Path(sys.executable).with_name("basil"))
PR_SET_CHILD_SUBREAPER = 36
SERVING = set()
"""The ids of services whose time belongs to no command."""

# A floor lists the libraries that a command cannot do without, and then those of its roles.
CLI = "typer, rich.console"
STORE = f"{CLI}, sqlite3, numpy, pydantic.main, google.protobuf.message"
CLIENT = f"{CLI}, numpy, grpc, google.protobuf.message"
MODEL = "numpy, scipy.sparse, scipy.special, scipy.linalg"
COMPILED = "numba; numba.njit(lambda: 0)()"
PLOT = "matplotlib.figure"
WORKERS = f"{STORE}, grpc, {MODEL}"
ROLES = f"{WORKERS}, aiohttp.web"
TETRIS_SERVICE = f"{STORE}, {COMPILED}", f"{ROLES}, {COMPILED}"
EXPERIMENT = "experiment examples/experiments/noisy-oracle.toml --jobs 1"


def children():
    return set(map(int, Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()))


def finish(child):
    """The CPU seconds of it and all that it started, and the peak MiB of the largest of them."""
    _, status, used = os.wait4(child.pid, 0)
    child.returncode, uses = os.waitstatus_to_exitcode(status), [used]
    if child.returncode:
        sys.exit(f"{shlex.join(child.args)} failed:\n{Path('log').read_text()}")
    while orphans := children() - SERVING:
        uses += [os.wait4(pid, 0)[2] for pid in orphans]
    return sum(u.ru_utime + u.ru_stime for u in uses), max(u.ru_maxrss for u in uses) / 1024


@functools.cache
def floor_of(libraries):
    return finish(subprocess.Popen([sys.executable, "-c", f"import {libraries}"]))[0]


def launch(command, **variables):
    with Path("log").open("a") as log:
        return subprocess.Popen(
            [BASIL, *shlex.split(command)],
            stdout=subprocess.PIPE if command.startswith("serve") else log,
            stderr=log,
            env=os.environ | variables,
        )


def measure(command, given, *floor, **variables):
    """Prints a row. A service is stopped as soon as it is ready."""
    began, child = time.monotonic(), launch(command, **variables)
    if child.stdout:
        child.stdout.readline()
        child.terminate()
    cpu, size = finish(child)
    wall, least = time.monotonic() - began, sum(map(floor_of, floor))
    figures = f"{cpu:.2f} | {least:.2f} | {wall:.1f} | {size:,.0f}"
    print(f"| `{command.split()[0]}` | {given} | {figures} |", flush=True)


def make(*arguments):
    command = [sys.executable, "-m", "benchmarks.commands_inputs", *map(str, arguments)]
    subprocess.run(command, check=True)


@contextlib.contextmanager
def serving(studies):
    """Gives the options that reach it."""
    roles = "--role api --role learner --role estimator"
    service = launch(f"serve {studies} {roles} --store served --port 0 --json")
    SERVING.add(service.pid)
    try:
        ready = json.loads(service.stdout.readline())
        yield f"--address {ready['address']} --token-file {ready['admin_token_file']}"
    finally:
        service.terminate()
        finish(service)


def checks(_):
    measure("--help", "", "typer.rich_utils")
    measure("check examples/mountain-car.toml", "MountainCar", f"{STORE}, gymnasium, pygame")
    keepaway = "check examples/keepaway.toml"
    cache = {"NUMBA_CACHE_DIR": "compiled"}
    measure(keepaway, "Keepaway, the first time", f"{STORE}, {COMPILED}", **cache)
    measure(keepaway, "Keepaway, again", f"{STORE}, {COMPILED}", **cache)


def services(_):
    measure("serve examples/tetris.toml --port 0", "Tetris", *TETRIS_SERVICE)
    for n in range(100):
        Path(f"s{n}.toml").write_text(f'name = "s{n}"\ntask = {{ features = 21 }}')
    many = " ".join(f"s{n}.toml" for n in range(100))
    measure(f"serve {many} --port 0 --store many", "100 studies", STORE, ROLES)


def clients(_):
    Path("rows.toml").write_text('name = "rows"\ntask = { features = 21 }')
    with serving("examples/tetris.toml rows.toml") as there:
        measure(f"invite rows t1 {there}", "", CLIENT)
        measure(f"revoke rows t1 {there}", "", CLIENT)
        for trainers in 6, 200:
            command = f"simulate my-study --trainers {trainers} --seconds 2 --speed 10 --seed 0"
            given = f"{trainers} oracles on Tetris for 2 s"
            measure(f"{command} {there}", given, f"{CLIENT}, pydantic.main, {COMPILED}")
        for trainers, steps in (5, 200), (500, 200):
            make("rated_steps", "steps.csv", trainers, steps)
            given = f"{trainers * steps:,} steps of {trainers} trainers"
            measure(f"replay steps.csv --study rows {there}", given, f"{CLIENT}, polars")


def crowds(_):
    measure("demo --task tetris --seconds 2 --seed 0", "Tetris for 2 s", *TETRIS_SERVICE)
    for trainers in 10, 1000:
        command, given = f"loadtest --trainers {trainers} --seconds 3", f"{trainers:,} for 3 s"
        measure(command, given, f"{STORE}, grpc", WORKERS)


def rehearsed(_):
    for people in 4, 100:
        command = f"rehearse examples/gendered-agent.toml --participants {people} --store r{people}"
        measure(command, f"{people} participants", f"{STORE}, aiohttp", ROLES)
    _results("gendered-agent", "r4", "4 participants")
    for games in 10, 1000:
        command = f"play r4-export/policies/main.policy --games {games}"
        measure(command, f"{games:,} games of the gridworld", f"{CLI}, numpy, google.protobuf")


def stored(options):
    seconds = round(60 * options.minutes)
    make("stored_study", "long", 100, seconds)
    _results("speed", "long", f"{100 * 20 * seconds:,} steps")


def _results(study, store, given):
    tables, there = f"{STORE}, polars", f"{study} --store {store}"
    measure(f"export {there} --out {store}-export", given, tables)
    measure(f"export {there} --out {store}-csv --format csv", f"{given}, as CSV", tables)
    measure(f"report {there} --out {store}.html", given, f"{tables}, scipy.special, {PLOT}")
    measure(f"refit {store}-export", given, f"{tables}, {MODEL}")
    measure(f"copy {there} --to {store}-copy", given, STORE)
    who = Path(f"{store}-csv/lessons.csv").read_text().splitlines()[1].split(",")[2]
    measure(f"withdraw {study} {who} --store {store}-copy --yes", given, f"{STORE}, {MODEL}")


def fitting(_):
    floor = f"{CLI}, polars, {MODEL}"
    measure("fit examples/ratings.csv", "320 ratings", floor)
    measure("fit examples/ratings.csv --plot fit.png", "The same, with a plot", f"{floor}, {PLOT}")
    make("rated_items", "items.csv", 3000, 1100)
    measure("fit items.csv --all", "75,000 ratings, with `--all`", floor)
    make("rated_steps", "steps.csv", 500, 400)
    command = "fit steps.csv --corrected corrected.csv"
    measure(command, "200,000 timed steps, with `--corrected`", floor)


def experiments(_):
    floor = f"{CLI}, pydantic.main, {MODEL}, {COMPILED}"
    measure(f"{EXPERIMENT} --seeds 1", "Three algorithms on Tetris, one seed", floor)
    measure(
        f"{EXPERIMENT} --seeds 4 --plot curves.png", "Four seeds, with a plot", f"{PLOT}, {floor}"
    )


def main():
    groups = checks, services, clients, crowds, rehearsed, stored, fitting, experiments
    groups = {group.__name__: group for group in groups}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("groups", nargs="*", help=f"of {', '.join(groups)}; by default all")
    parser.add_argument("--minutes", type=float, default=3, help="that the stored study lasted")
    parser.add_argument("--keep", type=Path, help="a new folder for the inputs and outputs")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(groups):
        parser.error(f"there is no group {unknown.pop()}")
    paths = filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])
    os.environ |= {"PYTHONPATH": os.pathsep.join(paths), "OMP_NUM_THREADS": "1"}
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)  # So that orphans are counted too.
    if options.keep:
        options.keep.mkdir()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(options.keep or scratch):
        Path("examples").symlink_to(ROOT / "examples")
        finish(launch(f"{EXPERIMENT} --seeds 1"))  # Compiles Tetris.
        print("| Command | Input | CPU, s | Floor, s | Wall, s | Peak MiB |\n" + "|---" * 6 + "|")
        for name in options.groups or groups:
            groups[name](options)


if __name__ == "__main__":
    main()

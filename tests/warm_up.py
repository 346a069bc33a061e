"""Compiles the tasks' inner loops and fits their encoders, before the tests start.

Both are kept on disk. Without this, several of the tests' processes would do the same work at once.
"""

from basiltamer.processes import single_threaded

single_threaded()

from basiltamer_client import Policy  # noqa: E402
from basiltamer_client.tasks.catalog import BUILT_IN, load_task  # noqa: E402
from basiltamer_client.tasks.core import is_quick, play_greedily  # noqa: E402

if __name__ == "__main__":
    for task in map(load_task, BUILT_IN):
        (run := task.start(0)).step(0)
        if is_quick(run):
            next(play_greedily(run, Policy.blank(task.shape)))

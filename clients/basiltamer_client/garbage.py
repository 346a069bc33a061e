"""The garbage collector of a process that holds thousands of streams."""

import gc


def collect_seldom() -> None:
    """Call once set-up is done. Otherwise each full collection pauses all streams."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)

"""What every child process needs."""

import multiprocessing
import os
import resource
import threading


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def allow_many_files() -> None:
    """Past the usual 1,024, clients hang with no error."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most != resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def die_with_parent() -> None:
    """Ends this process when the one that spawned it is gone, even by SIGKILL."""
    parent = multiprocessing.parent_process()

    def watch() -> None:
        if parent is not None:
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def single_threaded() -> None:
    """For libraries not yet loaded, here or in a child. Full thread pools starve one another."""
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")


def reraise_interruption(error: BaseException) -> None:
    """Ctrl-C during compiled code comes out as the cause of a `SystemError`."""
    if cause := error.__cause__:
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        reraise_interruption(cause)

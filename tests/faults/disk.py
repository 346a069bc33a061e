"""A small disk that can really be filled: a tmpfs in a mount namespace of its own."""

import contextlib
import subprocess
from pathlib import Path

import pytest


@contextlib.contextmanager
def small_disk(folder):
    folder.mkdir()
    script = 'mount -t tmpfs -o size=64m tmpfs "$0" && echo mounted && exec cat'
    command = ["sh", "-c", 'exec unshare -rm sh -c "$0" "$1"', script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        yield Disk(folder, holder.pid if holder.stdout.readline() else None)


class Disk:
    """Commands that begin with `launcher` see it at `folder`. Without namespaces it is a folder."""

    def __init__(self, folder, holder):
        self.folder, self._holder = folder, holder
        entering = "nsenter", "--preserve-credentials", "-U", "-m", "-t", str(holder)
        self.launcher = entering if holder else ()

    @contextlib.contextmanager
    def full(self):
        if not self._holder:
            pytest.skip("this system does not let a user mount a tmpfs")
        filler = Path(f"/proc/{self._holder}/root{self.folder}/filler")
        with pytest.raises(OSError, match="No space left"):
            filler.write_bytes(bytes(2**26))
        try:
            yield
        finally:
            filler.unlink()

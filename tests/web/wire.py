"""A bad network between a client and its servers: a TCP relay on loopback."""

import contextlib
import itertools
import socket
import threading
from urllib.parse import urlsplit


class Wire:
    """Clear `up` or `down` to hold that direction's bytes back. Several servers take turns."""

    def __init__(self, url, *others):
        ports = [urlsplit(one).port for one in (url, *others)]
        self._targets = itertools.cycle(ports)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{ports[0]}", f":{self._listener.getsockname()[1]}", 1)
        self.up, self.down = threading.Event(), threading.Event()
        self._sockets = []
        self.mend()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Breaks every connection, and drops what was held back."""
        sockets, self._sockets = self._sockets, []
        _shut(*sockets)

    def mend(self):
        self.up.set()
        self.down.set()

    def close(self):
        _shut(self._listener)
        self.cut()
        self.mend()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                try:
                    far = socket.create_connection(("127.0.0.1", next(self._targets)))
                except ConnectionError:
                    near.close()
                    continue
                for one in near, far:
                    one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets += [near, far]
                for half in (near, far, self.up), (far, near, self.down):
                    threading.Thread(target=_carry, args=half, daemon=True).start()


def _carry(source, sink, is_open):
    with contextlib.suppress(OSError), source:
        while (chunk := source.recv(65536)) and is_open.wait():
            sink.sendall(chunk)
    _shut(sink)


def _shut(*sockets):
    for one in sockets:
        with contextlib.suppress(OSError):
            one.shutdown(socket.SHUT_RDWR)

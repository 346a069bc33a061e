"""What every store promises."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from basiltamer.store.opening import SERVICE, open_store
from basiltamer.store.port import Append, Entry, Head, Outline, Record
from basiltamer_client import InvalidInput
from tests.harness import RedisServer
from tests.redises import Cluster, Sentinels

pytestmark = pytest.mark.xdist_group("contract")
PASSWORD = "p@ss/w%rd?"


@pytest.fixture(scope="module", params=["embedded", "redis", "sentinel", "cluster"])
def kind(request, tmp_path_factory):
    """Sentinel and the cluster have replicas, TLS and a password."""
    folder = tmp_path_factory.mktemp(request.param)
    with {
        "embedded": contextlib.nullcontext,
        "redis": lambda: RedisServer(folder),
        "sentinel": lambda: Sentinels(folder, PASSWORD),
        "cluster": lambda: Cluster(folder, PASSWORD),
    }[request.param]() as servers:
        yield servers


@pytest.fixture
def location(kind, tmp_path):
    if kind is None:
        return str(tmp_path)
    kind.ask("FLUSHALL") if isinstance(kind, RedisServer) else kind.empty()
    return kind.url


@pytest.fixture
def store(location):
    with contextlib.closing(open_store(location)) as opened:
        yield opened


def entry(sequence, writer="w", stream="a"):
    return Append(stream, writer, sequence, f"{writer}{sequence}".encode(), b"\0\xff%d" % sequence)


def test_takes_only_a_writers_next_entry(store):
    assert store.append("s", [entry(1), entry(1), entry(3), entry(2)]) == [1, 1, 1, 2]
    assert store.append("s", [entry(1)]) == [2]
    assert store.read("s", {"a": 0}, 10) == [Entry("a", 1, b"w1"), Entry("a", 2, b"w2")]
    assert store.head("s", "w") == Head(2, b"\0\xff2")
    assert store.head("s", "nobody") == Head(0, b"")


def test_reads_each_stream_after_its_own_position(store):
    store.append("s", [entry(n, w, w) for n in (1, 2, 3, 4) for w in ("a", "ü {b}")])
    found = store.read("s", {"a": 1, "ü {b}": 3, "empty": 0}, 2)
    assert [(stream, position) for stream, position, _ in found] == [
        ("a", 2),
        ("a", 3),
        ("ü {b}", 4),
    ]
    assert store.ends("s", ["a", "empty"]) == {"a": 4, "empty": 0}


def test_studies_are_apart(store):
    store.append("s", [entry(1)])
    store.swap("s", "r", 0, b"x")
    assert (store.read("t", {"a": 0}, 9), store.head("t", "w"), store.names("t")) == (
        [],
        Head(),
        [],
    )


def test_an_erased_position_is_never_used_again(store):
    store.append("s", [entry(1), entry(2)])
    store.erase("s", "a", [2])
    assert store.ends("s", ["a"]) == {"a": 2}
    store.append("s", [entry(3)])
    assert [found.position for found in store.read("s", {"a": 0}, 9)] == [1, 3]


def test_a_record_changes_only_from_the_revision_given(store):
    assert store.get("s", "r") is None
    assert not store.swap("s", "r", 1, b"early")
    assert store.swap("s", "r", 0, b"")
    assert not store.swap("s", "r", 0, b"again")
    assert store.get("s", "r") == Record(1, b"")
    assert store.swap("s", "r", 1, b"two")
    assert store.get("s", "r", newer_than=1) == Record(2, b"two")
    assert store.get("s", "r", newer_than=2) is None
    assert store.names("s") == ["r"]
    store.delete("s", "r")
    assert (store.get("s", "r"), store.names("s")) == (None, [])


def test_racing_resends_are_stored_once_and_in_order(location, store):
    def resend(seed):
        rng, done = np.random.default_rng(seed), 0
        with contextlib.closing(open_store(location)) as own:
            while done < 60:
                first = max(1, done + rng.integers(-2, 3))
                batch = [entry(int(n)) for n in range(first, min(first + 4, 61))]
                done = own.append("s", batch)[-1] if batch else done

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(resend, range(4)))
    assert [found.payload for found in store.read("s", {"a": 0}, 999)] == [
        b"w%d" % n for n in range(1, 61)
    ]


def test_one_of_racing_swaps_wins(store):
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda n: store.swap("s", "r", 0, bytes([n])), range(8))) == 1


def test_a_study_can_be_outlined_put_back_as_it_was_and_dropped(store):
    store.append("s", [entry(1), entry(2), entry(1, "v", "b*")])
    store.erase("s", "b*", [1])
    heads = {"w": Head(2, b"\0\xff2"), "v": Head(1, b"\0\xff1")}
    assert store.outline("s") == Outline({"a": 2, "b*": 1}, heads)
    store.put("t", [Entry("a", 7, b"x")], [("w", Head(2, b"m"))], [("r", Record(9, b"y"))])
    assert store.append("t", [entry(2), entry(3)]) == [2, 3]
    assert store.read("t", {"a": 0}, 9) == [Entry("a", 7, b"x"), Entry("a", 8, b"w3")]
    assert store.swap("t", "r", 9, b"z")
    assert store.studies() == [SERVICE, "t"]
    store.drop("t")
    assert (store.outline("t"), store.studies()) == (Outline({}, {}), [SERVICE])
    assert store.outline("s").heads == heads


def test_it_says_how_full_it_is(store):
    assert 0 < store.fullness() < 1


def test_a_newer_format_is_refused(location, store):
    store.swap(SERVICE, "format", 1, b"2")
    with pytest.raises(InvalidInput, match="format 2"):
        open_store(location)

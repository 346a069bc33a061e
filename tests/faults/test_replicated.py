"""Two apis, two learners and two estimators serve four studies, on Sentinel and on a cluster."""

import contextlib
import functools
import signal
from types import SimpleNamespace

import numpy as np
import pytest

from basiltamer.store.opening import open_store
from basiltamer.store.port import Append, Head
from basiltamer.store.records import AgentRecord
from basiltamer.withdrawal import Withdrawal
from basiltamer_client import Unreachable
from basiltamer_proto.v1.stored_pb2 import Checkpoint
from tests.faults.crowd import FEATURES, PATIENCE, Crowd, stored_presses, study
from tests.harness import Served, eventually, patiently
from tests.redises import Cluster, Sentinels
from tests.studies.test_withdrawal import found
from tests.web.wire import Wire

STUDIES = ["a", "b", "c", "d"]
ROLES = ["api", "learner", "estimator"]
KINDS = [
    pytest.param(kind, id=kind.__name__, marks=pytest.mark.xdist_group(kind.__name__))
    for kind in (Sentinels, Cluster)
]


@pytest.fixture(scope="module", params=KINDS)
def site(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replicated")
    with contextlib.ExitStack() as stack:
        redis = stack.enter_context(request.param(folder, down_milliseconds=2500))
        make = functools.partial(Served, folder, *map(study, STUDIES), store=redis.url)
        pairs = {role: [make(options=("--role", role)) for _ in range(2)] for role in ROLES}
        for one in [stack.push(one.launch()) for pair in pairs.values() for one in pair]:
            one.wait_until_ready()
        apis = pairs["api"]
        balancer = Wire(*(f"//{api.address}" for api in apis))
        stack.callback(balancer.close)
        read = functools.partial(stored_presses, redis.url)
        crowd = stack.enter_context(Crowd(balancer.url[2:], apis[0].token, STUDIES, 2, read))
        yield SimpleNamespace(**locals())


def opened(url):
    return contextlib.closing(patiently(lambda: open_store(url)))


def leases(site, role):
    return [worker.metric(role, "basil_lease_held") for worker in site.pairs[role]]


def until_spread_evenly(site):
    eventually(lambda: leases(site, "learner") == leases(site, "estimator") == [2, 2], PATIENCE)


def test_studies_spread_over_primaries_and_workers(site):
    primaries = {site.redis.primary_of(name) for name in STUDIES}
    assert len(primaries) == (3 if isinstance(site.redis, Cluster) else 1)
    until_spread_evenly(site)


def test_an_api_is_killed_and_frozen_workers_wake_after_their_leases_have_passed_on(site):
    until_spread_evenly(site)
    sleepers = [site.pairs[role][0].process for role in ("learner", "estimator")]
    with site.crowd.teaching(), opened(site.redis.url) as store:
        checkpoints = [AgentRecord(store, name, "main", Checkpoint) for name in STUDIES]

        def learned():
            return np.array([(one.refresh(), one.message.presses)[1] for one in checkpoints])

        assert all(api.metric("api", "basil_presses_total") for api in site.apis)
        for sleeper in sleepers:
            sleeper.send_signal(signal.SIGSTOP)
        try:
            before = learned()
            site.apis[0].process.kill()
            site.apis[0].__exit__()
            site.crowd.until_acknowledged()
            site.apis[0].__enter__()
            eventually(lambda: all(learned() > before + 100), PATIENCE)
            history = [learned()]
        finally:
            for sleeper in sleepers:
                sleeper.send_signal(signal.SIGCONT)
        eventually(lambda: history.append(learned()) or all(history[-1] > history[0] + 50))
        assert np.diff(history, axis=0).min() >= 0
    until_spread_evenly(site)
    for learner in site.pairs["learner"]:  # Each has dropped the gauges of what it handed on.
        eventually(
            lambda one=learner: (
                [m.name for m in one.metrics("learner")].count("basil_policy_version") == 2
            )
        )


def test_a_failover_after_replication_has_stalled(site):
    redis, crowd, entry = site.redis, site.crowd, Append("probe", "probe", 1, b"doomed")
    primary = redis.primary_of("a")
    with contextlib.ExitStack() as stack, crowd.teaching():
        careless, writer, reader = (
            stack.enter_context(opened(redis.url + query)) for query in ("?replicas=0", "", "")
        )
        redis.stall_replication(primary)
        assert careless.append("a", [entry]) == [1]
        for confirm in (
            lambda: writer.append("a", [entry]),
            lambda: reader.read("a", {"probe": 0}, 1),
        ):
            with pytest.raises(Unreachable, match=r"has 0 of \d replicas keeping up"):
                confirm()
        for name in STUDIES:
            if redis.primary_of(name) is not primary:
                crowd.until_acknowledged(name)
        primary.__exit__()
        eventually(lambda: redis.primary_of("a") is not primary, PATIENCE)
        if not redis.replicas_of(redis.primary_of("a")):
            primary.__enter__()
    # The failover did drop what was written with no confirmation.
    with opened(redis.url) as store:
        assert patiently(lambda: store.head("a", "probe")) == Head()
        if primary.process.poll() is not None:
            with pytest.raises(Unreachable, match=f"may still hold .*{primary.port}"):
                store.scrub()
            primary.__enter__()
    eventually(lambda: primary in redis.replicas_of(redis.primary_of("a")), PATIENCE)


def test_a_study_is_handed_to_another_primary_and_a_withdrawal_reaches_every_file(site):
    traces = [b"Annabel Lee", np.float64(0.123456789).tobytes()]
    with site.crowd.client.lesson("a", "Annabel Lee") as lesson:
        lesson.act(np.zeros((1, FEATURES)))
        lesson.press(0.123456789)
    before = site.redis.primary_of("a")
    with site.crowd.teaching(), opened(site.redis.url) as store:
        site.redis.hand_over("a")
        site.crowd.until_acknowledged()
        holders = [before, after := site.redis.primary_of("a"), *site.redis.replicas_of(after)]
        assert after is not before
        assert all(found(server.folder, traces) == traces for server in holders)
        patiently(lambda: Withdrawal(store, "a", "Annabel Lee").erase())
        assert not found(site.folder, traces)

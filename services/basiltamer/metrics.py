"""What Prometheus may scrape. Each role fills in its own, and no label names a trainer."""

from prometheus_client import Counter, Gauge, Histogram

_AGENT = ["study", "agent"]
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)

PRESSES = Counter("basil_presses", "Presses acknowledged", ["study", "circumstance"])
STEPS = Counter("basil_steps", "Steps acknowledged", ["study", "circumstance"])
REFUSALS = Counter("basil_refusals", "Calls that ended with an error", ["code"])
REFUSALS.labels("UNAVAILABLE")  # From zero, so that a rate shows the first.
SLOWED = Counter("basil_slowed_seconds", "Waits of trainers who passed their rate", ["study"])
LESSONS = Gauge("basil_lessons", "Open lessons", _AGENT)
ACKNOWLEDGEMENT = Histogram(
    "basil_acknowledgement_seconds", "From receipt until durable", ["study"], buckets=_SECONDS
)

LEARNER_LAG = Gauge("basil_learner_lag_seconds", "Age of the newest segment when learned", _AGENT)
REPLAY_BYTES = Gauge("basil_replay_bytes", "Steps and presses held in memory", _AGENT)
FORGETTINGS = Counter("basil_forgettings", "Times that a full replay was shortened", _AGENT)
POLICY_VERSION = Gauge("basil_policy_version", "The newest policy", _AGENT)
HUMAN_WEIGHT = Gauge("basil_human_weight", "On human feedback beside reward, from 0 to 1", _AGENT)

EM_SECONDS = Histogram("basil_em_seconds", "Time of one estimate", _AGENT, buckets=_SECONDS)
EM_ITERATIONS = Gauge("basil_em_iterations", "Iterations of the last estimate", _AGENT)
EM_CONVERGED = Gauge("basil_em_converged", "1 if the last estimate converged", _AGENT)
OFFSET = Gauge("basil_circumstance_offset", "Estimated offset", [*_AGENT, "circumstance"])

GREEDY_SCORE = Gauge("basil_greedy_score", "Mean return of the greedy policy", _AGENT)

ROLE = Gauge("basil_role", "1 for the role of this process", ["role"])
JOB_FAILURES = Counter("basil_job_failures", "Unexpected errors of a worker", ["study"])
STORE_FULLNESS = Gauge("basil_store_fullness", "The share in use of the store's disk or memory")
LEASE = Gauge("basil_lease_held", "1 where this worker serves the agent", _AGENT)


def forget_agent(study: str, agent: str) -> None:
    """For a worker that has handed it on, whose last values would otherwise stand for ever."""
    learner = LEARNER_LAG, POLICY_VERSION, HUMAN_WEIGHT
    for gauge in *learner, EM_ITERATIONS, EM_CONVERGED, OFFSET, GREEDY_SCORE, REPLAY_BYTES:
        gauge.remove_by_labels({"study": study, "agent": agent})

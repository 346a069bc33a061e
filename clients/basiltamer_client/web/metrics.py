"""What Prometheus may scrape from the web role. No label names a trainer."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)

TRAINERS = Gauge("basil_web_trainers", "Trainers with an open lesson", ["study", "state"])
PLACES = Gauge("basil_web_places", "How many runs may move at once", ["study"])
RUNS = Gauge("basil_web_runs", "Runs that hold a place", ["study"])
QUEUED = Gauge("basil_web_queued_runs", "Runs that wait for a place", ["study"])
FRAMES = Counter("basil_web_frames", "Frames sent to pages")
PRESSES = Counter("basil_web_presses", "Presses confirmed to pages", ["study"])
REFUSALS = Counter("basil_web_refusals", "Requests and messages that were refused", ["reason"])
TASK_FAILURES = Counter("basil_web_task_failures", "Runs whose task failed", ["study"])
STEP_SECONDS = Histogram(
    "basil_web_step_seconds", "Time to step and draw a task", ["study"], buckets=_SECONDS
)

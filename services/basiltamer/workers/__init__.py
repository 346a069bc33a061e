"""The roles that read the log: learner, estimator and evaluator."""

"""Imported only by the process that roles are forked from. They share what it loads: 50 MB each."""

import gc
import os

os.setpgrp()  # A signal to the supervisor's group must leave it time to stop the roles in order.

import basiltamer.supervisor  # noqa: E402
import basiltamer.workers.learner  # noqa: E402, F401

gc.freeze()  # Or each role's collector would write to every object, and so copy it.

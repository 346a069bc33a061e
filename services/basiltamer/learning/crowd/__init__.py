"""The `crowd-basil` source model."""

from basiltamer.learning.crowd.fit import Corrected, correct, fit_crowd, posterior

__all__ = ["Corrected", "correct", "fit_crowd", "posterior"]

"""Simulated trainers."""

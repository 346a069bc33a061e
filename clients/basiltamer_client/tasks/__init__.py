"""Environments, how they become features and how they are drawn."""

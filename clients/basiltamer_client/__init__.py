"""The basiltamer SDK."""

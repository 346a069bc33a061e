"""Many people at once teach one agent by rating what it does."""

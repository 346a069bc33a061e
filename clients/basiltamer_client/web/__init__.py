"""The trainer page and the dashboard: a client of the service that serves browsers."""

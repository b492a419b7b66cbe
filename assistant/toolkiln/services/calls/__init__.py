"""The one route to a run, `route.py`, and all that an agent can call."""

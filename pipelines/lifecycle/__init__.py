"""Rejects, replay and retention of what has landed."""

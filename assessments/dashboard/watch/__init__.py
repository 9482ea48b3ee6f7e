"""Watching a study: live, by item and by person."""

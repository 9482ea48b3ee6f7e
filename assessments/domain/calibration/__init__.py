"""Calibrating a bank on stored or uploaded responses, and adopting the result."""

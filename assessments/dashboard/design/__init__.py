"""Signing in, and designing and recruiting for a study."""

"""Waves, their allowlists, and what to tell the recruiter."""

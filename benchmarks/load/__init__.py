"""Whole sittings under load, beside oTree. Run as `python -m benchmarks.load`."""

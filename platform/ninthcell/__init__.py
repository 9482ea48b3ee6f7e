"""Ninthcell: measure matrix reasoning online."""

__version__ = "0.1.0"

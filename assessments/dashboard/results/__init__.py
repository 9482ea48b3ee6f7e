"""Paying, reporting and downloading."""

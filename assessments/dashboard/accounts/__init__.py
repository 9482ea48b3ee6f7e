"""Signing in, accounts, invitations and the teams of studies."""

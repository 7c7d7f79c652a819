"""Signing in, the account page, and the way to the back office."""

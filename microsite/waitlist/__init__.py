"""Joining a waitlist, and early access."""

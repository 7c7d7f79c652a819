"""Inquiry forms."""

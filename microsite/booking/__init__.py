"""Booking for customers: their pages, their JSON routes, and calendar files."""

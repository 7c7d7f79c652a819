"""Booking for staff: the calendar, its grids and its JSON routes."""

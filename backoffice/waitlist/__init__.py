"""The waitlist, for staff: grids and JSON."""

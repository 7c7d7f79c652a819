"""Leads, for staff: grids, the board and JSON."""

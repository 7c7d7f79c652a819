"""The staff and the settings."""

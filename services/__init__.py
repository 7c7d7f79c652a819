"""Every rule and every write. Nothing here imports Flask or reads the environment."""

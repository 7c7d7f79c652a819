"""Wiring: settings, the database, adapters, processes and the Flask set-up that both apps share."""

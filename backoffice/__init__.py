"""The staff side: the Flask-Admin app, the staff JSON API and the `foyer` command."""

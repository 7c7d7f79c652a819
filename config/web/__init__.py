"""The Flask set-up that the microsite and the back office share."""

"""People, and the email keys that tell them apart."""

"""What waitlist and inquiry forms share: the owner's options, attribution and bot checks."""

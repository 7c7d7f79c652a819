"""What every grid shares: paging, search, filters, and buttons that call services."""

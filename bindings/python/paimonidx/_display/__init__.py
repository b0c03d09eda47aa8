"""What people see besides results: log records, progress bars and HTML."""

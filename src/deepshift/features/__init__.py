"""What models see: targets, the calendar and statistics of the past."""

"""A plan's forecast: adjustments, totals, reasons, and how earlier forecasts did."""

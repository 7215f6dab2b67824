"""The forecaster interface, and how forecasts are scored."""

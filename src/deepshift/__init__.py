"""Sales forecasts per shift, and staff numbers, from point-of-sale history."""

__version__ = "0.1.0"

"""Classes from any table: weight-constrained networks, their rivals, and cross-validation."""

"""Networks in plain torch. Axis 0 of every weight and activation is the member."""

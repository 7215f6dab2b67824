"""The anchor: a statistical forecast that `auto`, networks and regressors can start from."""

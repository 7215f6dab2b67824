"""The files that go with the sales: events, covariates and stores."""

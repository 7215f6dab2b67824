"""A table and its settings give the ledger: each row counted, or left out for a reason."""

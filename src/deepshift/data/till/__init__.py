"""What a till wrote: which column is what, net sales, voids, repeats and the ledger."""

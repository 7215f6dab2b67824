"""Any file as one long table of typed columns. Nothing here knows of sales."""

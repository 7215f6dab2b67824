"""A plan's page, workbook and prep list."""

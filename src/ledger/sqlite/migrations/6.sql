-- Both are NULL until the sale is closed.
ALTER TABLE stockgate_sales ADD COLUMN closed_at INTEGER;
ALTER TABLE stockgate_items ADD COLUMN unsold INTEGER;

-- The sale may have lost orders, and is stopped until the operator resumes it.
ALTER TABLE stockgate_sales ADD COLUMN rewound INTEGER NOT NULL DEFAULT 0;
-- The ranges of `seq` that were skipped after rewinds.
ALTER TABLE stockgate_sales ADD COLUMN seq_jumps TEXT;

ALTER TABLE stockgate_sales ADD COLUMN cooldown_seconds INTEGER;
-- The revision that set the cooldown.
ALTER TABLE stockgate_sales ADD COLUMN cooldown_since INTEGER NOT NULL DEFAULT 0;

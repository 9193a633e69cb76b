ALTER TABLE stockgate_sales ADD COLUMN created_at INTEGER NOT NULL DEFAULT 0;

-- The SQL queue. A row leaves in the transaction that decides it.
CREATE TABLE stockgate_tickets (
    sale       INTEGER NOT NULL,
    number     INTEGER NOT NULL,
    id         TEXT NOT NULL,
    arrived_at INTEGER NOT NULL,
    body       TEXT NOT NULL,
    PRIMARY KEY (sale, number)
) STRICT, WITHOUT ROWID;

CREATE INDEX stockgate_tickets_by_id ON stockgate_tickets (sale, id);

CREATE TABLE stockgate_unreadable_tickets (
    sale       INTEGER NOT NULL,
    number     INTEGER NOT NULL,
    id         TEXT NOT NULL,
    arrived_at INTEGER NOT NULL,
    body       TEXT NOT NULL,
    PRIMARY KEY (sale, number)
) STRICT, WITHOUT ROWID;

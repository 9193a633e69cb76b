-- Times are microseconds since 1970 UTC. Baskets are JSON objects of units by SKU.
--
-- Every key below rises with time, so that a commit appends to a few pages. The only random
-- keys are those of stockgate_names, which is written behind.

CREATE TABLE stockgate_ledger (
    id    INTEGER PRIMARY KEY CHECK (id = 1),
    -- Keys the fingerprints, so that nobody can choose names that collide.
    salt  BLOB NOT NULL CHECK (length(salt) = 16),
    -- Written only to learn whether a failed disk works again.
    probe BLOB
) STRICT;

INSERT INTO stockgate_ledger (id, salt) VALUES (1, randomblob(16));

CREATE TABLE stockgate_sales (
    -- Never reused, so that a new sale cannot inherit a deleted one's rows.
    sale            INTEGER PRIMARY KEY AUTOINCREMENT,
    -- NULL once deleted, until its rows have been purged.
    id              TEXT UNIQUE,
    starts_at       INTEGER,
    ends_at         INTEGER,
    limit_per_buyer INTEGER,
    hold_seconds    INTEGER,
    revision        INTEGER NOT NULL,
    paused          INTEGER NOT NULL,
    last_seq        INTEGER NOT NULL,
    -- stockgate_names covers the orders and buyers up to this number.
    named_through   INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE stockgate_items (
    sale            INTEGER NOT NULL,
    sku             TEXT NOT NULL,
    position        INTEGER NOT NULL,
    name            TEXT,
    stock           INTEGER NOT NULL,
    limit_per_buyer INTEGER,
    held            INTEGER NOT NULL,
    sold            INTEGER NOT NULL,
    PRIMARY KEY (sale, sku),
    CONSTRAINT never_oversold CHECK (held >= 0 AND sold >= 0 AND held + sold <= stock)
) STRICT, WITHOUT ROWID;

CREATE TABLE stockgate_buyers (
    sale     INTEGER NOT NULL,
    -- The number of the buyer's first order.
    number   INTEGER NOT NULL,
    id       TEXT NOT NULL,
    holdings TEXT NOT NULL,
    PRIMARY KEY (sale, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE stockgate_orders (
    sale         INTEGER NOT NULL,
    -- The seq of the order's first event.
    number       INTEGER NOT NULL,
    id           TEXT NOT NULL,
    buyer        TEXT NOT NULL,
    buyer_number INTEGER NOT NULL,
    lines        TEXT NOT NULL,
    created_at   INTEGER NOT NULL,
    status       TEXT NOT NULL,
    reason       TEXT,
    updated_at   INTEGER NOT NULL,
    expires_at   INTEGER,
    metadata     TEXT NOT NULL,
    PRIMARY KEY (sale, number)
) STRICT, WITHOUT ROWID;

CREATE INDEX stockgate_orders_by_buyer ON stockgate_orders (sale, buyer_number);
CREATE INDEX stockgate_orders_by_status ON stockgate_orders (sale, status);
CREATE INDEX stockgate_holds ON stockgate_orders (sale, expires_at) WHERE status = 'held';

-- The parts of an order that can change, as of each change.
CREATE TABLE stockgate_events (
    sale         INTEGER NOT NULL,
    seq          INTEGER NOT NULL,
    order_number INTEGER NOT NULL,
    status       TEXT NOT NULL,
    reason       TEXT,
    updated_at   INTEGER NOT NULL,
    expires_at   INTEGER,
    metadata     TEXT NOT NULL,
    PRIMARY KEY (sale, seq)
) STRICT, WITHOUT ROWID;

-- Where the order or buyer with a given id may be.
CREATE TABLE stockgate_names (
    sale        INTEGER NOT NULL,
    fingerprint INTEGER NOT NULL,
    number      INTEGER NOT NULL,
    PRIMARY KEY (sale, fingerprint, number)
) STRICT, WITHOUT ROWID;

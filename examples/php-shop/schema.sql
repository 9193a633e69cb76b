PRAGMA journal_mode = WAL;

-- The shop's copy of stockgate's orders, kept by webhooks.
CREATE TABLE IF NOT EXISTS orders (
    sale   TEXT NOT NULL,
    id     TEXT NOT NULL,
    buyer  TEXT NOT NULL,
    goods  TEXT NOT NULL,
    status TEXT NOT NULL,
    seq    BIGINT NOT NULL, -- of the latest event applied; it can have 16 digits
    PRIMARY KEY (sale, id)
);
CREATE INDEX IF NOT EXISTS orders_by_buyer ON orders (buyer);

-- One for each order that has reached the checkout.
CREATE TABLE IF NOT EXISTS payments (
    sale     TEXT NOT NULL,
    order_id TEXT NOT NULL,
    buyer    TEXT NOT NULL,
    goods    TEXT NOT NULL,
    cents    INTEGER NOT NULL,
    state    TEXT NOT NULL CHECK (state IN ('due', 'pending', 'kept', 'refunded')),
    PRIMARY KEY (sale, order_id)
);
CREATE INDEX IF NOT EXISTS payments_by_state ON payments (state, buyer);

-- The key lets an order have one message of each outcome.
CREATE TABLE IF NOT EXISTS messages (
    sale     TEXT NOT NULL,
    order_id TEXT NOT NULL,
    outcome  TEXT NOT NULL,
    buyer    TEXT NOT NULL,
    text     TEXT NOT NULL,
    PRIMARY KEY (sale, order_id, outcome)
);
CREATE INDEX IF NOT EXISTS messages_by_buyer ON messages (buyer);

-- The pretend payment provider's books.
CREATE TABLE IF NOT EXISTS charges (
    reference   TEXT NOT NULL PRIMARY KEY,
    cents       INTEGER NOT NULL,
    is_refunded INTEGER NOT NULL DEFAULT 0
);

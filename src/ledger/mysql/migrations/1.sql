-- MySQL commits each of these by itself, so each must be safe to repeat.
--
-- Names are VARBINARY, the one type that compares exactly on both MySQL and MariaDB. Baskets are
-- JSON objects of units by SKU. There are no foreign keys: their shared locks would deadlock.

CREATE TABLE IF NOT EXISTS stockgate_sales (
    -- Never reused, so that a new sale cannot inherit a deleted one's rows.
    sale            BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    -- NULL once deleted, until its rows have been purged.
    id              VARBINARY(64) UNIQUE,
    -- Raised by every write to the sale, before anything else.
    version         BIGINT NOT NULL,
    last_seq        BIGINT NOT NULL,
    revision        BIGINT NOT NULL,
    paused          BOOLEAN NOT NULL,
    -- Microseconds since 1970 UTC. The API takes years that DATETIME does not.
    starts_at       BIGINT,
    ends_at         BIGINT,
    limit_per_buyer BIGINT,
    hold_seconds    BIGINT
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS stockgate_items (
    sale            BIGINT NOT NULL,
    sku             VARBINARY(512) NOT NULL,
    position        INT NOT NULL,
    name            MEDIUMTEXT,
    stock           BIGINT NOT NULL,
    limit_per_buyer BIGINT,
    held            BIGINT NOT NULL,
    sold            BIGINT NOT NULL,
    PRIMARY KEY (sale, sku),
    CONSTRAINT stockgate_never_oversold CHECK (held >= 0 AND sold >= 0 AND held + sold <= stock)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS stockgate_orders (
    sale       BIGINT NOT NULL,
    -- The seq of the order's first event.
    number     BIGINT NOT NULL,
    id         VARBINARY(512) NOT NULL,
    buyer      VARBINARY(512) NOT NULL,
    -- 0 for a buyer's first order in the sale, and `number` for each later one.
    buyer_rank BIGINT NOT NULL,
    items      MEDIUMTEXT NOT NULL,
    created_at DATETIME(6) NOT NULL,
    status     ENUM('held', 'confirmed', 'cancelled', 'expired') NOT NULL,
    reason     VARCHAR(32),
    updated_at DATETIME(6) NOT NULL,
    expires_at DATETIME(6),
    metadata   VARCHAR(1024) NOT NULL,
    PRIMARY KEY (sale, number),
    UNIQUE KEY by_id (sale, id),
    UNIQUE KEY by_buyer (sale, buyer, buyer_rank),
    KEY by_status (sale, status, number),
    KEY by_expiry (status, expires_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

-- A buyer with no row here has just the items of their first order. That spares a rush one
-- random insert for each winner.
CREATE TABLE IF NOT EXISTS stockgate_buyers (
    sale     BIGINT NOT NULL,
    id       VARBINARY(512) NOT NULL,
    -- The version of the sale that wrote this row.
    version  BIGINT NOT NULL,
    holdings MEDIUMTEXT NOT NULL,
    PRIMARY KEY (sale, id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

-- The parts of an order that can change, as of each change. An order that has never changed has
-- no row here: it is its own first event.
CREATE TABLE IF NOT EXISTS stockgate_events (
    sale         BIGINT NOT NULL,
    seq          BIGINT NOT NULL,
    order_number BIGINT NOT NULL,
    status       ENUM('held', 'confirmed', 'cancelled', 'expired') NOT NULL,
    reason       VARCHAR(32),
    updated_at   DATETIME(6) NOT NULL,
    expires_at   DATETIME(6),
    metadata     VARCHAR(1024) NOT NULL,
    PRIMARY KEY (sale, seq)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

-- One row for each recent commit, so that a node whose connection broke can learn its outcome.
CREATE TABLE IF NOT EXISTS stockgate_receipts (
    issued_at DATETIME(6) NOT NULL,
    token     BINARY(16) NOT NULL,
    PRIMARY KEY (issued_at, token)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

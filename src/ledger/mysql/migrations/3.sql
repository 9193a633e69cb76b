-- New tables and no new columns, so that only a node with a queue needs the right to ALTER.

-- The SQL queue. A row leaves in the transaction that decides it.
CREATE TABLE IF NOT EXISTS stockgate_tickets (
    sale       BIGINT NOT NULL,
    number     BIGINT NOT NULL,
    id         VARBINARY(512) NOT NULL,
    -- Microseconds since 1970 UTC.
    arrived_at BIGINT NOT NULL,
    body       MEDIUMBLOB NOT NULL,
    PRIMARY KEY (sale, number),
    KEY by_id (sale, id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS stockgate_unreadable_tickets (
    sale       BIGINT NOT NULL,
    number     BIGINT NOT NULL,
    id         VARBINARY(512) NOT NULL,
    arrived_at BIGINT NOT NULL,
    body       MEDIUMBLOB NOT NULL,
    PRIMARY KEY (sale, number)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

-- The two ends of a line have a row each, so that taking orders never waits for deciding them.
CREATE TABLE IF NOT EXISTS stockgate_tails (
    sale   BIGINT NOT NULL PRIMARY KEY,
    -- The number of the latest ticket. Its lock makes tickets commit in the order of their numbers.
    issued BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS stockgate_heads (
    sale    BIGINT NOT NULL PRIMARY KEY,
    -- The number of the latest ticket to leave. Scans start past it, where no deleted rows linger.
    removed BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

-- The whole reason of a rejected order, where there is more to it than its code.
CREATE TABLE IF NOT EXISTS stockgate_reasons (
    sale   BIGINT NOT NULL,
    number BIGINT NOT NULL,
    reason VARBINARY(600) NOT NULL,
    PRIMARY KEY (sale, number)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

-- When each sale was made, in microseconds since 1970 UTC. Older sales have no row.
CREATE TABLE IF NOT EXISTS stockgate_origins (
    sale       BIGINT NOT NULL PRIMARY KEY,
    created_at BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

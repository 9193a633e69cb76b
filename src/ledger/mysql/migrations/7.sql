-- What nodes need to notice a ledger that has gone back in time. Needs the right to ALTER.

ALTER TABLE stockgate_sales
    -- The sale may have lost orders, and is stopped until the operator resumes it.
    ADD rewound BOOLEAN NOT NULL DEFAULT FALSE,
    -- The ranges of `seq` that were skipped after rewinds.
    ADD seq_jumps MEDIUMBLOB;

-- Each running node has a row here and in stockgate_witnesses, and raises `beat` in both at once.
-- A dump loads its tables in the order of their names. So this table goes back in time before all
-- the others, and that one after them.
CREATE TABLE IF NOT EXISTS stockgate_beats (
    node BINARY(16) NOT NULL PRIMARY KEY,
    beat BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS stockgate_witnesses (
    node          BINARY(16) NOT NULL PRIMARY KEY,
    beat          BIGINT NOT NULL,
    seen_at       DATETIME(6) NOT NULL,
    -- Set while a node waits for this one to check that none of its commits is lost.
    asked_at      DATETIME(6),
    -- The node that asked has seen the ledger go back in time.
    is_after_loss BOOLEAN NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

-- One row. It counts the times that a node has listed itself.
CREATE TABLE IF NOT EXISTS stockgate_listings (
    id    INT NOT NULL PRIMARY KEY,
    total BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

INSERT INTO stockgate_listings VALUES (1, 0) ON DUPLICATE KEY UPDATE id = id;

-- The server on which the ledger was last checked, or several members of one cluster.
CREATE TABLE IF NOT EXISTS stockgate_servers (
    -- Changes when the server restarts.
    run            VARBINARY(64) NOT NULL PRIMARY KEY,
    -- The server or the cluster, and the name of the database.
    home           VARBINARY(512) NOT NULL,
    tables_made_at DATETIME(6) NOT NULL,
    checked_at     DATETIME(6) NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

-- New tables and no new columns, so that nodes need no right to ALTER.

CREATE TABLE IF NOT EXISTS stockgate_cooldowns (
    sale    BIGINT NOT NULL PRIMARY KEY,
    seconds BIGINT NOT NULL,
    -- The revision that set it.
    since   BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

-- One row.
CREATE TABLE IF NOT EXISTS stockgate_ledger (
    id    INT NOT NULL PRIMARY KEY,
    token VARCHAR(64) NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

INSERT INTO stockgate_ledger VALUES (1, SHA2(CONCAT(UUID(), RAND()), 256))
ON DUPLICATE KEY UPDATE id = id;

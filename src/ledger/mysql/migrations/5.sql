-- New tables and no new columns, so that nodes need no right to ALTER.

-- A row for each sale that is closed.
CREATE TABLE IF NOT EXISTS stockgate_closings (
    sale      BIGINT NOT NULL PRIMARY KEY,
    -- Microseconds since 1970 UTC.
    closed_at BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

-- What each item of a closed sale had available at the close.
CREATE TABLE IF NOT EXISTS stockgate_unsold (
    sale  BIGINT NOT NULL,
    sku   VARBINARY(512) NOT NULL,
    units BIGINT NOT NULL,
    PRIMARY KEY (sale, sku)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4;

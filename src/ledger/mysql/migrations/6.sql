-- Folds five side tables into the rows that they describe. Needs the right to ALTER.

-- The slow step comes first, while nodes of an older format can still sell.
ALTER TABLE stockgate_orders ADD KEY by_sale_expiry (sale, status, expires_at);

-- Older nodes name `version` in every read and change of a sale, and in their readiness check. So the new
-- name stops all of those, before they can write to a side table that has been copied.
ALTER TABLE stockgate_sales
    CHANGE version row_version BIGINT NOT NULL DEFAULT 1,
    ADD cooldown_seconds BIGINT,
    -- The revision that set the cooldown.
    ADD cooldown_since BIGINT NOT NULL DEFAULT 0,
    -- Microseconds since 1970 UTC. A sale that is older than format 3 was created at 0.
    ADD created_at BIGINT NOT NULL DEFAULT 0,
    ADD closed_at BIGINT;

-- What was available at the close.
ALTER TABLE stockgate_items ADD unsold BIGINT;

-- None of these rewrites a row: a new column and a new status come last.
ALTER TABLE stockgate_orders MODIFY status ENUM('held', 'confirmed', 'cancelled', 'expired', 'rejected') NOT NULL;

ALTER TABLE stockgate_events MODIFY status ENUM('held', 'confirmed', 'cancelled', 'expired', 'rejected') NOT NULL;

-- What a reason has besides its code: any count, and then any SKU.
ALTER TABLE stockgate_orders ADD reason_detail VARBINARY(600);

ALTER TABLE stockgate_events ADD reason_detail VARBINARY(600);

ALTER TABLE stockgate_orders DROP KEY by_expiry;

-- Each side table is emptied once it is copied, so that a repeat cannot undo a later edit.
UPDATE stockgate_sales JOIN stockgate_cooldowns USING (sale) SET cooldown_seconds = seconds, cooldown_since = since;
UPDATE stockgate_sales s JOIN stockgate_origins o USING (sale) SET s.created_at = o.created_at;
UPDATE stockgate_sales s JOIN stockgate_closings c USING (sale) SET s.closed_at = c.closed_at;
UPDATE stockgate_items JOIN stockgate_unsold USING (sale, sku) SET unsold = units;
DELETE FROM stockgate_cooldowns;
DELETE FROM stockgate_origins;
DELETE FROM stockgate_closings;
DELETE FROM stockgate_unsold;

-- Repeated until it matches no row, since there may be millions of reasons.
UPDATE (SELECT * FROM stockgate_reasons ORDER BY sale, number LIMIT 10000) r
STRAIGHT_JOIN stockgate_orders o FORCE INDEX (PRIMARY) ON o.sale = r.sale AND o.number = r.number
SET o.reason_detail = SUBSTRING(r.reason, LOCATE(' ', r.reason) + 1);
DELETE r FROM (SELECT sale, number FROM stockgate_reasons ORDER BY sale, number LIMIT 10000) front
STRAIGHT_JOIN stockgate_reasons r ON r.sale = front.sale AND r.number = front.number
LEFT JOIN stockgate_orders o FORCE INDEX (PRIMARY) ON o.sale = r.sale AND o.number = r.number
WHERE o.reason_detail IS NOT NULL OR o.number IS NULL;

-- A buyer with no row now has the items of their first order only while that order has its units.
-- Older formats left the row out if the same batch had ended that order and placed an equal one.
INSERT INTO stockgate_buyers
SELECT o.sale, o.buyer, 0, o.items FROM stockgate_orders later FORCE INDEX (by_buyer)
STRAIGHT_JOIN stockgate_orders o FORCE INDEX (by_buyer) ON o.sale = later.sale AND o.buyer = later.buyer AND o.buyer_rank = 0
WHERE later.buyer_rank > 0 AND later.status IN ('held', 'confirmed') AND o.status IN ('cancelled', 'expired')
ON DUPLICATE KEY UPDATE version = version;

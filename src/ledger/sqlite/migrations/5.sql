-- A winner costs one row, so that a commit writes one page for each of its sales:
--
-- * An order that has never changed is its own first event. stockgate_events gets that event at the
--   order's first change.
-- * A buyer with no row in stockgate_buyers has the units of their first order, while that has any.
-- * A buyer's first order is found by its number, and confirmed orders by reading on through the table.

DROP INDEX stockgate_orders_by_buyer;
CREATE INDEX stockgate_later_orders ON stockgate_orders (sale, buyer_number)
    WHERE buyer_number <> number;

DROP INDEX stockgate_orders_by_status;
CREATE INDEX stockgate_unconfirmed_orders ON stockgate_orders (sale, status)
    WHERE status <> 'confirmed';

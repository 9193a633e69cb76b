-- Orders, events and the queue get the columns that they have in MySQL, so that both share their queries.

ALTER TABLE stockgate_orders RENAME COLUMN lines TO items;

-- What a reason has besides its code: any count, and then any SKU.
ALTER TABLE stockgate_orders ADD COLUMN reason_detail TEXT;
ALTER TABLE stockgate_events ADD COLUMN reason_detail TEXT;
UPDATE stockgate_orders SET reason = substr(reason, 1, instr(reason, ' ') - 1),
    reason_detail = substr(reason, instr(reason, ' ') + 1) WHERE instr(reason, ' ');
UPDATE stockgate_events SET reason = substr(reason, 1, instr(reason, ' ') - 1),
    reason_detail = substr(reason, instr(reason, ' ') + 1) WHERE instr(reason, ' ');

-- The number of each sale's latest ticket, and of the latest ticket that has left.
CREATE TABLE stockgate_tails (sale INTEGER PRIMARY KEY, issued INTEGER NOT NULL) STRICT;
CREATE TABLE stockgate_heads (sale INTEGER PRIMARY KEY, removed INTEGER NOT NULL) STRICT;
INSERT INTO stockgate_tails SELECT sale, max(number) FROM stockgate_tickets GROUP BY sale;
INSERT INTO stockgate_heads SELECT sale, min(number) - 1 FROM stockgate_tickets GROUP BY sale;

<?php

declare(strict_types=1);

namespace Shop;

use Stockgate\Event;

/** The shop's copy of stockgate's orders. */
final class Orders
{
    public function __construct(private readonly Database $database, private readonly Messages $messages)
    {
    }

    /** Events can come twice, late, and side by side, so one statement both compares `seq` and writes. */
    public function apply(Event $event): void
    {
        $this->database->transaction(function () use ($event): void {
            $order = $event->order;
            $goods = Catalogue::goods($order);
            $changedRows = $this->database->write(
                'INSERT INTO orders (sale, id, buyer, goods, status, seq) VALUES (?, ?, ?, ?, ?, ?)
                 ON CONFLICT (sale, id) DO UPDATE SET status = excluded.status, seq = excluded.seq
                 WHERE excluded.seq > orders.seq',
                [$order->sale, $order->id, $order->buyer, $goods, $order->status->value, $event->seq],
            );
            $outcome = Outcome::of($event);
            if ($changedRows === 1 && $outcome !== null) {
                $this->messages->leave($order->buyer, $order->sale, $order->id, $outcome, $goods);
            }
        });
    }

    /**
     * A buyer's orders, newest first. A kept payment counts at once, since the buyer can be back before its
     * webhook.
     *
     * @return list<array{id: string, sale: string, goods: string, status: string, is_payable: int}>
     */
    public function of(string $buyer): array
    {
        /** @var list<array{id: string, sale: string, goods: string, status: string, is_payable: int}> */
        return $this->database->rows(
            "SELECT id, o.sale, o.goods,
                 CASE WHEN state = 'kept' AND status IN ('held', 'expired') THEN 'confirmed' ELSE status END AS status,
                 status = 'held' AND coalesce(state, 'due') = 'due' AS is_payable
             FROM orders o LEFT JOIN payments p ON p.sale = o.sale AND p.order_id = o.id
             WHERE o.buyer = ? ORDER BY o.rowid DESC",
            [$buyer],
        );
    }
}

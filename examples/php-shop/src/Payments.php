<?php

declare(strict_types=1);

namespace Shop;

use Stockgate\Order;
use Stockgate\Reason;

/** The table of payments. Each goes from due to pending, and then to kept or refunded. */
final class Payments
{
    public function __construct(private readonly Database $database, private readonly Messages $messages)
    {
    }

    public function open(Order $order): void
    {
        $this->database->write(
            "INSERT INTO payments (sale, order_id, buyer, goods, cents, state) VALUES (?, ?, ?, ?, ?, 'due')
             ON CONFLICT DO NOTHING",
            [$order->sale, $order->id, $order->buyer, Catalogue::goods($order), Catalogue::cents($order)],
        );
    }

    public function find(string $buyer, string $sale, string $orderId): ?Payment
    {
        return $this->where('buyer = ? AND sale = ? AND order_id = ?', [$buyer, $sale, $orderId])[0] ?? null;
    }

    /** @return list<Payment> */
    public function pending(): array
    {
        return $this->where("state = 'pending'", []);
    }

    /** A paid order that an operator has cancelled must be settled again, which then refunds it. */
    public function reopenCancelled(): void
    {
        $this->database->write(
            "UPDATE payments SET state = 'pending' WHERE state = 'kept'
             AND (sale, order_id) IN (SELECT sale, id FROM orders WHERE status = 'cancelled')",
            [],
        );
    }

    /** @return list<Payment> */
    public function pendingOf(string $buyer): array
    {
        return $this->where("state = 'pending' AND buyer = ?", [$buyer]);
    }

    /** True for one caller only, however often Pay is pressed. */
    public function begin(Payment $payment): bool
    {
        return $this->move($payment, 'due', 'pending');
    }

    public function markKept(Payment $payment): void
    {
        $this->finish($payment, 'kept', Outcome::Confirmed);
    }

    public function markRefunded(Payment $payment, Reason $reason): void
    {
        $this->finish($payment, 'refunded', $reason === Reason::HoldExpired ? Outcome::PaidTooLate : Outcome::Refunded);
    }

    private function finish(Payment $payment, string $state, Outcome $outcome): void
    {
        $this->database->transaction(function () use ($payment, $state, $outcome): void {
            if ($this->move($payment, 'pending', $state)) {
                $this->messages->leave($payment->buyer, $payment->sale, $payment->orderId, $outcome, $payment->goods);
            }
        });
    }

    private function move(Payment $payment, string $from, string $to): bool
    {
        $sql = 'UPDATE payments SET state = ? WHERE sale = ? AND order_id = ? AND state = ?';

        return $this->database->write($sql, [$to, $payment->sale, $payment->orderId, $from]) === 1;
    }

    /**
     * @param literal-string $condition
     * @param list<string> $parameters
     * @return list<Payment>
     */
    private function where(string $condition, array $parameters): array
    {
        return array_map(
            static fn(array $row): Payment => new Payment(
                (string) $row['sale'],
                (string) $row['order_id'],
                (string) $row['buyer'],
                (string) $row['goods'],
                (int) $row['cents'],
            ),
            $this->database->rows("SELECT * FROM payments WHERE {$condition}", $parameters),
        );
    }
}

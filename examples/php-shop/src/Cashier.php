<?php

declare(strict_types=1);

namespace Shop;

use Stockgate\Client;
use Stockgate\Confirming\Confirmed;
use Stockgate\Confirming\Refund;
use Stockgate\Exception\StockgateException;
use Stockgate\OrderStatus;

/** Takes payments, and keeps or refunds each as stockgate decides. Every step is safe to repeat. */
final class Cashier
{
    public function __construct(
        private readonly Client $stockgate,
        private readonly Payments $payments,
        private readonly PretendProvider $provider,
    ) {
    }

    /**
     * What this buyer owes for the order. Null unless the order is theirs and is held.
     *
     * @throws StockgateException
     */
    public function bill(string $buyer, string $orderId): ?Payment
    {
        $order = $this->stockgate->order(Catalogue::SALE, $orderId);
        if ($order === null || $order->buyer !== $buyer || $order->status !== OrderStatus::Held) {
            return null;
        }
        $this->payments->open($order);

        return $this->payments->find($buyer, $order->sale, $order->id);
    }

    /** Takes the money even if the hold has run out since the bill, as a real provider's page would. */
    public function pay(Payment $payment): void
    {
        // Record the payment before any money moves, so that bin/settle.php can finish the job after any
        // failure.
        if ($this->payments->begin($payment)) {
            $this->settle($payment);
        }
    }

    /** Leaves the payment pending until stockgate has said yes or no. */
    public function settle(Payment $payment): void
    {
        $this->provider->charge($payment->reference(), $payment->cents);
        try {
            $outcome = $this->stockgate->confirm($payment->sale, $payment->orderId);
        } catch (StockgateException $error) {
            // No refund: the order may have been confirmed, and only the answer lost. Or the sale is rewound,
            // and the order is not restored yet.
            error_log("A payment stays pending: {$error->getMessage()}");

            return;
        }
        if ($outcome instanceof Confirmed) {
            $this->payments->markKept($payment);
        } elseif ($outcome instanceof Refund) {
            $this->provider->refund($payment->reference());
            $this->payments->markRefunded($payment, $outcome->reason);
        }
    }
}

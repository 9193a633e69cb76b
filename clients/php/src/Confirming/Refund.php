<?php

declare(strict_types=1);

namespace Stockgate\Confirming;

use Stockgate\Reason;

/** The order has no units and never will. Give the payment back. */
final class Refund
{
    /** @param Reason $reason HoldExpired, OrderCancelled, OrderRejected, UnknownOrder or UnknownSale. */
    public function __construct(public readonly Reason $reason)
    {
    }
}

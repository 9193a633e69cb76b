<?php

declare(strict_types=1);

namespace Stockgate;

/** Why an order has no units. */
enum Reason: string
{
    case NotStarted = 'not_started';
    case Paused = 'paused';
    case Ended = 'ended';
    case SoldOut = 'sold_out';
    case LimitExceeded = 'limit_exceeded';
    case UnknownSku = 'unknown_sku';
    case HoldExpired = 'hold_expired';
    case OrderCancelled = 'order_cancelled';
    case OrderRejected = 'order_rejected';
    /** Only in a Refund. */
    case UnknownOrder = 'unknown_order';
    /** Only in a Refund. */
    case UnknownSale = 'unknown_sale';
}

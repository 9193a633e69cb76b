<?php

declare(strict_types=1);

namespace Stockgate\Restoring;

/** Why a lost order was not stored. */
enum Cause: string
{
    case SoldOut = 'sold_out';
    case UnknownSku = 'unknown_sku';
    /** The sale has an order with this id, and another buyer or other items. */
    case IdReused = 'id_reused';
    /** A queue has rejected the order since. */
    case OrderRejected = 'order_rejected';
    /** It was paid, but was cancelled as unpaid while the sale was rewound. Refund it. */
    case OrderCancelled = 'order_cancelled';
    /** The order does not fit the sale, such as a hold with no end in a sale with no holds. */
    case Invalid = 'invalid';
}

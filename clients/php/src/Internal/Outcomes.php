<?php

declare(strict_types=1);

namespace Stockgate\Internal;

use Stockgate\Confirming\Confirmed;
use Stockgate\Confirming\Refund;
use Stockgate\Confirming\StillQueued;
use Stockgate\Order;
use Stockgate\OrderStatus;
use Stockgate\Placing\Queued;
use Stockgate\Placing\Refused;
use Stockgate\Placing\Won;
use Stockgate\Reason;

/**
 * What an answer means for the shop. Only stockgate's own codes say no: a bare 409 could be a proxy's.
 *
 * @internal
 */
final class Outcomes
{
    public static function ofPlacing(string $orderId, Response $response): Won|Queued|Refused
    {
        $reason = Reason::tryFrom($response->errorCode() ?? '');
        // An unknown sale is the shop's mistake, so it is not a refusal to show to a buyer.
        if ($reason === null || $reason === Reason::UnknownSale) {
            return self::ofOrder(Order::read($response->fields()));
        }
        $problem = $response->problem();

        return new Refused(
            $orderId,
            $reason,
            $problem->is('rejected', true),
            $problem->has('sku') ? $problem->string('sku') : null,
            $problem->has('held') ? $problem->int('held') : null,
        );
    }

    public static function ofOrder(Order $order): Won|Queued|Refused
    {
        return match ($order->status) {
            OrderStatus::Held, OrderStatus::Confirmed => new Won($order),
            OrderStatus::Queued => new Queued($order->id, $order->position),
            OrderStatus::Expired => new Refused($order->id, Reason::HoldExpired),
            OrderStatus::Cancelled => new Refused($order->id, $order->reason ?? Reason::OrderCancelled),
            OrderStatus::Rejected => new Refused($order->id, $order->reason ?? Reason::OrderRejected, rejected: true),
        };
    }

    public static function ofConfirming(Response $response): Confirmed|Refund|StillQueued
    {
        if ($response->errorCode() === 'order_queued') {
            return new StillQueued();
        }
        $reason = Reason::tryFrom($response->errorCode() ?? '');

        return $reason === null ? new Confirmed(Order::read($response->fields())) : new Refund($reason);
    }
}

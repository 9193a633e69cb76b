<?php

declare(strict_types=1);

namespace Stockgate\Internal;

use Generator;
use Stockgate\LostOrder;
use Stockgate\Order;
use Stockgate\OrderStatus;

/**
 * Sorts lost orders, and splits them into requests.
 *
 * @internal
 */
final class RestoreBodies
{
    private const MAX_ORDERS = 1000;
    /** The server takes more, but this also fits the default limit of nginx. */
    private const MAX_BYTES = 1_000_000;

    /**
     * @param iterable<Order|LostOrder> $orders
     * @return Generator<int, string> JSON. There is always one body, so that a wrong sale is noticed.
     */
    public static function of(iterable $orders): Generator
    {
        $part = [];
        $bytes = 0;
        foreach (self::inTurn($orders) as $json) {
            if (count($part) === self::MAX_ORDERS || ($part !== [] && ($bytes + strlen($json)) > self::MAX_BYTES)) {
                yield self::body($part);
                $part = [];
                $bytes = 0;
            }
            $part[] = $json;
            $bytes += strlen($json) + strlen(',');
        }
        yield self::body($part);
    }

    /**
     * Units come back first, and those who have paid go before those who have not. The orders are kept as
     * JSON, which takes far less of PHP's memory than their objects.
     *
     * @param iterable<Order|LostOrder> $orders
     * @return list<string>
     */
    private static function inTurn(iterable $orders): array
    {
        $turns = ['ended' => [], 'paid' => [], 'held' => []];
        foreach ($orders as $order) {
            $turn = match ($order->status) {
                OrderStatus::Confirmed => 'paid',
                OrderStatus::Held => 'held',
                default => 'ended',
            };
            $turns[$turn][] = Json::encode($order instanceof Order ? LostOrder::of($order) : $order);
        }

        return [...$turns['ended'], ...$turns['paid'], ...$turns['held']];
    }

    /** @param list<string> $orders */
    private static function body(array $orders): string
    {
        return '{"orders":[' . implode(',', $orders) . ']}';
    }
}

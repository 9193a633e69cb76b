<?php

declare(strict_types=1);

namespace Shop;

use OutOfBoundsException;
use Stockgate\Line;
use Stockgate\Offer;
use Stockgate\Order;

/** What the shop sells. Prices are only here: stockgate has none, and the browser is not trusted. */
final class Catalogue
{
    public const SALE = 'first-drop';
    public const TITLE = 'The first drop';

    public const PRODUCTS = [
        'runner-42' => ['name' => 'Runner, size 42', 'cents' => 5900],
        'trail-42' => ['name' => 'Trail shoe, size 42', 'cents' => 7450],
    ];

    /** @return list<Offer> */
    public static function offers(int $stock): array
    {
        $offers = [];
        foreach (self::PRODUCTS as $sku => $product) {
            $offers[] = new Offer($sku, $stock, $product['name']);
        }

        return $offers;
    }

    public static function cents(Order $order): int
    {
        $cents = 0;
        foreach ($order->items as $line) {
            $product = self::PRODUCTS[$line->sku] ?? throw new OutOfBoundsException("{$line->sku} has no price");
            $cents += $product['cents'] * $line->quantity;
        }

        return $cents;
    }

    /** Such as "1 × Runner, size 42". */
    public static function goods(Order $order): string
    {
        return implode(' and ', array_map(
            static fn(Line $line): string => "{$line->quantity} × "
                . (self::PRODUCTS[$line->sku]['name'] ?? $line->sku),
            $order->items,
        ));
    }

    public static function price(int $cents): string
    {
        return sprintf('$%d.%02d', intdiv($cents, 100), $cents % 100);
    }
}

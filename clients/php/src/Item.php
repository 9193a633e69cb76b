<?php

declare(strict_types=1);

namespace Stockgate;

use Stockgate\Internal\Fields;

/** An item of a sale, with its counts: stock = available + held + sold. */
final class Item
{
    /** @param ?int $unsold Once the sale is closed: the units to give back to the shop. A refund does not change it. */
    public function __construct(
        public readonly string $sku,
        public readonly ?string $name,
        public readonly ?int $limitPerBuyer,
        public readonly int $stock,
        public readonly int $available,
        public readonly int $held,
        public readonly int $sold,
        public readonly ?int $unsold = null,
    ) {
    }

    /** @internal */
    public static function read(Fields $item): self
    {
        return new self(
            $item->string('sku'),
            $item->has('name') ? $item->string('name') : null,
            $item->has('limit_per_buyer') ? $item->int('limit_per_buyer') : null,
            $item->int('stock'),
            $item->int('available'),
            $item->int('held'),
            $item->int('sold'),
            $item->has('unsold') ? $item->int('unsold') : null,
        );
    }
}

<?php

declare(strict_types=1);

namespace Stockgate;

use DateTimeImmutable;
use Stockgate\Internal\Fields;

/** A sale's terms, state and counts, as they were when it was read. */
final class Sale
{
    /**
     * @param list<Item> $items
     * @param bool $rewound The sale is paused because its ledger has gone back in time, and may have lost orders.
     */
    public function __construct(
        public readonly string $id,
        public readonly SaleState $state,
        public readonly array $items,
        public readonly ?DateTimeImmutable $startsAt,
        public readonly ?DateTimeImmutable $endsAt,
        public readonly ?int $limitPerBuyer,
        public readonly ?int $holdSeconds,
        public readonly ?int $cooldownSeconds,
        public readonly ?DateTimeImmutable $closedAt = null,
        public readonly bool $rewound = false,
    ) {
    }

    public function item(string|int $sku): ?Item
    {
        foreach ($this->items as $item) {
            if ($item->sku === (string) $sku) {
                return $item;
            }
        }

        return null;
    }

    /** @internal */
    public static function read(Fields $sale): self
    {
        return new self(
            $sale->string('id'),
            $sale->enum('state', SaleState::tryFrom(...)),
            array_map(Item::read(...), $sale->objects('items')),
            $sale->has('starts_at') ? $sale->time('starts_at') : null,
            $sale->has('ends_at') ? $sale->time('ends_at') : null,
            $sale->has('limit_per_buyer') ? $sale->int('limit_per_buyer') : null,
            $sale->has('hold_seconds') ? $sale->int('hold_seconds') : null,
            $sale->has('cooldown_seconds') ? $sale->int('cooldown_seconds') : null,
            $sale->has('closed_at') ? $sale->time('closed_at') : null,
            $sale->is('rewound', true),
        );
    }
}

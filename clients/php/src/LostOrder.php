<?php

declare(strict_types=1);

namespace Stockgate;

use DateTimeInterface;
use InvalidArgumentException;
use JsonSerializable;

/** An order as the shop has recorded it, for Client::restoreOrders(). */
final class LostOrder implements JsonSerializable
{
    /** @var list<Line> */
    private readonly array $lines;

    /**
     * @param array<string|int, int> $items Quantities by SKU.
     * @param array<mixed> $metadata
     * @param ?DateTimeInterface $createdAt Left out, it is the time of the restore. So is `updatedAt`.
     * @param ?DateTimeInterface $expiresAt Left out, a held order gets a whole new hold.
     * @param ?Reason $reason HoldExpired, for a cancelled order that was paid too late.
     */
    public function __construct(
        public readonly string|int $id,
        public readonly string|int $buyer,
        public readonly array $items,
        public readonly OrderStatus $status,
        public readonly array $metadata = [],
        public readonly ?DateTimeInterface $createdAt = null,
        public readonly ?DateTimeInterface $updatedAt = null,
        public readonly ?DateTimeInterface $expiresAt = null,
        public readonly ?Reason $reason = null,
    ) {
        if ($status === OrderStatus::Queued) {
            throw new InvalidArgumentException("Order {$id} is queued, and only a decided order can be restored");
        }
        $this->lines = Line::listOf($items);
    }

    public static function of(Order $order): self
    {
        $items = [];
        foreach ($order->items as $line) {
            $items[$line->sku] = $line->quantity;
        }

        return new self(
            $order->id,
            $order->buyer,
            $items,
            $order->status,
            $order->metadata,
            $order->createdAt,
            $order->updatedAt,
            $order->expiresAt,
            $order->reason,
        );
    }

    /** @return array<string, mixed> */
    public function jsonSerialize(): array
    {
        $time = static fn(?DateTimeInterface $time): ?string => $time?->format('Y-m-d\TH:i:s.uP');

        return [
            'id' => (string) $this->id,
            'buyer' => (string) $this->buyer,
            'items' => $this->lines,
            'status' => $this->status->value,
            'reason' => $this->reason?->value,
            'metadata' => (object) $this->metadata,
            'created_at' => $time($this->createdAt),
            'updated_at' => $time($this->updatedAt),
            'expires_at' => $time($this->expiresAt),
        ];
    }
}

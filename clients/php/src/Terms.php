<?php

declare(strict_types=1);

namespace Stockgate;

use DateTimeInterface;
use JsonSerializable;
use Stockgate\Internal\LeftOut;

/** What a sale offers, when, and how much of it to one buyer. Only what is given is sent, and null removes a term. */
final class Terms implements JsonSerializable
{
    private const TIME_FORMAT = 'Y-m-d\TH:i:s.uP';

    public readonly ?DateTimeInterface $startsAt;
    public readonly ?DateTimeInterface $endsAt;
    public readonly ?int $limitPerBuyer;
    public readonly ?int $holdSeconds;
    public readonly ?int $cooldownSeconds;

    /** @var array<string, mixed> */
    private readonly array $given;

    /**
     * @param array<Offer> $items putSale() needs at least one.
     * @param int|LeftOut|null $holdSeconds With it, an order must be confirmed in time. Without, it starts confirmed.
     */
    public function __construct(
        public readonly array $items = [],
        DateTimeInterface|LeftOut|null $startsAt = LeftOut::Term,
        DateTimeInterface|LeftOut|null $endsAt = LeftOut::Term,
        int|LeftOut|null $limitPerBuyer = LeftOut::Term,
        int|LeftOut|null $holdSeconds = LeftOut::Term,
        int|LeftOut|null $cooldownSeconds = LeftOut::Term,
    ) {
        $this->startsAt = LeftOut::toNull($startsAt);
        $this->endsAt = LeftOut::toNull($endsAt);
        $this->limitPerBuyer = LeftOut::toNull($limitPerBuyer);
        $this->holdSeconds = LeftOut::toNull($holdSeconds);
        $this->cooldownSeconds = LeftOut::toNull($cooldownSeconds);
        $this->given = LeftOut::dropFrom([
            'starts_at' => $this->startsAt?->format(self::TIME_FORMAT) ?? $startsAt,
            'ends_at' => $this->endsAt?->format(self::TIME_FORMAT) ?? $endsAt,
            'limit_per_buyer' => $limitPerBuyer,
            'hold_seconds' => $holdSeconds,
            'cooldown_seconds' => $cooldownSeconds,
        ]);
    }

    /** @return array<string, mixed> */
    public function jsonSerialize(): array
    {
        return ['items' => array_values($this->items), ...$this->given];
    }
}

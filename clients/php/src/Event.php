<?php

declare(strict_types=1);

namespace Stockgate;

use DateTimeImmutable;
use Stockgate\Internal\Fields;

/** A change of an order. */
final class Event
{
    /**
     * @param int $seq Of an order's events, the highest is the latest. It can have 16 digits, so store it as BIGINT.
     * @param Order $order As of this change.
     */
    public function __construct(
        public readonly int $seq,
        public readonly EventType $type,
        public readonly DateTimeImmutable $timestamp,
        public readonly Order $order,
    ) {
    }

    /** @internal */
    public static function read(Fields $event): self
    {
        return new self(
            $event->int('seq'),
            $event->enum('type', EventType::tryFrom(...)),
            $event->time('timestamp'),
            Order::read($event->object('data')),
        );
    }
}

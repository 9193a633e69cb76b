<?php

declare(strict_types=1);

namespace Shop;

use Stockgate\Event;
use Stockgate\EventType;
use Stockgate\Reason;

/** Something that a buyer is told about an order. */
enum Outcome: string
{
    case Held = 'held';
    case Confirmed = 'confirmed';
    case Expired = 'expired';
    case Cancelled = 'cancelled';
    case Rejected = 'rejected';
    case Refunded = 'refunded';
    case PaidTooLate = 'paid_too_late';

    public static function of(Event $event): ?self
    {
        return match ($event->type) {
            EventType::Held => self::Held,
            EventType::Confirmed => self::Confirmed,
            EventType::Expired => self::Expired,
            EventType::Rejected => self::Rejected,
            // A buyer who paid too late hears of it once the money has gone back.
            EventType::Cancelled => $event->order->reason === Reason::HoldExpired ? null : self::Cancelled,
        };
    }

    public function text(string $goods): string
    {
        return match ($this) {
            self::Held => "You won a hold on {$goods}.",
            self::Confirmed => "Thank you: {$goods} is paid for, and yours.",
            self::Expired => "The time to pay for {$goods} ran out.",
            self::Cancelled => "Your order of {$goods} was cancelled.",
            self::Rejected => "Sorry, you did not get {$goods}.",
            self::Refunded => "Your order of {$goods} no longer stands, so we have refunded your payment.",
            self::PaidTooLate => "Your payment for {$goods} came too late, so we have refunded it.",
        };
    }
}

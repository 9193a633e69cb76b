<?php

declare(strict_types=1);

namespace Stockgate\Restoring;

use Stockgate\Internal\Fields;

/** A lost order that was not stored. Fix the cause and restore it again, or refund it if it was paid. */
final class NotRestored
{
    public function __construct(
        public readonly string $orderId,
        public readonly Cause $cause,
        public readonly string $detail,
    ) {
    }

    /** @internal */
    public static function read(Fields $failure): self
    {
        $cause = $failure->enum('code', Cause::tryFrom(...));

        return new self($failure->string('id'), $cause, $failure->string('detail'));
    }
}

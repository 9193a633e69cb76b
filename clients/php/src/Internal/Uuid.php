<?php

declare(strict_types=1);

namespace Stockgate\Internal;

/** @internal */
final class Uuid
{
    /** A UUIDv7 begins with the time, so new orders sit together in the ledger's index. */
    public static function v7(): string
    {
        $time = sprintf('%012x', (int) (microtime(true) * 1000));

        return sprintf(
            '%s-%s-7%03x-%04x-%s',
            substr($time, 0, 8),
            substr($time, 8),
            random_int(0, 0xfff),
            random_int(0x8000, 0xbfff),
            bin2hex(random_bytes(6)),
        );
    }
}

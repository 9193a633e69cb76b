<?php

declare(strict_types=1);

namespace Stockgate\Tests\Support;

use Closure;
use PHPUnit\Framework\Assert;

final class Wait
{
    /** Only a failing test waits this long. */
    private const LIMIT_SECONDS = 30;

    /** Waits until `$actual` returns `$expected`, and fails if it never does. */
    public static function untilSame(mixed $expected, Closure $actual, string $message = ''): void
    {
        $deadline = time() + self::LIMIT_SECONDS;
        while (($value = $actual()) !== $expected && time() < $deadline) {
            usleep(10_000);
        }
        Assert::assertSame($expected, $value, $message);
    }
}

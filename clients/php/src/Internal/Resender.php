<?php

declare(strict_types=1);

namespace Stockgate\Internal;

use Stockgate\Exception\NotNow;
use Stockgate\Patience;

/**
 * Sends a request until it gets a final answer, or patience runs out.
 *
 * @internal
 */
final class Resender
{
    public function __construct(private readonly Connection $connection, private readonly Patience $patience)
    {
    }

    /** @throws NotNow */
    public function send(Request $request): Response
    {
        $waitEnd = self::now() + $request->waitSeconds;
        $deadline = $waitEnd + $this->patience->totalSeconds;
        $failedTries = 0;
        while (true) {
            $waitSeconds = max(0, (int) ceil($waitEnd - self::now()));
            $timeoutSeconds = min($waitSeconds + $this->patience->trySeconds, $deadline - self::now());
            try {
                return $this->connection->send($request, $waitSeconds, $timeoutSeconds)->requireFinal();
            } catch (NotNow $notNow) {
                $pause = $this->patience->pauseAfter(++$failedTries, $notNow->retryAfterSeconds);
                if ($pause === null || (self::now() + $pause) >= $deadline) {
                    throw $notNow;
                }
                usleep(max(0, (int) ($pause * 1e6)));
            }
        }
    }

    /** The time in seconds, on a clock that is never set back. */
    private static function now(): float
    {
        return hrtime(true) / 1e9;
    }
}

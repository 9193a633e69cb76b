<?php

declare(strict_types=1);

namespace Stockgate;

use InvalidArgumentException;

/** How long one call may keep a PHP worker. A wait that the caller asks for comes on top. */
final class Patience
{
    private const FIRST_PAUSE_SECONDS = 0.1;

    /**
     * @param float $trySeconds The default outlasts the 10 s for which stockgate may hold a POST.
     * @param float $totalSeconds All tries and pauses together.
     * @param float $longestPauseSeconds A longer Retry-After, such as a cooldown's, ends the call at once.
     */
    public function __construct(
        public readonly int $tries = 4,
        public readonly float $trySeconds = 12.0,
        public readonly float $totalSeconds = 25.0,
        public readonly float $longestPauseSeconds = 2.0,
    ) {
        if (min($tries, $trySeconds, $totalSeconds) <= 0 || $longestPauseSeconds < 0) {
            throw new InvalidArgumentException(
                'tries, trySeconds and totalSeconds must be above 0, and longestPauseSeconds at least 0',
            );
        }
    }

    /** The seconds to pause before the next try, or null to give up. */
    public function pauseAfter(int $failedTries, ?int $retryAfterSeconds): ?float
    {
        $asked = $retryAfterSeconds ?? 0;
        if ($failedTries >= $this->tries || $asked > $this->longestPauseSeconds) {
            return null;
        }
        $backoff = min(self::FIRST_PAUSE_SECONDS * (2 ** ($failedTries - 1)), $this->longestPauseSeconds);

        // Add jitter to Retry-After too, or workers that were refused together would come back together.
        return $asked + ($backoff * random_int(50, 100) / 100);
    }
}

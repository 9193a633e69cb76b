<?php

declare(strict_types=1);

namespace Stockgate\Internal;

/**
 * The default of an optional term. It differs from null, which removes the term.
 *
 * @internal
 */
enum LeftOut
{
    case Term;

    /**
     * @template T
     * @param T|self $term
     * @return ?T
     */
    public static function toNull(mixed $term): mixed
    {
        return $term instanceof self ? null : $term;
    }

    /**
     * @param array<string, mixed> $terms
     * @return array<string, mixed>
     */
    public static function dropFrom(array $terms): array
    {
        return array_filter($terms, static fn(mixed $term): bool => !$term instanceof self);
    }
}

<?php

declare(strict_types=1);

namespace Stockgate\Internal;

use InvalidArgumentException;
use JsonSerializable;

/**
 * One call. Its body is fixed here, so every try sends the same bytes.
 *
 * @internal
 */
final class Request
{
    private const MAX_WAIT_SECONDS = 30;

    public readonly string $path;
    public readonly ?string $body;

    /**
     * @param 'GET'|'POST'|'PUT'|'PATCH'|'DELETE' $method
     * @param list<string|int> $segments The path below /v1/sales.
     * @param array<string, string|int|null> $query Nulls are left out.
     * @param array<string, mixed>|JsonSerializable|string|null $body A string is JSON already.
     */
    public function __construct(
        public readonly string $method,
        array $segments,
        private readonly array $query = [],
        array|JsonSerializable|string|null $body = null,
        public readonly ?string $orderId = null,
        public readonly int $waitSeconds = 0,
        public readonly bool $async = false,
    ) {
        if (in_array('', $segments, true)) {
            throw new InvalidArgumentException("A sale's name and an order's id cannot be empty");
        }
        if ($waitSeconds < 0 || $waitSeconds > self::MAX_WAIT_SECONDS) {
            throw new InvalidArgumentException(sprintf('A wait must be from 0 to %d s', self::MAX_WAIT_SECONDS));
        }
        $encoded = array_map(static fn(string|int $segment): string => rawurlencode((string) $segment), $segments);
        $this->path = '/v1/sales/' . implode('/', $encoded);
        $this->body = $body === null || is_string($body) ? $body : Json::encode($body);
    }

    /** The path and the query, for a try that has this much of the wait left. */
    public function target(int $waitSeconds): string
    {
        $parameters = $this->query + ['wait' => $waitSeconds > 0 ? $waitSeconds : null];
        $query = http_build_query($parameters, '', '&', PHP_QUERY_RFC3986);

        return $query === '' ? $this->path : "{$this->path}?{$query}";
    }

    public function describe(): string
    {
        return "{$this->method} {$this->path}";
    }
}

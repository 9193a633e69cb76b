<?php

declare(strict_types=1);

namespace Stockgate\Tests\Support;

use CurlHandle;
use RuntimeException;

/** An answer to a request that does not go through the client: a browser's, or an operator's. */
final class Http
{
    private function __construct(
        public readonly int $status,
        public readonly string $body,
        public readonly string $location,
    ) {
    }

    /** @param list<string> $headers */
    public static function send(string $method, string $url, array $headers = [], string $body = ''): self
    {
        return self::together([self::prepare($method, $url, $headers, $body)])[0];
    }

    /** @param list<string> $headers */
    public static function prepare(string $method, string $url, array $headers = [], string $body = ''): CurlHandle
    {
        $curl = curl_init($url);
        curl_setopt_array($curl, [
            CURLOPT_CUSTOMREQUEST => $method,
            CURLOPT_HTTPHEADER => $headers,
            CURLOPT_RETURNTRANSFER => true,
            CURLOPT_PROXY => '',
            CURLOPT_TIMEOUT => 30,
        ] + ($method === 'POST' ? [CURLOPT_POSTFIELDS => $body] : []));

        return $curl;
    }

    /**
     * @param list<CurlHandle> $requests Sent all at once.
     * @return list<self>
     */
    public static function together(array $requests): array
    {
        $multi = curl_multi_init();
        foreach ($requests as $curl) {
            curl_multi_add_handle($multi, $curl);
        }
        while (curl_multi_exec($multi, $running) === CURLM_OK && $running > 0) {
            curl_multi_select($multi);
        }

        return array_map(static fn(CurlHandle $curl) => new self(
            curl_getinfo($curl, CURLINFO_RESPONSE_CODE) ?: throw new RuntimeException('No answer'),
            curl_multi_getcontent($curl),
            (string) curl_getinfo($curl, CURLINFO_REDIRECT_URL),
        ), $requests);
    }

    /** @return list<string> */
    public static function bearer(string $credential): array
    {
        return ["Authorization: Bearer {$credential}"];
    }

    /** @return array<mixed> */
    public function json(): array
    {
        return json_decode($this->body, true, flags: JSON_THROW_ON_ERROR);
    }
}

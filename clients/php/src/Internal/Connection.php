<?php

declare(strict_types=1);

namespace Stockgate\Internal;

use CurlHandle;
use InvalidArgumentException;
use Stockgate\Exception\NotNow;

/**
 * One try over HTTP. Each try has its own curl handle, so that forks and coroutines can share a Client.
 *
 * @internal
 */
final class Connection
{
    private const CONNECT_TIMEOUT_MS = 2000;

    private readonly string $url;

    public function __construct(string $url, private readonly Secret $key)
    {
        $this->url = Url::base($url);
        if (preg_match('/^[!-~]+$/D', trim($key->reveal())) !== 1) {
            throw new InvalidArgumentException('The key is empty, or has a space or a character outside ASCII');
        }
    }

    /** @throws NotNow If no whole answer came. */
    public function send(Request $request, int $waitSeconds, float $timeoutSeconds): Response
    {
        $head = '';
        $curl = curl_init();
        curl_setopt_array($curl, [
            CURLOPT_URL => $this->url . $request->target($waitSeconds),
            CURLOPT_CUSTOMREQUEST => $request->method,
            CURLOPT_HTTPHEADER => $this->headers($request),
            CURLOPT_RETURNTRANSFER => true,
            CURLOPT_CONNECTTIMEOUT_MS => self::CONNECT_TIMEOUT_MS,
            CURLOPT_TIMEOUT_MS => max(1, (int) ($timeoutSeconds * 1000)), // 0 would mean for ever
            CURLOPT_NOSIGNAL => true, // or some resolvers fail any timeout below a second
            CURLOPT_PATH_AS_IS => true, // or the id ".." would lead to another route
            CURLOPT_PROXY => '', // the key must not go to whatever http_proxy names
            CURLOPT_HEADERFUNCTION => static function (CurlHandle $_, string $line) use (&$head): int {
                $head .= $line;

                return strlen($line);
            },
        ]);
        if ($request->method !== 'GET') {
            curl_setopt($curl, CURLOPT_POSTFIELDS, $request->body ?? '');
        }
        $body = curl_exec($curl);
        if (!is_string($body)) {
            throw new NotNow("{$request->describe()} got no answer: " . curl_error($curl), $request->orderId);
        }
        $status = (int) curl_getinfo($curl, CURLINFO_RESPONSE_CODE);

        return new Response($request, $status, $body, self::retryAfterSeconds($head));
    }

    /** @return list<string> */
    private function headers(Request $request): array
    {
        return [
            'Authorization: Bearer ' . trim($this->key->reveal()),
            'Accept: application/json',
            'Content-Type: application/json',
            'Expect:', // spares a large body a round trip
            ...($request->async ? ['Prefer: respond-async'] : []),
        ];
    }

    /** stockgate gives seconds. A proxy may give a date. */
    private static function retryAfterSeconds(string $head): ?int
    {
        $match = [];
        if (preg_match('/^Retry-After:[ \t]*(\S.*)$/im', $head, $match) !== 1) {
            return null;
        }
        $value = trim($match[1]);
        if (is_numeric($value)) {
            return max(0, (int) $value);
        }
        $time = strtotime($value);

        return $time === false ? null : max(0, $time - time());
    }
}

<?php

declare(strict_types=1);

namespace Stockgate\Internal;

use Stockgate\Exception\ApiError;
use Stockgate\Exception\NotNow;

/**
 * An answer, from stockgate or from a proxy in front of it.
 *
 * @internal
 */
final class Response
{
    public function __construct(
        private readonly Request $request,
        private readonly int $status,
        private readonly string $body,
        private readonly ?int $retryAfterSeconds,
    ) {
    }

    /** @throws NotNow If it says nothing of the outcome. */
    public function requireFinal(): self
    {
        if ($this->status < 500 && $this->status !== 429 && $this->status !== 408) {
            return $this;
        }
        throw new NotNow(
            $this->describe($this->detail()),
            $this->request->orderId,
            $this->status,
            $this->errorCode(),
            $this->retryAfterSeconds,
            $this->problem()->is('limit', 'cooldown'),
        );
    }

    /**
     * The body of a success.
     *
     * @throws ApiError
     */
    public function fields(): Fields
    {
        $this->requireSuccess();

        return Fields::parse($this->body, $this->error(...));
    }

    /** @throws ApiError */
    public function requireSuccess(): void
    {
        if ($this->status >= 300) {
            throw $this->error($this->detail());
        }
    }

    /** The body of an error. It is empty after a success, or if the answer is a proxy's page. */
    public function problem(): Fields
    {
        return new Fields($this->status >= 400 ? Json::decode($this->body) ?? [] : [], $this->error(...));
    }

    public function errorCode(): ?string
    {
        return $this->problem()->stringIfAny('code');
    }

    private function detail(): string
    {
        $isRedirect = intdiv($this->status, 100) === 3;

        return $this->problem()->stringIfAny('detail')
            ?? ($isRedirect ? 'redirects are not followed, so use the final URL' : "the answer is not stockgate's");
    }

    private function error(string $cause): ApiError
    {
        return new ApiError($this->describe($cause), $this->request->orderId, $this->status, $this->errorCode());
    }

    private function describe(string $cause): string
    {
        $answer = rtrim("{$this->status} {$this->errorCode()}");

        return "{$this->request->describe()} got {$answer}: {$cause}";
    }
}

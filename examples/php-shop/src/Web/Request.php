<?php

declare(strict_types=1);

namespace Shop\Web;

final class Request
{
    /**
     * @param string $route Such as "GET /checkout".
     * @param array<mixed> $fields A POST's form, or else the query.
     * @param array<mixed> $headers
     */
    private function __construct(
        public readonly string $route,
        private readonly array $fields,
        public readonly array $headers,
        public readonly string $body,
    ) {
    }

    public static function fromGlobals(): self
    {
        /** @var array{REQUEST_METHOD: string, REQUEST_URI: string} $server */
        $server = $_SERVER;
        $method = $server['REQUEST_METHOD'];

        return new self(
            $method . ' ' . explode('?', $server['REQUEST_URI'])[0],
            $method === 'POST' ? $_POST : $_GET,
            $_SERVER,
            (string) file_get_contents('php://input'),
        );
    }

    public function isPost(): bool
    {
        return str_starts_with($this->route, 'POST ');
    }

    /** A field's value. It is empty if the field is missing, or is an array as in `?order[]=`. */
    public function field(string $name): string
    {
        $value = $this->fields[$name] ?? null;

        return is_string($value) ? $value : '';
    }
}

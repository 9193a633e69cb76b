<?php

declare(strict_types=1);

namespace Stockgate\Tests\Support;

use PHPUnit\Framework\TestCase;
use Stockgate\Client;
use Stockgate\Order;
use Stockgate\OrderStatus;
use Throwable;

abstract class ClientTestCase extends TestCase
{
    /** @var list<Server> */
    private array $servers = [];

    protected function tearDown(): void
    {
        $this->servers = [];
    }

    /** @return array<string, list<string>> */
    public static function queues(): array
    {
        return ['no queue' => ['none'], 'a SQL queue' => ['sql']];
    }

    /** Starts a server that runs until the test ends. */
    protected function server(string ...$flags): Server
    {
        return $this->servers[] = new Server(...$flags);
    }

    /**
     * @template T of Throwable
     * @param class-string<T> $class
     * @return T
     */
    protected static function thrown(string $class, callable $call): Throwable
    {
        try {
            $call();
        } catch (Throwable $error) {
            return $error instanceof $class ? $error : throw $error;
        }
        self::fail("No {$class} was thrown");
    }

    /**
     * @param iterable<Order> $orders
     * @return list<string>
     */
    protected static function ids(iterable $orders): array
    {
        return array_column([...$orders], 'id');
    }

    protected static function awaitExpiry(Client $shop, string $id): void
    {
        Wait::untilSame(OrderStatus::Expired, static fn() => $shop->order('drop', $id)->status);
    }
}

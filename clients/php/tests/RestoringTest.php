<?php

declare(strict_types=1);

namespace Stockgate\Tests;

use DateTimeImmutable;
use Generator;
use InvalidArgumentException;
use Stockgate\Confirming\Confirmed;
use Stockgate\Exception\ApiError;
use Stockgate\Exception\NotNow;
use Stockgate\LostOrder;
use Stockgate\OrderStatus;
use Stockgate\Patience;
use Stockgate\Restoring\Cause;
use Stockgate\SaleState;
use Stockgate\Tests\Support\ClientTestCase;

final class RestoringTest extends ClientTestCase
{
    public function testOnlyAForcedResumeEndsARewind(): void
    {
        $server = $this->server();
        $admin = $server->admin();
        self::assertFalse($server->open(1)->sale('drop')->rewound);
        $early = self::thrown(ApiError::class, static fn() => $admin->restoreOrders('drop', []));
        self::assertSame('not_rewound', $early->errorCode);

        self::assertTrue($admin->rewindSale('drop')->rewound);

        $plain = self::thrown(ApiError::class, static fn() => $admin->resumeSale('drop'));
        self::assertSame('sale_rewound', $plain->errorCode);
        $sale = $admin->resumeSale('drop', force: true);
        self::assertSame([false, SaleState::Open], [$sale->rewound, $sale->state]);
    }

    public function testOrdersThatTheClientHasReadComeBackAsTheyWere(): void
    {
        [$old, $new] = [$this->server(), $this->server()];
        $shop = $old->open(5, holdSeconds: 600);
        foreach (['gone', 'paid', 'held'] as $id) {
            $shop->place('drop', 42, ['a' => 1], $id, ['note' => '鞋']);
        }
        $shop->cancel('drop', 'gone');
        $shop->confirm('drop', 'paid');
        $new->open(5, holdSeconds: 600);
        $new->admin()->rewindSale('drop');

        self::assertSame([], $new->admin()->restoreOrders('drop', $shop->orders('drop')));

        self::assertEquals([...$shop->orders('drop')], [...$new->shop()->orders('drop')]);
    }

    public function testManyLargeOrdersAreSplitAndThoseWhoPaidGoFirst(): void
    {
        $server = $this->server();
        $shop = $server->open(1500, holdSeconds: 600);
        $server->admin()->rewindSale('drop');
        $time = new DateTimeImmutable('2026-06-18T10:00:00.5+08:00');
        $long = array_map(static fn(int $at): string => str_repeat('鞋', 120) . $at, range(1, 12));
        $orders = static function () use ($time, $long): Generator {
            yield new LostOrder('unpaid', 1, ['a' => 1], OrderStatus::Held);
            yield new LostOrder('other', 1, [7 => 1], OrderStatus::Confirmed);
            foreach (range(1, 1500) as $id) {
                yield new LostOrder($id, $id, ['a' => 1], OrderStatus::Confirmed, createdAt: $time);
                // A thousand of these are over 4 MiB.
                yield new LostOrder("big-{$id}", $id, array_fill_keys($long, 1), OrderStatus::Cancelled);
            }
        };

        $failed = $server->admin()->restoreOrders('drop', $orders());

        $causes = array_column($failed, 'cause', 'orderId');
        self::assertSame(['other' => Cause::UnknownSku, 'unpaid' => Cause::SoldOut], $causes);
        self::assertSame(1500, $shop->sale('drop')->item('a')->sold);
        self::assertEquals($time, $shop->order('drop', 1500)->createdAt);
        self::assertSame(OrderStatus::Cancelled, $shop->order('drop', 'big-1500')->status);
    }

    public function testAQueuedOrderCannotBeRestored(): void
    {
        $this->expectException(InvalidArgumentException::class);
        new LostOrder('o', 1, ['a' => 1], OrderStatus::Queued);
    }

    public function testAPaymentForAnOrderThatIsNotRestoredYetIsNoRefund(): void
    {
        $server = $this->server();
        self::assertNotNull($server->open(5, holdSeconds: 1)->place('drop', 1, ['a' => 1], 'expired')->order);
        $shop = $server->shop(new Patience(tries: 1));
        self::awaitExpiry($shop, 'expired');
        $server->admin()->rewindSale('drop');

        foreach (['lost', 'expired'] as $id) {
            self::assertSame(503, self::thrown(NotNow::class, static fn() => $shop->confirm('drop', $id))->status);
            $server->admin()->restoreOrders('drop', [new LostOrder($id, 1, ['a' => 1], OrderStatus::Confirmed)]);
            self::assertInstanceOf(Confirmed::class, $shop->confirm('drop', $id));
        }
    }

    public function testTheFeedGoesOnAcrossTheJumpOfSeq(): void
    {
        $server = $this->server();
        $shop = $server->open(5);
        $shop->place('drop', 1, ['a' => 1], 'before');
        $server->admin()->rewindSale('drop');
        $server->admin()->resumeSale('drop', force: true);
        $shop->place('drop', 1, ['a' => 1], 'first');
        $shop->place('drop', 1, ['a' => 1], 'second');

        $seq = $shop->events('drop', after: 1, limit: 1)[0]->seq;

        self::assertSame(16, strlen((string) $seq));
        self::assertSame([$seq + 1], array_column($shop->events('drop', after: $seq), 'seq'));
        self::assertSame(['before', 'first', 'second'], self::ids($shop->orders('drop', pageSize: 1)));
    }
}

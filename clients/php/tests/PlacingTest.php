<?php

declare(strict_types=1);

namespace Stockgate\Tests;

use DateTimeImmutable;
use InvalidArgumentException;
use Stockgate\Exception\ApiError;
use Stockgate\Line;
use Stockgate\Offer;
use Stockgate\OrderStatus;
use Stockgate\Placing\Refused;
use Stockgate\Placing\Won;
use Stockgate\Reason;
use Stockgate\Terms;
use Stockgate\Tests\Support\ClientTestCase;

final class PlacingTest extends ClientTestCase
{
    /** @dataProvider queues */
    public function testAWinnerGetsTheOrderAndTheSameOneAgain(string $queue): void
    {
        $shop = $this->server('--queue', $queue)->open(2, holdSeconds: 600);
        $metadata = ['price' => '59.00', 'weight' => 1.0, 'gift' => ['to' => '买家']];

        $won = $shop->place('drop', 'buyer-1', ['a' => 2], 'cart-1', $metadata);

        self::assertInstanceOf(Won::class, $won);
        $order = $won->order;
        self::assertSame(['cart-1', 'drop', 'buyer-1'], [$order->id, $order->sale, $order->buyer]);
        self::assertSame([OrderStatus::Held, null, $metadata], [$order->status, $order->reason, $order->metadata]);
        self::assertEquals([new Line('a', 2)], $order->items);
        self::assertEquals($order->updatedAt->modify('+600 seconds'), $order->expiresAt);
        self::assertEquals($won, $shop->place('drop', 'buyer-1', ['a' => 2], 'cart-1'));
    }

    /** @dataProvider queues */
    public function testSoldOutNamesTheItemAndWhatMayComeBack(string $queue): void
    {
        $shop = $this->server('--queue', $queue)->open(2, holdSeconds: 600);
        $shop->place('drop', 'buyer-1', ['a' => 2]);

        $refused = $shop->place('drop', 'buyer-2', ['a' => 1], 'cart-2');

        self::assertSame(['cart-2', Reason::SoldOut], [$refused->orderId, $refused->reason]);
        self::assertSame(['a', 2], [$refused->sku, $refused->held]);
    }

    /** @dataProvider queues */
    public function testEveryRefusalHasItsReason(string $queue): void
    {
        $server = $this->server('--queue', $queue);
        $shop = $server->open(5, startsAt: new DateTimeImmutable('+1 day'));
        $reason = static fn(array $items) => $shop->place('drop', 'buyer-1', $items)->reason;
        self::assertSame(Reason::NotStarted, $reason(['a' => 1]));

        $server->open(5, startsAt: null, limitPerBuyer: 1);
        self::assertSame(Reason::LimitExceeded, $reason(['a' => 2]));
        self::assertSame(Reason::UnknownSku, $reason(['b' => 1]));

        $server->admin()->pauseSale('drop');
        self::assertSame(Reason::Paused, $reason(['a' => 1]));

        $server->open(5, endsAt: new DateTimeImmutable('-1 day'), limitPerBuyer: null);
        self::assertSame(Reason::Ended, $reason(['a' => 1]));
    }

    public function testARefusedIdCanWinLater(): void
    {
        $server = $this->server();
        $refused = $server->open(0)->place('drop', 'buyer-1', ['a' => 1]);
        self::assertSame([false, false], [$refused->rejected, $refused->needsNewId()]);

        $won = $server->open(1)->place('drop', 'buyer-1', ['a' => 1], $refused->orderId);

        self::assertSame([$refused->orderId, OrderStatus::Confirmed], [$won->order->id, $won->order->status]);
    }

    /** @dataProvider queues */
    public function testAnIdThatLostItsUnitsIsRefusedAndNeedsANewOne(string $queue): void
    {
        $shop = $this->server('--queue', $queue)->open(2, holdSeconds: 1);
        $shop->place('drop', 'buyer-1', ['a' => 1], 'left');
        $shop->place('drop', 'buyer-1', ['a' => 1], 'dropped');
        $shop->cancel('drop', 'dropped');
        self::awaitExpiry($shop, 'left');

        foreach (['left' => Reason::HoldExpired, 'dropped' => Reason::OrderCancelled] as $id => $reason) {
            $refused = $shop->place('drop', 'buyer-1', ['a' => 1], $id);
            self::assertEquals(new Refused($id, $reason), $refused);
            self::assertEquals($refused, $shop->waitFor('drop', $id));
            self::assertTrue($refused->needsNewId());
        }
    }

    public function testEachOrderWithoutAnIdGetsAUuidOfItsOwn(): void
    {
        $shop = $this->server()->open(2);

        $first = $shop->place('drop', 'buyer-1', ['a' => 1])->order->id;
        $second = $shop->place('drop', 'buyer-1', ['a' => 1])->order->id;

        self::assertMatchesRegularExpression('/^\w{8}-\w{4}-7\w{3}-[89ab]\w{3}-\w{12}$/', $first);
        self::assertSame([$first, $second], self::ids($shop->orders('drop')));
    }

    public function testNumbersWorkAsBuyersSkusAndIds(): void
    {
        $server = $this->server();
        $server->admin()->putSale('drop', new Terms([new Offer(0, 5), new Offer('42', 5), new Offer('042', 5)]));
        $shop = $server->shop();

        $order = $shop->place('drop', 7, ['0' => 1, '42' => 2, '042' => 3], id: 1001)->order;

        self::assertSame(['1001', '7'], [$order->id, $order->buyer]);
        self::assertSame(['0', '042', '42'], array_column($order->items, 'sku'));
        self::assertSame([2, 3], [$shop->sale('drop')->item(42)->sold, $shop->sale('drop')->item('042')->sold]);
        self::assertSame(['1001'], self::ids($shop->orders('drop', buyer: 7)));
        self::assertEquals($order, $shop->order('drop', 1001));
    }

    public function testAnIdOfAnyScriptSurvivesThePath(): void
    {
        $shop = $this->server()->open(10, holdSeconds: 600);

        foreach (['订单 1/二', 'a+b?c=d&e#f', '100%', '%2F', '...', '0', 'طلب🛒'] as $id) {
            $shop->place('drop', $id, ['a' => 1], $id);

            self::assertSame($id, $shop->confirm('drop', $id)->order->id);
            self::assertSame([$id], self::ids($shop->orders('drop', buyer: $id)));
        }
    }

    public function testTheShopsMistakesAreErrorsAndNotRefusals(): void
    {
        $shop = $this->server()->open(5);
        $shop->place('drop', 'buyer-1', ['a' => 1], 'cart-1');

        $reused = self::thrown(ApiError::class, fn() => $shop->place('drop', 'buyer-2', ['a' => 1], 'cart-1'));
        $noSale = self::thrown(ApiError::class, fn() => $shop->place('other', 'buyer-1', ['a' => 1]));
        $zero = self::thrown(ApiError::class, fn() => $shop->place('drop', 'buyer-1', ['a' => 0]));

        self::assertSame([422, 'id_reused', 'cart-1'], [$reused->status, $reused->errorCode, $reused->orderId]);
        self::assertSame([404, 'unknown_sale'], [$noSale->status, $noSale->errorCode]);
        self::assertStringContainsString('422 invalid: items[0].quantity', $zero->getMessage());
    }

    public function testWhatCannotBeSentIsNamedBeforeAnyCall(): void
    {
        $shop = $this->server()->open(5);
        $calls = [
            'map SKUs to ints' => fn() => $shop->place('drop', 'buyer-1', ['a']),
            'Malformed UTF-8' => fn() => $shop->place('drop', "\xff", ['a' => 1]),
            'cannot be empty' => fn() => $shop->confirm('drop', ''),
            'from 0 to 30 s' => fn() => $shop->waitFor('drop', 'cart-1', 31),
        ];

        foreach ($calls as $cause => $call) {
            $error = self::thrown(InvalidArgumentException::class, $call);
            self::assertStringContainsString($cause, $error->getMessage());
        }
    }
}

<?php

declare(strict_types=1);

namespace Stockgate\Tests;

use DateTimeImmutable;
use Stockgate\Confirming\Refund;
use Stockgate\Exception\ApiError;
use Stockgate\Offer;
use Stockgate\Reason;
use Stockgate\SaleState;
use Stockgate\Terms;
use Stockgate\Tests\Support\ClientTestCase;

final class EditingTest extends ClientTestCase
{
    public function testARestockByPutDropsNoTermUnlessItIsGivenAsNull(): void
    {
        $server = $this->server();
        $before = $server->open(5, startsAt: new DateTimeImmutable('2999-01-01'), holdSeconds: 600)->sale('drop');
        $admin = $server->admin();

        $error = self::thrown(ApiError::class, fn() => $admin->putSale('drop', new Terms([new Offer('a', 9)])));

        self::assertSame('term_left_out', $error->errorCode);
        self::assertEquals($before, $admin->sale('drop'));
        $sale = $admin->putSale('drop', new Terms([new Offer('a', 9)], startsAt: null, holdSeconds: 600));
        self::assertSame([SaleState::Open, 9], [$sale->state, $sale->item('a')->stock]);
    }

    public function testAPatchChangesOnlyWhatItIsGiven(): void
    {
        $admin = $this->server()->admin();
        $items = [new Offer('a', 5, 'Cap', 1), new Offer('b', 2, 'Mug', 1), new Offer(7, 1)];
        $admin->putSale('drop', new Terms($items, new DateTimeImmutable('2999-01-01'), null, 2, 600));

        $changes = [new Offer('a', 9), new Offer('b', limitPerBuyer: null), new Offer('c', 3)];
        $admin->patchSale('drop', new Terms($changes, limitPerBuyer: null));
        $sale = $admin->patchSale('drop', removeItems: [7]);

        self::assertSame([SaleState::Scheduled, null, 600], [$sale->state, $sale->limitPerBuyer, $sale->holdSeconds]);
        self::assertSame(
            [['a', 9, 'Cap', 1], ['b', 2, 'Mug', null], ['c', 3, null, null]],
            array_map(static fn($item) => [$item->sku, $item->stock, $item->name, $item->limitPerBuyer], $sale->items),
        );
    }

    public function testAfterACloseALatePaymentIsRefunded(): void
    {
        $server = $this->server();
        [$shop, $admin] = [$server->open(3, holdSeconds: 1), $server->admin()];
        $shop->confirm('drop', $shop->place('drop', 'buyer-1', ['a' => 1])->order->id);
        $shop->place('drop', 'buyer-2', ['a' => 1], 'late');
        self::awaitExpiry($shop, 'late');

        $closed = $admin->closeSale('drop');

        self::assertSame([SaleState::Ended, 2], [$closed->state, $closed->item('a')->unsold]);
        self::assertInstanceOf(DateTimeImmutable::class, $closed->closedAt);
        self::assertEquals(new Refund(Reason::HoldExpired), $shop->confirm('drop', 'late'));
        self::assertEquals($closed, $admin->closeSale('drop'));
        self::assertSame('sale_closed', self::thrown(ApiError::class, fn() => $admin->resumeSale('drop'))->errorCode);
    }

    public function testADeleteMustNameWhatIsSoldAndIsSafeToRepeat(): void
    {
        $server = $this->server();
        $server->open(5)->place('drop', 'buyer-1', ['a' => 2]);
        $admin = $server->admin();
        self::assertSame(SaleState::Paused, $admin->pauseSale('drop')->state);

        $error = self::thrown(ApiError::class, fn() => $admin->deleteSale('drop'));

        self::assertSame('sale_has_orders', $error->errorCode);
        $admin->deleteSale('drop', sold: 2);
        $admin->deleteSale('drop', sold: 2);
        $error = self::thrown(ApiError::class, fn() => $admin->place('drop', 'buyer-1', ['a' => 1]));
        self::assertSame('unknown_sale', $error->errorCode);
    }
}

<?php

declare(strict_types=1);

namespace Stockgate\Tests;

use Stockgate\Client;
use Stockgate\Confirming\Confirmed;
use Stockgate\Confirming\Refund;
use Stockgate\Exception\ApiError;
use Stockgate\OrderStatus;
use Stockgate\Reason;
use Stockgate\Tests\Support\ClientTestCase;
use Stockgate\Tests\Support\Server;

final class ConfirmingTest extends ClientTestCase
{
    /** @dataProvider queues */
    public function testAPaymentInTimeIsConfirmedHoweverOftenItIsReported(string $queue): void
    {
        $shop = $this->server('--queue', $queue)->open(1, holdSeconds: 600);
        $shop->place('drop', 'buyer-1', ['a' => 1], 'cart-1', ['price' => '59.00']);

        $confirmed = $shop->confirm('drop', 'cart-1', ['payment' => 'pay-7']);

        self::assertInstanceOf(Confirmed::class, $confirmed);
        self::assertSame(OrderStatus::Confirmed, $confirmed->order->status);
        self::assertEquals(['price' => '59.00', 'payment' => 'pay-7'], $confirmed->order->metadata);
        self::assertEquals($confirmed, $shop->confirm('drop', 'cart-1'));
    }

    public function testALatePaymentIsKeptWhileAUnitIsLeftAndRefundedAfter(): void
    {
        $shop = $this->server()->open(2, holdSeconds: 1);
        $shop->place('drop', 'buyer-1', ['a' => 1], 'late');
        $shop->place('drop', 'buyer-2', ['a' => 1], 'too-late');
        self::awaitExpiry($shop, 'too-late');
        $shop->confirm('drop', $shop->place('drop', 'buyer-3', ['a' => 1])->order->id);

        self::assertInstanceOf(Confirmed::class, $shop->confirm('drop', 'late'));
        self::assertEquals(new Refund(Reason::HoldExpired), $shop->confirm('drop', 'too-late'));
        self::assertSame(Reason::HoldExpired, $shop->order('drop', 'too-late')->reason);
    }

    public function testAPaymentForACancelledOrderIsRefunded(): void
    {
        $shop = $this->server()->open(1, holdSeconds: 600);
        $shop->place('drop', 'buyer-1', ['a' => 1], 'cart-1');

        self::assertSame(OrderStatus::Cancelled, $shop->cancel('drop', 'cart-1')->status);
        self::assertEquals(new Refund(Reason::OrderCancelled), $shop->confirm('drop', 'cart-1'));
    }

    public function testAPaidOrderIsCancelledOnlyByForce(): void
    {
        $shop = $this->server()->open(1);
        $shop->place('drop', 'buyer-1', ['a' => 1], 'cart-1');

        $error = self::thrown(ApiError::class, fn() => $shop->cancel('drop', 'cart-1'));

        self::assertSame('order_confirmed', $error->errorCode);
        self::assertSame(OrderStatus::Cancelled, $shop->cancel('drop', 'cart-1', force: true)->status);
    }

    public function testAPaymentForAnOrderOrASaleThatIsGoneIsRefunded(): void
    {
        $server = $this->server();
        $shop = $server->open(1, holdSeconds: 1);
        $shop->place('drop', 'buyer-1', ['a' => 1], 'cart-1');
        self::awaitExpiry($shop, 'cart-1');
        $server->admin()->closeSale('drop');
        $server->admin()->deleteSale('drop');

        self::assertEquals(new Refund(Reason::UnknownSale), $shop->confirm('drop', 'cart-1'));
        $server->open(1);
        self::assertEquals(new Refund(Reason::UnknownOrder), $shop->confirm('drop', 'cart-1'));
    }

    public function testAWrongUrlIsAnErrorAndNotARefund(): void
    {
        $shop = new Client("{$this->server()->url}/wrong", Server::SHOP_KEY);

        $error = self::thrown(ApiError::class, fn() => $shop->confirm('drop', 'cart-1'));

        self::assertSame(['not_found', 'cart-1'], [$error->errorCode, $error->orderId]);
    }
}

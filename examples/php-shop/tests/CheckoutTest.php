<?php

declare(strict_types=1);

namespace Shop\Tests;

use PHPUnit\Framework\TestCase;
use Shop\Tests\Support\Browser;
use Shop\Tests\Support\RunningShop;
use Stockgate\OrderStatus;
use Stockgate\Tests\Support\Http;
use Stockgate\Tests\Support\Process;
use Stockgate\Tests\Support\Wait;

final class CheckoutTest extends TestCase
{
    private const HELD = 'You won a hold on 1 × Runner, size 42.';
    private const CONFIRMED = 'Thank you: 1 × Runner, size 42 is paid for, and yours.';
    private const EXPIRED = 'The time to pay for 1 × Runner, size 42 ran out.';
    private const REFUNDED = 'Your payment for 1 × Runner, size 42 came too late, so we have refunded it.';
    private const GONE = 'Your order of 1 × Runner, size 42 no longer stands, so we have refunded your payment.';

    public function testABuyerGoesFromSigningInToAPaidOrder(): void
    {
        $shop = new RunningShop();
        $buyer = Browser::signedIn($shop, 'buyer-1');
        $checkout = $buyer->win();
        Wait::untilSame(['held'], $buyer->statuses(...));
        self::assertSame([$checkout], $buyer->texts('//*[@id="orders"]//a/@href'));
        self::assertSame(['Pay $59.00'], $buyer->texts('//button', $checkout));
        $form = $buyer->form($checkout);

        self::assertSame("{$shop->url}/", $buyer->post('/pay', $form)->location);

        self::assertNotSame(['held'], $buyer->statuses());
        Wait::untilSame(['confirmed'], $buyer->statuses(...));
        self::assertSame([self::CONFIRMED, self::HELD], $buyer->messages());
        self::assertSame([[5900, 0]], $shop->charges());
        self::assertSame(OrderStatus::Confirmed, $shop->stockgate()->order($form['sale'], $form['order'])->status);
        self::assertSame(404, $buyer->get($checkout)->status);
    }

    public function testPayingFromTwoDevicesAtOnceChargesTheCataloguesPriceOnce(): void
    {
        $shop = new RunningShop();
        $devices = [Browser::signedIn($shop, 'buyer-1'), Browser::signedIn($shop, 'buyer-1')];
        $checkout = $devices[0]->win('trail-42');
        $presses = [];
        foreach ([...$devices, ...$devices] as $device) {
            $presses[] = $device->prepare('POST', '/pay', ['cents' => 1] + $device->form($checkout));
        }

        self::assertSame([303, 303, 303, 303], array_column(Http::together($presses), 'status'));

        self::assertSame([[7450, 0]], $shop->charges());
    }

    public function testAPaymentThatCameTooLateIsRefunded(): void
    {
        $shop = new RunningShop(['SHOP_STOCK' => '1', 'SHOP_HOLD_SECONDS' => '3']);
        [$slow, $quick] = [Browser::signedIn($shop, 'buyer-1'), Browser::signedIn($shop, 'buyer-2')];
        $form = $slow->form($slow->win());
        Wait::untilSame(['expired'], $slow->statuses(...));
        $quick->post('/pay', $quick->form($quick->win()));

        $slow->post('/pay', $form);
        $slow->post('/pay', $form);

        Wait::untilSame(['cancelled'], $slow->statuses(...));
        self::assertSame([self::REFUNDED, self::EXPIRED], array_values(array_diff($slow->messages(), [self::HELD])));
        self::assertSame([[5900, 0], [5900, 1]], $shop->charges());
    }

    public function testAPaymentForASaleThatWasDeletedIsRefunded(): void
    {
        $shop = new RunningShop(['SHOP_HOLD_SECONDS' => '3']);
        $buyer = Browser::signedIn($shop, 'buyer-1');
        $form = $buyer->form($buyer->win());
        Wait::untilSame(['expired'], $buyer->statuses(...));
        $shop->admin()->closeSale(RunningShop::SALE);
        Wait::untilSame(204, static fn() => $shop->deleteSale());

        $buyer->post('/pay', $form);

        self::assertSame([[5900, 1]], $shop->charges());
        self::assertSame([], $buyer->texts('//*[@class="pending"]'));
        self::assertContains(self::GONE, $buyer->messages());
    }

    public function testAPaidOrderThatAnOperatorCancelsIsRefunded(): void
    {
        $shop = new RunningShop();
        $buyer = Browser::signedIn($shop, 'buyer-1');
        $form = $buyer->form($buyer->win());
        $buyer->post('/pay', $form);

        $shop->stockgate()->cancel($form['sale'], $form['order'], force: true);

        Wait::untilSame(self::GONE, static fn() => $buyer->messages()[0]);
        self::assertSame([[5900, 1]], $shop->charges());
    }

    public function testAPaymentStaysPendingThroughAnOutageAndIsSettledAfter(): void
    {
        $shop = new RunningShop();
        $buyer = Browser::signedIn($shop, 'buyer-1');
        $form = $buyer->form($buyer->win());

        Process::freeze((int) $shop->file('stockgate.pid'), static function () use ($shop, $buyer, $form): void {
            self::assertSame(303, $buyer->post('/pay', $form)->status);
            self::assertCount(1, $buyer->texts('//*[@class="pending"]'));
            self::assertSame([], $buyer->texts('//*[@id="orders"]//a'));
            self::assertSame([[5900, 0]], $shop->charges());
        });

        Wait::untilSame([], static fn() => $buyer->texts('//*[@class="pending"]'));
        self::assertContains(self::CONFIRMED, $buyer->messages());
        self::assertSame([[5900, 0]], $shop->charges());
    }

    public function testNobodyElseCanSeeOrPayAnOrder(): void
    {
        $shop = new RunningShop();
        [$owner, $other] = [Browser::signedIn($shop, 'buyer-1'), Browser::signedIn($shop, 'buyer-2')];
        $checkout = $owner->win();
        self::assertSame(404, $other->get($checkout)->status);
        $form = $owner->form($checkout);

        self::assertSame(404, $other->post('/pay', $other->form('/') + $form)->status);
        self::assertSame("{$shop->url}/", (new Browser($shop))->get($checkout)->location);
        self::assertSame([], $shop->charges());
    }

    public function testAFormWithoutItsSessionsTokenDoesNothing(): void
    {
        $shop = new RunningShop();
        $buyer = Browser::signedIn($shop, 'buyer-1');
        $form = ['name' => 'buyer-2'] + $buyer->form($buyer->win());

        foreach (['/pay', '/sign-in', '/sign-out'] as $path) {
            foreach ([null, (new Browser($shop))->form('/')['form_token']] as $token) {
                self::assertSame(403, $buyer->post($path, ['form_token' => $token] + $form)->status);
            }
        }
        self::assertSame([], $shop->charges());
        self::assertSame(['buyer-1'], $buyer->texts('//*[@id="buyer"]'));

        $buyer->post('/sign-out', $form);
        self::assertSame(['Sign in'], $buyer->texts('//h1'));
    }

    public function testANameFullOfHtmlAndSqlStaysText(): void
    {
        $name = '<script>alert("买")</script>\'); DROP TABLE orders; --&amp;';
        $buyer = Browser::signedIn(new RunningShop(), $name);

        $buyer->post('/pay', $buyer->form($buyer->win()));

        Wait::untilSame(['confirmed'], $buyer->statuses(...));
        self::assertSame([$name], $buyer->texts('//*[@id="buyer"]'));
        self::assertSame([], $buyer->texts('//script'));
    }

    public function testBadInputGetsAnAnswerAndNoCrash(): void
    {
        $buyer = Browser::signedIn(new RunningShop(), 'buyer-1');

        foreach (['', ' ', "a\nb", "\xff", "a\u{3000}", str_repeat('长', 65), ['a']] as $name) {
            self::assertSame(422, $buyer->post('/sign-in', ['name' => $name] + $buyer->form('/'))->status);
        }
        foreach (['', 'order[]=1', 'order=%ff', 'order=..', 'order=' . str_repeat('0', 36)] as $query) {
            self::assertSame(404, $buyer->get('/checkout?sale=' . RunningShop::SALE . "&{$query}")->status);
        }
    }
}

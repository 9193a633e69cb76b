<?php

declare(strict_types=1);

namespace Shop\Tests;

use PHPUnit\Framework\TestCase;
use Shop\Tests\Support\Browser;
use Shop\Tests\Support\RunningShop;
use Stockgate\Tests\Support\Wait;

final class RewindTest extends TestCase
{
    public function testAPaymentWaitsWhileTheSaleIsRewoundAndIsKeptAfter(): void
    {
        $shop = new RunningShop(['SHOP_HOLD_SECONDS' => '3']);
        $buyer = Browser::signedIn($shop, 'buyer-1');
        $form = $buyer->form($buyer->win());
        Wait::untilSame(['expired'], $buyer->statuses(...));
        $shop->admin()->rewindSale(RunningShop::SALE);

        $buyer->post('/pay', $form);

        self::assertCount(1, $buyer->texts('//*[@class="pending"]'));
        self::assertSame([[5900, 0]], $shop->charges());

        $shop->admin()->resumeSale(RunningShop::SALE, force: true);

        Wait::untilSame(['confirmed'], $buyer->statuses(...));
        self::assertSame([[5900, 0]], $shop->charges());

        // Only a webhook tells the shop of this, and its seq of 16 digits is just 1 above the last.
        $shop->stockgate()->cancel($form['sale'], $form['order'], force: true);
        Wait::untilSame(['cancelled'], $buyer->statuses(...));
    }
}

<?php

declare(strict_types=1);

namespace Shop\Tests;

use PHPUnit\Framework\TestCase;
use Shop\Tests\Support\Browser;
use Shop\Tests\Support\RunningShop;
use Stockgate\Offer;
use Stockgate\Terms;
use Stockgate\Tests\Support\Folder;
use Stockgate\Tests\Support\Process;
use Stockgate\Tests\Support\Wait;

final class RunTest extends TestCase
{
    public function testASignalStopsEverythingAndTheNextRunGoesOnFromThere(): void
    {
        pcntl_signal(SIGINT, SIG_DFL); // a background job ignores it, and would hand that down
        $shop = new RunningShop();
        $checkout = Browser::signedIn($shop, 'buyer-1')->win();
        $edit = new Terms([new Offer('runner-42', 50)], cooldownSeconds: 1);
        $edited = $shop->admin()->patchSale(RunningShop::SALE, $edit);
        self::assertStops($shop, SIGINT);

        $shop = new RunningShop(data: $shop->data);

        self::assertSame(['Pay $59.00'], Browser::signedIn($shop, 'buyer-1')->texts('//button', $checkout));
        self::assertEquals($edited, $shop->stockgate()->sale(RunningShop::SALE));
        self::assertStops($shop, SIGTERM);
    }

    public function testATakenPortIsNamed(): void
    {
        $socket = stream_socket_server('tcp://127.0.0.1:0');
        $port = RunningShop::port($socket);

        foreach (['SHOP_PORT', 'STOCKGATE_PORT'] as $name) {
            self::assertFails("port {$port} is taken: choose another with {$name}", [$name => $port]);
        }
    }

    public function testABadSettingIsNamed(): void
    {
        self::assertFails('SHOP_HOLD_SECONDS must be a whole number', ['SHOP_HOLD_SECONDS' => 'soon']);
        self::assertFails('STOCKGATE_BINARY is not a program', ['STOCKGATE_BINARY' => __DIR__ . '/missing']);
    }

    public function testAMissingPhpIsNamed(): void
    {
        $tools = new Folder();
        foreach (['bash', 'dirname'] as $tool) {
            symlink(exec("command -v {$tool}"), "{$tools->path}/{$tool}");
        }

        self::assertFails('install PHP 8.1 or later', ['PATH' => $tools->path]);
    }

    private static function assertStops(RunningShop $shop, int $signal): void
    {
        $settler = (int) $shop->file('settle.pid');

        self::assertSame(0, $shop->process->stop($signal));

        self::assertFalse(posix_kill($settler, 0));
        foreach ([$shop->url, $shop->stockgateUrl] as $url) {
            Wait::untilSame(false, static fn() => @stream_socket_client(str_replace('http:', 'tcp:', $url)));
        }
    }

    /** @param array<string, string> $settings */
    private static function assertFails(string $message, array $settings): void
    {
        $data = new Folder();
        $run = new Process([RunningShop::SCRIPT], $settings + RunningShop::settings($data));

        self::assertSame(1, $run->exitCode());
        self::assertStringContainsString($message, $run->output());
    }
}

<?php

declare(strict_types=1);

namespace Shop\Tests\Support;

use CurlHandle;
use PDO;
use Stockgate\Client;
use Stockgate\Tests\Support\Folder;
use Stockgate\Tests\Support\Http;
use Stockgate\Tests\Support\Process;
use Stockgate\Tests\Support\Server;
use Stockgate\Tests\Support\Signature;

/** The example, started by its `run` script on free ports. */
final class RunningShop
{
    public const SCRIPT = __DIR__ . '/../../run';
    public const SALE = 'first-drop';

    public readonly Process $process;
    public readonly string $url;
    public readonly string $stockgateUrl;

    /** @param array<string, string> $settings */
    public function __construct(array $settings = [], public readonly Folder $data = new Folder())
    {
        $settings += self::settings($data);
        $this->process = new Process([self::SCRIPT], $settings);
        $this->url = $this->process->await('/The shop is at (\S+)\n/');
        $this->stockgateUrl = "http://127.0.0.1:{$settings['STOCKGATE_PORT']}";
    }

    public function __destruct()
    {
        $this->process->stop();
    }

    /** @return array<string, string> */
    public static function settings(Folder $data): array
    {
        $sockets = [stream_socket_server('tcp://127.0.0.1:0'), stream_socket_server('tcp://127.0.0.1:0')];
        [$shopPort, $stockgatePort] = array_map(self::port(...), $sockets);

        return [
            'STOCKGATE_BINARY' => Server::binary(),
            'SHOP_DATA' => $data->path,
            'SHOP_PORT' => $shopPort,
            'STOCKGATE_PORT' => $stockgatePort,
        ];
    }

    /** @param resource $socket */
    public static function port($socket): string
    {
        return explode(':', stream_socket_get_name($socket, false))[1];
    }

    public function file(string $name): string
    {
        return file_get_contents("{$this->data->path}/{$name}");
    }

    public function stockgate(): Client
    {
        return new Client($this->stockgateUrl, $this->file('shop-key'));
    }

    public function admin(): Client
    {
        return new Client($this->stockgateUrl, $this->file('admin-key'));
    }

    /** Returns the HTTP status, which is 409 while a webhook is undelivered. */
    public function deleteSale(): int
    {
        $url = "{$this->stockgateUrl}/v1/sales/" . self::SALE;

        return Http::send('DELETE', $url, Http::bearer($this->file('admin-key')))->status;
    }

    /** @return list<array{int, int}> The cents of each charge at the provider, and 1 if it was refunded. */
    public function charges(): array
    {
        $database = new PDO("sqlite:{$this->data->path}/shop.db");

        return $database->query('SELECT cents, is_refunded FROM charges ORDER BY rowid')->fetchAll(PDO::FETCH_NUM);
    }

    /** @param ?string $secret Left out, the right one. */
    public function webhook(string $body, ?string $secret = null, int $ageSeconds = 0): CurlHandle
    {
        $secret ??= 'whsec_' . $this->file('webhook-secret');
        $headers = ['Content-Type: application/json'];
        foreach (Signature::headers($secret, $body, time() - $ageSeconds) as $name => $value) {
            $headers[] = "{$name}: {$value}";
        }

        return Http::prepare('POST', "{$this->url}/webhook", $headers, $body);
    }
}

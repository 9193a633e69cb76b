<?php

declare(strict_types=1);

namespace Stockgate\Tests\Support;

use PDO;
use PHPUnit\Framework\Assert;
use Stockgate\Client;
use Stockgate\Offer;
use Stockgate\Patience;
use Stockgate\Terms;

/** A real stockgate, on a free port and a fresh ledger. */
final class Server
{
    public const ADMIN_KEY = 'admin-key-of-the-tests';
    public const SHOP_KEY = 'shop-key-of-the-tests';
    public const TOKEN_SECRET = 'token-secret-of-the-tests-0123456789';
    public const WEBHOOK_SECRET = 'whsec_d2ViaG9vay1zZWNyZXQtb2YtdGhlLXRlc3Rz';

    public readonly Process $process;
    public readonly string $url;
    private readonly Folder $folder;

    public function __construct(string ...$flags)
    {
        $this->folder = new Folder();
        $database = "sqlite://{$this->folder->path}/stockgate.db";
        $command = [self::binary(), 'serve', '--listen', '127.0.0.1:0', '--database', $database, ...$flags];
        $this->process = new Process($command, [
            'STOCKGATE_ADMIN_KEY' => self::ADMIN_KEY,
            'STOCKGATE_SHOP_KEY' => self::SHOP_KEY,
            'STOCKGATE_TOKEN_SECRET' => self::TOKEN_SECRET,
            'STOCKGATE_WEBHOOK_SECRET' => self::WEBHOOK_SECRET,
        ]);
        $this->url = $this->process->await('~listening on (http://[\d.:]+)\s~');
    }

    public function __destruct()
    {
        $this->process->stop(SIGKILL);
    }

    public static function binary(): string
    {
        return getenv('STOCKGATE_BINARY') ?: Assert::fail('Set STOCKGATE_BINARY to the path of a built stockgate');
    }

    public function shop(Patience $patience = new Patience()): Client
    {
        return new Client($this->url, self::SHOP_KEY, $patience);
    }

    public function admin(): Client
    {
        return new Client($this->url, self::ADMIN_KEY);
    }

    /** Puts the sale `drop`, with the one item `a`, and returns the shop's client. */
    public function open(int $stock, mixed ...$terms): Client
    {
        $this->admin()->putSale('drop', new Terms([new Offer('a', $stock)], ...$terms));

        return $this->shop();
    }

    /** While `$work` runs, the ledger takes tickets and fails to store orders, so a queue stands still. */
    public function jam(callable $work): void
    {
        $ledger = new PDO("sqlite:{$this->folder->path}/stockgate.db");
        $ledger->exec("CREATE TRIGGER jam BEFORE INSERT ON stockgate_orders BEGIN SELECT RAISE(ABORT, 'jam'); END");
        $work();
        $ledger->exec('DROP TRIGGER jam');
    }
}

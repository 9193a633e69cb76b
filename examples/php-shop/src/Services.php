<?php

declare(strict_types=1);

namespace Shop;

use RuntimeException;
use Stockgate\BuyerPage;
use Stockgate\Client;
use Stockgate\Patience;
use Stockgate\WebhookVerifier;

/** Puts the shop together from the environment, as a framework's container would. */
final class Services
{
    private ?Database $database = null;

    public static function setting(string $name): string
    {
        $value = (string) getenv($name);

        return $value !== '' ? $value : throw new RuntimeException("{$name} is not set: start the shop with ./run");
    }

    public function stockgate(): Client
    {
        // The limits are short, because a buyer is waiting and bin/settle.php goes on trying.
        $patience = new Patience(trySeconds: 2, totalSeconds: 3);

        return new Client(self::setting('STOCKGATE_URL'), self::setting('STOCKGATE_SHOP_KEY'), $patience);
    }

    public function buyerPage(): BuyerPage
    {
        return new BuyerPage(self::setting('STOCKGATE_URL'), self::setting('STOCKGATE_TOKEN_SECRET'));
    }

    public function webhookVerifier(): WebhookVerifier
    {
        return new WebhookVerifier(self::setting('STOCKGATE_WEBHOOK_SECRET'));
    }

    public function database(): Database
    {
        return $this->database ??= new Database(self::setting('SHOP_DATA') . '/shop.db');
    }

    public function cashier(): Cashier
    {
        return new Cashier($this->stockgate(), $this->payments(), new PretendProvider($this->database()));
    }

    public function payments(): Payments
    {
        return new Payments($this->database(), $this->messages());
    }

    public function orders(): Orders
    {
        return new Orders($this->database(), $this->messages());
    }

    public function messages(): Messages
    {
        return new Messages($this->database());
    }
}

<?php

declare(strict_types=1);

// Makes the shop's tables, and the sale if there is none. Safe to repeat: it undoes no edit of the operator's.

use Shop\Catalogue;
use Shop\Services;
use Stockgate\Client;
use Stockgate\Exception\ApiError;
use Stockgate\Exception\StockgateException;
use Stockgate\Terms;

require __DIR__ . '/../autoload.php';

(new Services())->database()->runFile(__DIR__ . '/../schema.sql');

// A buyer's browser may order only in a sale that has both a limit and a hold.
$terms = new Terms(
    Catalogue::offers((int) Services::setting('SHOP_STOCK')),
    limitPerBuyer: 1,
    holdSeconds: (int) Services::setting('SHOP_HOLD_SECONDS'),
);
$admin = new Client(Services::setting('STOCKGATE_URL'), Services::setting('STOCKGATE_ADMIN_KEY'));

try {
    try {
        $admin->sale(Catalogue::SALE);
    } catch (ApiError $error) {
        $error->errorCode === 'unknown_sale' ? $admin->putSale(Catalogue::SALE, $terms) : throw $error;
    }
} catch (StockgateException $error) {
    fwrite(STDERR, "Cannot put the sale: {$error->getMessage()}\n");
    exit(1);
}

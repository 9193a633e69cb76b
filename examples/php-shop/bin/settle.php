<?php

declare(strict_types=1);

// Settles the payments that a checkout had to leave pending, and refunds those of cancelled orders.
// A real shop might do this from cron.

use Shop\Services;

require __DIR__ . '/../autoload.php';

$services = new Services();

while (true) {
    $services->payments()->reopenCancelled();
    foreach ($services->payments()->pending() as $payment) {
        $services->cashier()->settle($payment);
    }
    sleep(1);
}

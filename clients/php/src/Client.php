<?php

declare(strict_types=1);

namespace Stockgate;

use Generator;
use SensitiveParameter;
use Stockgate\Confirming\Confirmed;
use Stockgate\Confirming\Refund;
use Stockgate\Confirming\StillQueued;
use Stockgate\Exception\StockgateException;
use Stockgate\Internal\Connection;
use Stockgate\Internal\Outcomes;
use Stockgate\Internal\Request;
use Stockgate\Internal\Resender;
use Stockgate\Internal\RestoreBodies;
use Stockgate\Internal\Secret;
use Stockgate\Internal\Uuid;
use Stockgate\Placing\Queued;
use Stockgate\Placing\Refused;
use Stockgate\Placing\Won;
use Stockgate\Restoring\NotRestored;

/** Calls stockgate's HTTP API. Every call is safe to repeat, and is resent as Patience allows. */
final class Client
{
    private const PAGE_SIZE = 1000;

    private readonly Resender $api;

    /** @param string $key The shop key, or the admin key for the calls that change a sale. */
    public function __construct(string $url, #[SensitiveParameter] string $key, Patience $patience = new Patience())
    {
        $secret = Secret::take($key);
        $this->api = new Resender(new Connection($url, $secret), $patience);
    }

    /** @throws StockgateException */
    public function sale(string $sale): Sale
    {
        return Sale::read($this->api->send(new Request('GET', [$sale]))->fields());
    }

    /**
     * Makes the sale, or replaces all of its terms. To restock, use patchSale().
     *
     * @throws StockgateException With `term_left_out`, if the sale has a term that is not given, not even as null.
     */
    public function putSale(string $sale, Terms $terms): Sale
    {
        return Sale::read($this->api->send(new Request('PUT', [$sale], body: $terms))->fields());
    }

    /**
     * Changes only the terms that are given. Items are merged by SKU, and a new SKU is added.
     *
     * @param array<string|int> $removeItems The SKUs to take out of the sale.
     * @throws StockgateException
     */
    public function patchSale(string $sale, Terms $changes = new Terms(), array $removeItems = []): Sale
    {
        $body = [...$changes->jsonSerialize(), 'remove_items' => array_values($removeItems)];

        return Sale::read($this->api->send(new Request('PATCH', [$sale], body: $body))->fields());
    }

    /**
     * Stops new orders. Payments and cancels go on, and queued orders keep their places.
     *
     * @throws StockgateException
     */
    public function pauseSale(string $sale): Sale
    {
        return $this->actOn($sale, 'pause');
    }

    /**
     * @param bool $force Resume a rewound sale too. The units of any order that is not restored go on sale again.
     * @throws StockgateException With `sale_rewound`, if the sale is rewound and `$force` is false.
     */
    public function resumeSale(string $sale, bool $force = false): Sale
    {
        return $this->actOn($sale, 'resume', ['force' => $force ? 'true' : null]);
    }

    /**
     * Marks the sale as rewound, after a loss of orders that stockgate could not notice.
     *
     * @throws StockgateException
     */
    public function rewindSale(string $sale): Sale
    {
        return $this->actOn($sale, 'rewind');
    }

    /**
     * Gives a rewound sale the orders that it has lost. Pass them all in one call, so that those who have paid
     * get their units first. Orders that the sale still has do no harm.
     *
     * @param iterable<Order|LostOrder> $orders Any number. Patience applies to each request of up to 1,000.
     * @return list<NotRestored>
     * @throws StockgateException Some of the orders may be stored. Repeat the whole call.
     */
    public function restoreOrders(string $sale, iterable $orders): array
    {
        $failed = [];
        foreach (RestoreBodies::of($orders) as $body) {
            $answer = $this->api->send(new Request('POST', [$sale, 'restore'], body: $body))->fields();
            array_push($failed, ...array_map(NotRestored::read(...), $answer->objects('failed')));
        }

        return $failed;
    }

    /**
     * Ends the sale for good. Each item's `unsold` can then go back to the shop's own stock.
     *
     * @throws StockgateException With `sale_has_holds` or `sale_has_tickets`, until there are none.
     */
    public function closeSale(string $sale): Sale
    {
        return $this->actOn($sale, 'close');
    }

    /**
     * Removes a sale that is not open, with its orders. A sale that is gone already is no error.
     *
     * @param int $sold How many units are sold, if any are. With another number, nothing is deleted.
     * @throws StockgateException
     */
    public function deleteSale(string $sale, int $sold = 0): void
    {
        $response = $this->api->send(new Request('DELETE', [$sale], ['sold' => $sold]));
        if ($response->errorCode() !== 'unknown_sale') {
            $response->requireSuccess();
        }
    }

    /**
     * @param array<string|int, int> $items Quantities by SKU. The order gets all of them or none.
     * @param string|int|null $id Unique within the sale. Left out, a UUID is made.
     * @param array<mixed> $metadata
     * @param bool $async With a queue: return Queued at once, not after 10 s of waiting for the outcome.
     * @throws StockgateException The outcome may be unknown: place the order again under its `orderId`.
     */
    public function place(
        string $sale,
        string|int $buyer,
        array $items,
        string|int|null $id = null,
        array $metadata = [],
        bool $async = false,
    ): Won|Queued|Refused {
        $id = (string) ($id ?? Uuid::v7());
        $body = [
            'id' => $id,
            'buyer' => (string) $buyer,
            'items' => Line::listOf($items),
            'metadata' => (object) $metadata,
        ];
        $request = new Request('POST', [$sale, 'orders'], body: $body, orderId: $id, async: $async);

        return Outcomes::ofPlacing($id, $this->api->send($request));
    }

    /**
     * Waits for a queued order to be decided, and returns as soon as it is.
     *
     * @param int $seconds From 0, which only looks, to 30.
     * @throws StockgateException
     */
    public function waitFor(string $sale, string|int $id, int $seconds = 10): Won|Queued|Refused
    {
        $request = new Request('GET', [$sale, 'orders', $id], orderId: (string) $id, waitSeconds: $seconds);

        return Outcomes::ofOrder(Order::read($this->api->send($request)->fields()));
    }

    /**
     * Records that the order has been paid. If the order or its sale is gone, that is a Refund.
     *
     * @param array<mixed> $metadata Added to the order's.
     * @throws StockgateException Do not refund: keep the payment, and confirm again later. A rewound sale
     *     gives NotNow for an order that may still be restored.
     */
    public function confirm(string $sale, string|int $id, array $metadata = []): Confirmed|Refund|StillQueued
    {
        $body = ['metadata' => (object) $metadata];
        $request = new Request('POST', [$sale, 'orders', $id, 'confirm'], body: $body, orderId: (string) $id);

        return Outcomes::ofConfirming($this->api->send($request));
    }

    /**
     * Gives the order's units back.
     *
     * @param bool $force Cancel it even if it is confirmed.
     * @throws StockgateException
     */
    public function cancel(string $sale, string|int $id, bool $force = false): Order
    {
        $query = ['force' => $force ? 'true' : null];
        $request = new Request('POST', [$sale, 'orders', $id, 'cancel'], $query, orderId: (string) $id);

        return Order::read($this->api->send($request)->fields());
    }

    /**
     * The order in whatever status, or null if the sale has none with this id.
     *
     * @throws StockgateException
     */
    public function order(string $sale, string|int $id): ?Order
    {
        $response = $this->api->send(new Request('GET', [$sale, 'orders', $id], orderId: (string) $id));

        return $response->errorCode() === 'unknown_order' ? null : Order::read($response->fields());
    }

    /**
     * The sale's orders, oldest first. Pages are fetched as the loop reaches them.
     *
     * @return Generator<int, Order>
     * @throws StockgateException
     */
    public function orders(
        string $sale,
        ?OrderStatus $status = null,
        string|int|null $buyer = null,
        int $pageSize = self::PAGE_SIZE,
    ): Generator {
        $after = null;
        do {
            $query = ['status' => $status?->value, 'buyer' => $buyer, 'limit' => $pageSize, 'after' => $after];
            $page = $this->api->send(new Request('GET', [$sale, 'orders'], $query))->fields();
            foreach ($page->objects('orders') as $order) {
                yield Order::read($order);
            }
            $after = $page->has('next') ? $page->string('next') : null;
        } while ($after !== null);
    }

    /**
     * @param int $after The last `seq` that has been handled.
     * @param int $waitSeconds How long to wait for an event if there is none yet, up to 30.
     * @return list<Event>
     * @throws StockgateException
     */
    public function events(string $sale, int $after = 0, int $limit = self::PAGE_SIZE, int $waitSeconds = 0): array
    {
        $query = ['after' => $after, 'limit' => $limit];
        $request = new Request('GET', [$sale, 'events'], $query, waitSeconds: $waitSeconds);

        return array_map(Event::read(...), $this->api->send($request)->fields()->objects('events'));
    }

    /** @param array<string, ?string> $query */
    private function actOn(string $sale, string $action, array $query = []): Sale
    {
        return Sale::read($this->api->send(new Request('POST', [$sale, $action], $query))->fields());
    }
}

<?php

declare(strict_types=1);

namespace Stockgate;

use JsonSerializable;
use Stockgate\Internal\LeftOut;

/** An item to put on sale. Only what is given is sent, and null removes a name or a limit. */
final class Offer implements JsonSerializable
{
    public readonly ?int $stock;
    public readonly ?string $name;
    public readonly ?int $limitPerBuyer;

    /** @var array<string, mixed> */
    private readonly array $given;

    /** @param int|LeftOut $stock The total on offer, never what is left. Only patchSale() can do without it. */
    public function __construct(
        public readonly string|int $sku,
        int|LeftOut $stock = LeftOut::Term,
        string|LeftOut|null $name = LeftOut::Term,
        int|LeftOut|null $limitPerBuyer = LeftOut::Term,
    ) {
        $this->stock = LeftOut::toNull($stock);
        $this->name = LeftOut::toNull($name);
        $this->limitPerBuyer = LeftOut::toNull($limitPerBuyer);
        $this->given = LeftOut::dropFrom(['stock' => $stock, 'name' => $name, 'limit_per_buyer' => $limitPerBuyer]);
    }

    /** @return array<string, mixed> */
    public function jsonSerialize(): array
    {
        return ['sku' => (string) $this->sku, ...$this->given];
    }
}

<?php

declare(strict_types=1);

namespace Stockgate\Internal;

use LogicException;
use SensitiveParameter;
use WeakMap;

/**
 * A key that no dump shows. It is not kept in a property, because var_export() and debug pages read private
 * ones.
 *
 * @internal
 */
final class Secret
{
    /** @var ?WeakMap<self, string> */
    private static ?WeakMap $values = null;

    /** Blanks the caller's variable: PHP 8.1 ignores #[SensitiveParameter], and traces show arguments as they are now. */
    public static function take(#[SensitiveParameter] string &$value): self
    {
        $secret = new self();
        self::$values ??= new WeakMap();
        self::$values[$secret] = $value;
        $value = '';

        return $secret;
    }

    public function reveal(): string
    {
        return self::$values[$this] ?? throw new LogicException('A key does not survive serialize() or a deep copy');
    }

    /** HMAC-SHA256, as bytes. */
    public function hmac(string $content): string
    {
        return hash_hmac('sha256', $content, $this->reveal(), true);
    }
}

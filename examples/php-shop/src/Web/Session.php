<?php

declare(strict_types=1);

namespace Shop\Web;

/** Who is signed in, and the token that shows a form to be the shop's own. */
final class Session
{
    private function __construct()
    {
    }

    public static function start(string $folder): self
    {
        session_start([
            'name' => 'shop_session',
            'save_path' => $folder,
            'use_strict_mode' => true,
            'cookie_httponly' => true,
            'cookie_samesite' => 'Lax',
        ]);

        return new self();
    }

    public function buyer(): ?string
    {
        return $this->get('buyer');
    }

    /** Changes the buyer. The session id and the form token change too, so that stolen ones stop working. */
    public function become(?string $buyer): void
    {
        session_regenerate_id(true);
        $_SESSION = ['buyer' => $buyer];
    }

    public function formToken(): string
    {
        return $_SESSION['form_token'] = $this->get('form_token') ?? bin2hex(random_bytes(16));
    }

    public function isFormToken(string $token): bool
    {
        return hash_equals($this->formToken(), $token);
    }

    private function get(string $name): ?string
    {
        $value = $_SESSION[$name] ?? null;

        return is_string($value) ? $value : null;
    }
}

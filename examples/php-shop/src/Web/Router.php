<?php

declare(strict_types=1);

namespace Shop\Web;

use Shop\Services;
use Stockgate\Exception\InvalidWebhook;
use Stockgate\Exception\NotNow;

/** Every route, and who may take it. */
final class Router
{
    public function __construct(private readonly Services $services)
    {
    }

    public function handle(Request $request): Response
    {
        // A webhook has a signature in place of a session and a form token.
        if ($request->route === 'POST /webhook') {
            return $this->webhook($request);
        }
        $session = Session::start(Services::setting('SHOP_DATA') . '/sessions');
        if ($request->isPost() && !$session->isFormToken($request->field('form_token'))) {
            return Response::notice(403, 'This form is out of date. Please start again.');
        }
        $pages = new Pages($this->services, $session);
        $buyer = $session->buyer();

        try {
            return match ($request->route) {
                'GET /' => $buyer === null ? $pages->welcome() : $pages->home($buyer),
                'POST /sign-in' => $pages->signIn($request),
                'POST /sign-out' => $pages->signOut(),
                'GET /buy' => $buyer === null ? Response::redirect('/') : $pages->buy($buyer),
                'GET /checkout' => $buyer === null ? Response::redirect('/') : $pages->checkout($buyer, $request),
                'POST /pay' => $buyer === null ? Response::redirect('/') : $pages->pay($buyer, $request),
                default => Response::notice(404, 'There is no such page.'),
            };
        } catch (NotNow $error) {
            error_log($error->getMessage());

            return Response::notice(503, 'We are very busy. Please reload this page in a moment.');
        }
    }

    private function webhook(Request $request): Response
    {
        try {
            $event = $this->services->webhookVerifier()->verify($request->body, $request->headers);
        } catch (InvalidWebhook $error) {
            return Response::text(400, $error->getMessage());
        }
        // If this throws, the answer is 500, and stockgate sends the event again.
        $this->services->orders()->apply($event);

        return Response::text(204, '');
    }
}

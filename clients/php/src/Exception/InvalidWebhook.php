<?php

declare(strict_types=1);

namespace Stockgate\Exception;

use RuntimeException;

/** The request is forged, stale or not a webhook. Answer 400, and do nothing that it says. */
final class InvalidWebhook extends RuntimeException
{
}

"""The SASL and TLS settings as aiokafka takes them, and the tokens of OAUTHBEARER for every client."""

import asyncio
import shlex
import ssl
import subprocess
import threading
import time
from typing import Any

from cachetools import TTLCache, cached

from daicho.errors import Misconfigured
from daicho.settings.kafka import KafkaSettings

_TOKEN_SECONDS = 60
_COMMAND_SECONDS = 30


@cached(TTLCache(8, _TOKEN_SECONDS), lock=threading.Lock())
def bearer_token(command: str) -> tuple[str, float]:
    """What the command prints, and when a client should ask again. Its output is never quoted, since it is a secret."""
    try:
        done = subprocess.run(
            shlex.split(command), stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_COMMAND_SECONDS
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        cause = error.strerror if isinstance(error, OSError) else type(error).__name__
        raise Misconfigured(f"DAICHO_KAFKA_SASL_TOKEN_COMMAND could not be run ({cause})") from None
    if done.returncode or len(done.stdout.split()) != 1:
        raise Misconfigured(
            f"DAICHO_KAFKA_SASL_TOKEN_COMMAND must print one token and succeed; its exit code was {done.returncode}"
        )
    return done.stdout.strip(), time.time() + 3 * _TOKEN_SECONDS


def tls_context(settings: KafkaSettings) -> ssl.SSLContext | None:
    if not settings.kafka_security_protocol.endswith("SSL"):
        return None
    context = ssl.create_default_context(cafile=settings.kafka_tls_ca)
    if settings.kafka_tls_cert:
        context.load_cert_chain(settings.kafka_tls_cert, settings.kafka_tls_key)
    return context


def token_provider(command: str) -> Any:
    from aiokafka.abc import AbstractTokenProvider

    class Provider(AbstractTokenProvider):  # type: ignore[misc]
        async def token(self) -> str:
            return (await asyncio.to_thread(bearer_token, command))[0]

    return Provider()


def connection_options(settings: KafkaSettings) -> dict[str, Any]:
    options: dict[str, Any] = {
        "client_id": "daicho",
        "security_protocol": settings.kafka_security_protocol,
        "ssl_context": tls_context(settings),
    }
    if settings.kafka_sasl_token_command:
        provider = token_provider(settings.kafka_sasl_token_command.get_secret_value())
        options |= {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": provider}
    elif settings.kafka_sasl_password:
        options |= {
            "sasl_mechanism": settings.kafka_sasl_mechanism,
            "sasl_plain_username": settings.kafka_sasl_username,
            "sasl_plain_password": settings.kafka_sasl_password.get_secret_value(),
        }
    return options

"""The configuration that every confluent-kafka client shares, and the wording of its failures."""

import logging
import re
from collections.abc import Callable
from typing import Any, TypeVar

from confluent_kafka import KafkaError, KafkaException

from daicho.errors import DaichoError, Misconfigured, Unavailable
from daicho.ledger.log.kafka.security import bearer_token
from daicho.settings.kafka import KafkaSettings

Client = TypeVar("Client")

logger = logging.getLogger("daicho.kafka")

SIGN_IN_ERRORS = (KafkaError._AUTHENTICATION, KafkaError.SASL_AUTHENTICATION_FAILED)
ACCESS_ERRORS = (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.CLUSTER_AUTHORIZATION_FAILED)


class _DebugLog:
    """librdkafka logs every failed connection as an error. Callers get one exception, so these are only detail."""

    def log(self, level: int, message: str, *arguments: object) -> None:
        logger.debug(message, *arguments)


def client_config(settings: KafkaSettings) -> dict[str, Any]:
    """Brokers, security and logging for a producer, consumer or admin client, which must poll to drain its logs."""
    _check(settings)
    config: dict[str, Any] = {
        "bootstrap.servers": settings.kafka,
        "client.id": "daicho",
        "security.protocol": settings.kafka_security_protocol,
        "allow.auto.create.topics": False,  # A topic made that way has the broker's finite retention.
        "socket.nagle.disable": True,
        "socket.keepalive.enable": True,
        "reconnect.backoff.max.ms": 1000,
        "enable.metrics.push": False,
        "logger": _DebugLog(),
    }
    if settings.kafka_sasl_token_command is not None:
        bearer_token(command := settings.kafka_sasl_token_command.get_secret_value())  # A callback can't say why not.
        config["sasl.mechanism"] = "OAUTHBEARER"
        config["oauth_cb"] = lambda _: bearer_token(command)
    elif settings.kafka_sasl_password is not None:
        config["sasl.mechanism"] = settings.kafka_sasl_mechanism
        config["sasl.username"] = settings.kafka_sasl_username
        config["sasl.password"] = settings.kafka_sasl_password.get_secret_value()
    files = {"ca": settings.kafka_tls_ca, "certificate": settings.kafka_tls_cert, "key": settings.kafka_tls_key}
    return config | {f"ssl.{name}.location": str(path) for name, path in files.items() if path is not None}


def open_client(kind: Callable[[dict[str, Any]], Client], settings: KafkaSettings, extra: dict[str, Any]) -> Client:
    """A client with the shared configuration and `extra`. It connects later, by itself."""
    try:
        return kind(client_config(settings) | extra)
    except KafkaException as error:
        raise Misconfigured(f"the DAICHO_KAFKA_* settings cannot be used: {_reason(error.args[0])}") from error


def failure(settings: KafkaSettings, action: str, error: KafkaError) -> DaichoError:
    """One line for an error met while trying to `action`, with the fix where the set-up is at fault."""
    message = f"cannot {action} on Kafka at {settings.kafka} ({_reason(error)})"
    if error.code() in SIGN_IN_ERRORS:
        secrets = "_TOKEN_COMMAND" if settings.kafka_sasl_token_command else "_USERNAME and _PASSWORD"
        return Misconfigured(f"{message}: check DAICHO_KAFKA_SASL_MECHANISM, {secrets}")
    if error.code() == KafkaError._SSL:
        return Misconfigured(f"{message}: check DAICHO_KAFKA_SECURITY_PROTOCOL and DAICHO_KAFKA_TLS_*")
    if error.code() in ACCESS_ERRORS:
        return Misconfigured(f"{message}: allow Create, DescribeConfigs, Read and Write on {settings.kafka_topic}")
    if error.code() == KafkaError.TOPIC_EXCEPTION:
        return Misconfigured(f"{message}: choose another DAICHO_KAFKA_TOPIC")
    return Unavailable(message)


def _reason(error: KafkaError) -> str:
    """librdkafka's words, less the name and state of the connection."""
    return " ".join(re.sub(r"^\S+/(bootstrap|\d+): | \(after \d+ms in state .*", "", error.str()).split())


def _check(settings: KafkaSettings) -> None:
    """Refuse security settings that librdkafka would silently ignore."""
    if not settings.kafka:
        raise Misconfigured("no Kafka broker is named: set DAICHO_KAFKA to HOST:PORT")
    protocol = settings.kafka_security_protocol
    sign_in = (settings.kafka_sasl_username, settings.kafka_sasl_password)
    has_token = settings.kafka_sasl_token_command is not None
    if has_token != (settings.kafka_sasl_mechanism == "OAUTHBEARER") or (has_token and not protocol.startswith("SASL")):
        raise Misconfigured(
            "signing in with a token needs all of DAICHO_KAFKA_SASL_MECHANISM=OAUTHBEARER, "
            "DAICHO_KAFKA_SASL_TOKEN_COMMAND and DAICHO_KAFKA_SECURITY_PROTOCOL set to SASL_SSL or SASL_PLAINTEXT"
        )
    if protocol.startswith("SASL") and not (has_token or all(sign_in)):
        raise Misconfigured(f"{protocol} needs DAICHO_KAFKA_SASL_USERNAME and DAICHO_KAFKA_SASL_PASSWORD")
    if not protocol.startswith("SASL") and any(sign_in):
        raise Misconfigured("a SASL user needs DAICHO_KAFKA_SECURITY_PROTOCOL set to SASL_SSL or SASL_PLAINTEXT")
    if (settings.kafka_tls_cert is None) != (settings.kafka_tls_key is None):
        raise Misconfigured("set both DAICHO_KAFKA_TLS_CERT and DAICHO_KAFKA_TLS_KEY, or neither")
    for name, path in (
        ("CA", settings.kafka_tls_ca),
        ("CERT", settings.kafka_tls_cert),
        ("KEY", settings.kafka_tls_key),
    ):
        if path is not None and not protocol.endswith("SSL"):
            raise Misconfigured(f"DAICHO_KAFKA_TLS_{name} needs DAICHO_KAFKA_SECURITY_PROTOCOL set to SSL or SASL_SSL")
        if path is not None and not path.is_file():
            raise Misconfigured(f"DAICHO_KAFKA_TLS_{name} names {path}, which is not a file")

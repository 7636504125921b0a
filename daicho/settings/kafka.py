"""How to reach Kafka, and the ledger's topic there."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, SecretStr


class KafkaSettings(BaseModel):
    kafka: str | None = Field(
        default=None, description="Kafka brokers, as HOST:PORT with commas between. Unset, the ledger is embedded."
    )
    kafka_topic: str = Field(
        default="daicho.ledger", pattern=r"^[A-Za-z0-9._-]+$", max_length=200, description="The ledger's topic."
    )
    kafka_partitions: int = Field(
        default=8, ge=1, le=1024, description="Partitions of a new ledger topic. The count can never change."
    )
    kafka_timeout: float = Field(
        default=10.0, ge=0.5, le=300, description="Seconds to wait for Kafka before a write or a read fails."
    )
    kafka_session_seconds: float = Field(
        default=10.0, ge=1, le=300, description="Seconds of silence after which a node's share of work goes to others."
    )
    kafka_stall_seconds: float = Field(
        default=60.0, ge=1, description="Seconds without progress after which a consumer counts as stalled."
    )
    replica_set: str | None = Field(
        default=None,
        pattern=r"^[A-Za-z0-9._-]+$",
        max_length=40,
        description="Nodes with the same name share the partitions. Unset, this node holds them all.",
    )
    advertised_url: str | None = Field(
        default=None,
        pattern=r"^https?://(\[[0-9A-Fa-f:.]+\]|[A-Za-z0-9._-]+)(:\d{1,5})?/?$",
        description="Where the other nodes reach this one, as http://HOST:PORT. Unset, it is its own host and port.",
    )
    handover_seconds: float = Field(
        default=600.0, ge=0, description="The longest that a stopping node serves while its set takes its partitions."
    )
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = Field(
        default="PLAINTEXT", description="The security protocol of the brokers' listener."
    )
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = Field(
        default="PLAIN", description="The SASL mechanism."
    )
    kafka_sasl_username: str | None = Field(default=None, description="The SASL user name.")
    kafka_sasl_password: SecretStr | None = Field(default=None, description="The SASL password.")
    kafka_sasl_token_command: SecretStr | None = Field(
        default=None, description="For OAUTHBEARER, a command that prints a token which lasts five minutes or more."
    )
    kafka_tls_ca: Path | None = Field(
        default=None, description="A PEM file of the authorities that sign the brokers. Unset, the system's are used."
    )
    kafka_tls_cert: Path | None = Field(
        default=None, description="A PEM file of the client certificate, for mutual TLS."
    )
    kafka_tls_key: Path | None = Field(default=None, description="A PEM file of that certificate's private key.")

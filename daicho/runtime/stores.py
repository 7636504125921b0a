"""Opens the log and the key store that the settings name. Nothing past this point knows which they are."""

from daicho.errors import Misconfigured
from daicho.ledger.keys.master_key import master_key_file, parse_master_key
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log import Log
from daicho.runtime.data_directory import DataDirectory
from daicho.settings.all import Settings


def open_log(settings: Settings) -> Log:
    if settings.kafka:
        from daicho.ledger.log.kafka.log import KafkaLog

        return KafkaLog(settings)
    from daicho.ledger.log.sqlite import SqliteLog

    directory = DataDirectory(settings.data)
    if directory.moved.exists():
        raise Misconfigured(
            f"this ledger was moved to {directory.moved.read_text().strip()}: give --kafka, or set DAICHO_KAFKA"
        )
    return SqliteLog(directory.ledger)


def log_name(settings: Settings) -> str:
    """Tells a ledger's log from another that holds a copy of it, at other offsets."""
    return f"kafka:{settings.kafka_topic}" if settings.kafka else "embedded"


def open_key_store(settings: Settings) -> KeyStore:
    if settings.keystore:
        from daicho.ledger.keys.postgres import PostgresKeyStore

        return PostgresKeyStore(settings.keystore.get_secret_value())
    from daicho.ledger.keys.sqlite import SqliteKeyStore

    return SqliteKeyStore(DataDirectory(settings.data).keys)


def open_vault(settings: Settings, keys: KeyStore) -> Vault:
    return Vault(keys, read_master_key(settings, keys))


def read_master_key(settings: Settings, keys: KeyStore) -> bytes:
    if settings.master_key:
        return parse_master_key(settings.master_key.get_secret_value(), "DAICHO_MASTER_KEY")
    if settings.keystore:
        raise Misconfigured(
            "a PostgreSQL key store needs one DAICHO_MASTER_KEY for all nodes; `openssl rand -base64 32` makes one"
        )
    directory = DataDirectory(settings.data)
    with directory.lock("keys"):
        return master_key_file(directory.master_key, create=not keys.settings())

"""Real Kafka brokers on loopback, in KRaft mode. `python -m dev.kafka` runs one in the foreground."""

import argparse
import base64
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

from dev.kafka_jars import jars, java
from dev.network import Machine
from dev.process import NotInstalled, Server, StartFailed, free_port, is_free

JVM_FLAGS = (
    "-Xms128m",
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",  # It announces that the broker is ready.
)

# Few threads and small buffers for a laptop, and short time-outs so that a lost broker is replaced in seconds.
PROPERTIES = {
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "INTERNAL",
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": "1",
    "group.initial.rebalance.delay.ms": "0",
    "group.min.session.timeout.ms": "1000",
    "initial.broker.registration.timeout.ms": "300000",
    "broker.heartbeat.interval.ms": "500",
    "broker.session.timeout.ms": "4000",
    "replica.lag.time.max.ms": "5000",
    "num.network.threads": "2",
    "num.io.threads": "4",
    "background.threads": "2",
    "log.cleaner.dedupe.buffer.size": str(2 << 20),
    "log.index.size.max.bytes": str(1 << 20),
}


class Broker(Server):
    """One broker and controller. Clients use `address`; `internal_address` is always plain text, to set up ACLs."""

    def __init__(self, id: int, folder: Path, port: int, machine: Machine) -> None:
        super().__init__(folder / "broker.log", "Kafka Server started")
        self.id = id
        self.machine = machine
        self.data = folder / "data"
        self.address = f"{machine.address}:{port}"
        self.internal_address = f"{machine.address}:{free_port()}"
        self.controller_address = f"{machine.address}:{free_port()}"
        self._config = folder / "server.properties"

    def configure(self, cluster_id: str, properties: Mapping[str, str]) -> None:
        """Write the broker's settings, and format its storage unless an earlier run did."""
        advertised = f"CLIENT://{self.address},INTERNAL://{self.internal_address}"
        own = {
            "node.id": str(self.id),
            "log.dirs": str(self.data),
            "listeners": f"{advertised},CONTROLLER://{self.controller_address}",
            "advertised.listeners": advertised,
        }
        self._config.parent.mkdir(parents=True, exist_ok=True)
        self._config.write_text("".join(f"{name}={value}\n" for name, value in {**own, **properties}.items()))
        if not (self.data / "meta.properties").exists():
            command = java_command(
                "kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}", "-c", str(self._config)
            )
            result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
            if result.returncode != 0:
                raise StartFailed(f"could not format the broker's storage:\n{result.stdout[-2000:]}")

    def launch(self) -> None:
        self._spawn([*self.machine.prefix, *java_command("kafka.Kafka", str(self._config))])


class Kafka:
    """A cluster with its data under `folder`, running inside a `with` block.

    `protocol` secures the clients' listener, which `properties` know as `listener.name.client.*`.
    `machine` gives each broker its place, which is loopback by default.
    """

    def __init__(
        self,
        folder: Path,
        brokers: int = 1,
        *,
        protocol: str = "PLAINTEXT",
        properties: Mapping[str, str] | None = None,
        port: int | None = None,
        machine: Callable[[], Machine] = Machine,
    ) -> None:
        self._folder = folder.absolute()
        self.brokers = [
            Broker(id, self._folder / f"broker-{id}", free_port() if port is None else port + id, machine())
            for id in range(brokers)
        ]
        self.bootstrap = ",".join(broker.address for broker in self.brokers)
        self._properties = {
            **PROPERTIES,
            "controller.quorum.voters": ",".join(f"{b.id}@{b.controller_address}" for b in self.brokers),
            "listener.security.protocol.map": f"CLIENT:{protocol},INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "default.replication.factor": str(min(brokers, 3)),
            "offsets.topic.replication.factor": str(min(brokers, 3)),
            **(properties or {}),
        }

    def start(self) -> None:
        """Start every broker that is not running. None is ready until most are up, so all launch before any wait."""
        cluster_id = base64.urlsafe_b64encode(uuid.uuid5(uuid.NAMESPACE_URL, self._folder.as_uri()).bytes)
        for broker in self.brokers:
            if not broker.running:
                broker.configure(cluster_id.decode().rstrip("="), self._properties)
                broker.launch()
        for broker in self.brokers:
            broker.wait_ready()

    def stop(self) -> None:
        for broker in self.brokers:
            broker.stop()

    def kill(self) -> None:
        for broker in self.brokers:
            broker.kill()

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()  # The last broker of a cluster cannot stop cleanly, having no quorum to tell.


def java_command(main_class: str, *arguments: str) -> list[str]:
    return [java(), *JVM_FLAGS, "-cp", str(jars() / "*"), main_class, *arguments]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m dev.kafka", description="Run one Kafka broker on loopback.")
    parser.add_argument("--port", type=int, default=9092, help="default: %(default)s")
    parser.add_argument("--data", type=Path, default=Path(".kafka"), help="kept between runs; default: %(default)s")
    options = parser.parse_args()
    if not is_free(options.port):
        sys.exit(f"Port {options.port} is in use: stop what listens there, or choose another with --port.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cluster = Kafka(options.data, port=options.port)
    try:
        cluster.start()
        print(
            f"Kafka is listening on {cluster.bootstrap}, with its data in {options.data}. Ctrl-C stops it.", flush=True
        )
        while cluster.brokers[0].running:
            time.sleep(0.5)
        sys.exit(f"The broker stopped; {cluster.brokers[0].log} says why.")
    except KeyboardInterrupt:
        pass
    except NotInstalled as error:
        sys.exit(f"Install {error}.")
    except (StartFailed, OSError) as error:
        sys.exit(str(error))
    finally:
        cluster.stop()


if __name__ == "__main__":
    main()

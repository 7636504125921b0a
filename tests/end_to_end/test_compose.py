"""What docker-compose.yml and the Dockerfile promise. `make compose-check` runs them."""

import re

import yaml

from daicho.settings.all import Settings
from tests import ROOT

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
VARIABLES = [pair for service in SERVICES.values() for pair in service["environment"].items()]


def test_ports_are_on_loopback_and_no_secret_has_a_default():
    assert {port.split(":")[0] for service in SERVICES.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    secrets = [value for name, value in VARIABLES if name.endswith(("KEY", "PASSWORD"))]
    assert secrets and all(re.fullmatch(r"\$\{\w+:\?.+\}", value) for value in secrets)


def test_each_service_has_a_volume_of_its_own_and_a_health_check_and_nodes_are_not_root():
    assert len({service["volumes"][0].split(":")[0] for service in SERVICES.values()}) == len(SERVICES) == 5
    assert all("healthcheck" in service for service in SERVICES.values() if "image" in service)
    assert "\nHEALTHCHECK " in DOCKERFILE
    assert int(re.findall(r"^USER (\d+)", DOCKERFILE, re.MULTILINE)[-1]) > 0


def test_two_nodes_are_a_set_and_every_node_is_reached_by_its_service_name():
    nodes = {name: service["environment"] for name, service in SERVICES.items() if "build" in service}
    assert [settings.get("DAICHO_REPLICA_SET") for settings in nodes.values()] == [None, "shared", "shared"]
    assert all(settings["DAICHO_ADVERTISED_URL"] == f"http://{name}:8420" for name, settings in nodes.items())


def test_every_variable_is_a_setting_and_the_broker_is_the_one_that_is_tested():
    named = re.findall(r"DAICHO_(\w+)", DOCKERFILE + " ".join(name for name, _ in VARIABLES))
    assert {name.lower() for name in named} <= Settings.model_fields.keys()
    assert f"<version>{SERVICES['kafka']['image'].split(':')[1]}</version>" in (ROOT / "dev/pom.xml").read_text()

"""The Compose file and the Kubernetes manifests agree with the server and with each other."""

from pathlib import Path

import yaml

from evalgauge_service.api.methods import SERVICE
from evalgauge_service.cli import main

DEPLOY = Path(__file__).parents[2] / "deploy"
SETTINGS = {option.envvar: option.default for option in main.commands["serve"].params}


def read(path):
    return yaml.safe_load((DEPLOY / path).read_text())


def test_compose_publishes_on_loopback_and_mounts_what_exists():
    services = read("compose.yaml")["services"]
    assert {port.split(":")[0] for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}
    mounts = [volume.split(":")[0] for service in services.values() for volume in service.get("volumes", ())]
    assert all((DEPLOY / mount).is_dir() for mount in mounts if mount.startswith("."))
    assert services["evalgauge"]["environment"].keys() <= SETTINGS.keys()
    name, *arguments = services["demo"]["command"]
    assert main.commands[name].make_context(name, arguments).params["address"] == "evalgauge:50051"


def test_the_pod_uses_the_servers_own_names_and_ports():
    pod = read("kubernetes/deployment.yaml")["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert {variable["name"] for variable in container["env"]} <= SETTINGS.keys()
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert ports == {"grpc": SETTINGS["EVALGAUGE_PORT"], "metrics": SETTINGS["EVALGAUGE_METRICS_PORT"]}
    assert container["livenessProbe"]["grpc"] == {"port": ports["grpc"], "service": ""}
    assert container["readinessProbe"]["grpc"] == {"port": ports["grpc"], "service": SERVICE.full_name}
    assert pod["enableServiceLinks"] is False


def test_every_selector_finds_the_pods():
    resources = [read(f"kubernetes/{name}") for name in read("kubernetes/kustomization.yaml")["resources"]]
    labels = resources[0]["spec"]["template"]["metadata"]["labels"]
    assert [each["kind"] for each in resources] == ["Deployment", "Service", "ServiceMonitor", "PodDisruptionBudget"]
    for resource in resources:
        selector = resource["spec"]["selector"]
        assert selector.get("matchLabels", selector) == resource["metadata"]["labels"] == labels

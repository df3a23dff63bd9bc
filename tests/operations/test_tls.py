import os
import pickle
import shutil
import socket
import ssl
from contextlib import suppress

import pytest

import evalgauge as eg

from ..prometheus import Prometheus
from ..servers import Server
from .support import ROWS, fetch, refusal_to_serve, run

TOKEN = "a-token-0123456789"


def tls_options(folder):
    return ["--tls-cert", str(folder / "server.pem"), "--tls-key", str(folder / "server.key")]


def identity(folder, name):
    return {"cert": folder / f"{name}.pem", "key": folder / f"{name}.key"}


@pytest.fixture(scope="module")
def encrypted(tmp_path_factory, certificates):
    env = os.environ | {"EVALGAUGE_TOKENS": f"admin:{TOKEN}"}
    with Server(tmp_path_factory.mktemp("tls"), *tls_options(certificates), env=env) as server:
        yield server


@pytest.fixture(scope="module")
def mutual(tmp_path_factory, certificates):
    options = [*tls_options(certificates), "--tls-client-ca", str(certificates / "ca.pem")]
    with Server(tmp_path_factory.mktemp("mutual"), *options) as server:
        yield server


def test_a_client_that_trusts_the_server_is_served(encrypted, certificates, model):
    for name in (None, "evalgauge.test"):
        client = encrypted.client(token=TOKEN, tls=eg.Tls(ca=certificates / "ca.pem", server_name=name))
        client.register(model, eg.Binary())
        client.record(model, **ROWS)
    assert client.query(model).rows == 4


def test_a_client_refuses_a_server_that_it_cannot_trust(encrypted, certificates):
    wrong_name = eg.Tls(ca=certificates / "ca.pem", server_name="other.test")
    for tls in (True, eg.Tls(ca=certificates / "stranger.pem"), wrong_name, False):
        with pytest.raises(eg.Unavailable, match="TLS"):
            encrypted.client(token=TOKEN, tls=tls, timeout=0.7).list_models()


def test_mutual_tls_lets_in_only_signed_clients(mutual, certificates, tmp_path):
    own = shutil.copytree(certificates, tmp_path / "own")
    tls = eg.Tls(ca=own / "ca.pem", **identity(own, "client"))
    pickled = pickle.dumps(mutual.client(tls=tls))
    shutil.rmtree(own)
    assert pickle.loads(pickled).list_models() == []
    assert "BEGIN" not in repr(tls)
    for given in ({}, identity(certificates, "stranger")):
        with pytest.raises(eg.Unavailable):
            mutual.client(tls=eg.Tls(ca=certificates / "ca.pem", **given), timeout=0.7).list_models()


def test_mutual_tls_guards_the_gauges_too(mutual, certificates):
    def status(name):
        context = ssl.create_default_context(cafile=certificates / "ca.pem")
        if name:
            context.load_cert_chain(*identity(certificates, name).values())
        with suppress(OSError):
            return fetch(mutual, tls=context)[0]

    with socket.create_connection(("127.0.0.1", mutual.metrics_port)):  # Silent, and it holds up nobody.
        assert [status(name) for name in ("client", None, "stranger")] == [200, 403, None]


def test_health_works_with_no_token_or_certificate(encrypted, mutual, server, tmp_path):
    for running in (encrypted, mutual, server):
        assert run("health", "--metrics-port", running.metrics_port).stdout == "serving\n"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = run("health", "--metrics-port", deaf.getsockname()[1])
    assert (result.returncode, "no answer" in result.stderr) == (1, True)


def test_prometheus_scrapes_with_a_token_and_a_certificate(encrypted, mutual, certificates, tmp_path):
    files = {"ca_file": "ca.pem", "cert_file": "client.pem", "key_file": "client.key"}
    with Prometheus(
        tmp_path,
        [f"127.0.0.1:{server.metrics_port}" for server in (encrypted, mutual)],
        scheme="https",
        authorization={"credentials": TOKEN},
        tls_config={name: str(certificates / file) for name, file in files.items()},
    ) as prometheus:
        assert prometheus.value("sum(evalgauge_store_up)") == 2


def test_unusable_files_stop_the_server_with_the_cause(certificates, tmp_path):
    cert, key = identity(certificates, "server").values()
    for options, cause in (
        (["--tls-client-ca", cert], "needs both"),
        (["--tls-cert", cert, "--tls-key", certificates / "client.key"], "not a PEM certificate and its key"),
        ([*tls_options(certificates), "--tls-client-ca", key], "not a PEM certificate"),
    ):
        assert cause in refusal_to_serve(tmp_path, *options)


def test_unusable_files_are_refused_by_the_client(certificates):
    for given, cause in (
        ({"ca": certificates / "absent.pem"}, "cannot read"),
        ({"ca": b"text"}, "PEM"),
        ({"cert": certificates / "client.pem"}, "both"),
        ({"cert": certificates / "client.pem", "key": (certificates / "client.key").read_text()}, "bytes"),
    ):
        with pytest.raises(eg.InvalidInput, match=cause) as refusal:
            eg.Tls(**given)
        assert "PRIVATE" not in str(refusal.value)

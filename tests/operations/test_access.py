import os
import pickle
from dataclasses import fields

import grpc
import numpy as np
import pytest
from google.protobuf.json_format import ParseDict
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

import evalgauge as eg
from evalgauge.v1 import service_pb2
from evalgauge_service.api.access import Access, Grant
from evalgauge_service.api.methods import ROLES, RPCS
from evalgauge_service.server.errors import StartupError
from evalgauge_service.server.security import Security, SecuritySettings

from ..servers import Server
from .malformed import good_request
from .support import BATCH, ROWS, SERVICE, OpenCall, bearer, fetch, health_of, refusal_to_serve, run, send

READ, WRITE, ADMIN, LIMITED = (f"{name}-secret-0123456789" for name in ("read", "write", "admin", "limited"))
STATELESS = {
    name + form for name in ("Evaluate", "Compare", "FindCeiling", "Blend", "Diagnose") for form in ("", "Stream")
}
ANYONE = STATELESS | {"GetModel"}
IMPORTS = {"FindImports", "ListImportBatches"}
ALLOWED = {
    READ: ANYONE | {"Query", "History", "CompareVersions", "ListModels"},
    WRITE: ANYONE | {"Register", "Record", "RecordStream", "SetReference", "SetReferenceStream"} | IMPORTS,
    ADMIN: set(SERVICE.methods_by_name),
}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    lines = f"# Saved on Windows\r\nread:{READ}\r\n\r\nadmin:{LIMITED}:mine:my%20other:unborn\r\n"
    (folder / "tokens").write_bytes(lines.encode("utf-8-sig"))
    env = os.environ | {"EVALGAUGE_TOKENS": f"write:{WRITE}, admin:{ADMIN}"}
    with Server(folder, "--tokens-file", str(folder / "tokens"), "--log-level", "debug", env=env) as server:
        yield server
        assert "secret" not in server.log_path.read_text()


@pytest.fixture
def channel(guarded):
    with grpc.insecure_channel(guarded.address) as opened:
        yield opened


def statuses(channel, token):
    return {
        method.name: send(channel, method.name, good_request(method, "binary"), token=token)
        for method in SERVICE.methods
    }


@pytest.mark.parametrize("token", [None, "wrong-secret-0123456789", ADMIN[:-1], ADMIN + "0", ADMIN.upper()])
def test_every_call_needs_a_valid_token(channel, token):
    answers = statuses(channel, token).values()
    assert {code for code, _ in answers} == {"UNAUTHENTICATED"}
    assert not any("secret" in text.lower() for _, text in answers)


@pytest.mark.parametrize("token", ALLOWED)
def test_a_role_allows_its_calls_only(channel, token):
    assert {name for name, (code, _) in statuses(channel, token).items() if code != "PERMISSION_DENIED"} == ALLOWED[
        token
    ]


def test_every_call_has_a_rule_and_one_without_is_denied():
    assert set(SERVICE.methods_by_name) <= set(RPCS)
    for role in ROLES:
        with pytest.raises(eg.PermissionDenied):
            Grant(role).check_method("AddedLater")


def test_a_limited_token_cannot_touch_other_models(channel):
    passed = {name for name, (code, _) in statuses(channel, LIMITED).items() if code != "PERMISSION_DENIED"}
    assert passed == STATELESS | {"ListModels"}


def test_a_limited_token_works_on_its_models_and_lists_only_those(guarded, channel):
    admin, limited = guarded.client(token=ADMIN), guarded.client(token=LIMITED)
    for name in ("a", "mine", "mine too", "my other", "z"):
        admin.register(name, eg.Binary())
    limited.record("mine", labels=np.ones(300_000), scores=np.full(300_000, 0.5))
    assert limited.query("mine").rows == 300_000
    assert [model.name for model in limited.list_models()] == ["mine", "my other"]
    list_models = channel.unary_unary(
        f"/{SERVICE.full_name}/ListModels", None, service_pb2.ListModelsResponse.FromString
    )
    page = list_models(service_pb2.ListModelsRequest(page_size=1).SerializeToString(), metadata=bearer(LIMITED))
    assert page.next_page_token == "mine"


def test_later_pieces_cannot_name_another_model(guarded, channel):
    admin = guarded.client(token=ADMIN)
    for name in ("my other", "theirs"):
        admin.register(name, eg.Binary())
    pieces = [
        ParseDict({"piece": {"model": name, "batch": BATCH}, "last": last}, service_pb2.RecordStreamRequest())
        for name, last in (("my other", False), ("theirs", True))
    ]
    assert send(channel, "RecordStream", *pieces, token=LIMITED)[0] == "INVALID_ARGUMENT"
    assert admin.query("my other").rows == admin.query("theirs").rows == 0


def test_a_call_is_refused_before_its_body_has_come(channel):
    assert OpenCall(channel, "Record").status() == "UNAUTHENTICATED"
    assert OpenCall(channel, "RecordStream", token=READ).status() == "PERMISSION_DENIED"
    first = good_request(SERVICE.methods_by_name["RecordStream"], "binary")
    first.last = False
    assert OpenCall(channel, "RecordStream", first, token=LIMITED).status() == "PERMISSION_DENIED"


def test_health_needs_no_token_and_reflection_does(guarded, channel):
    assert health_of(channel) == health_of(channel, SERVICE.full_name) == "SERVING"
    assert run("health", "--metrics-port", guarded.metrics_port).stdout == "serving\n"
    reflect = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo
    question = [reflection_pb2.ServerReflectionRequest(list_services="")]
    [answer] = reflect(iter(question), metadata=bearer(WRITE))
    assert SERVICE.full_name in [service.name for service in answer.list_services_response.service]
    with pytest.raises(grpc.RpcError, match="needs a token"):
        list(reflect(iter(question)))


@pytest.mark.parametrize(
    ("token", "status"), [(None, 401), ("é" * 20, 401), (WRITE, 403), (LIMITED, 403), (READ, 200), (ADMIN, 200)]
)
def test_the_gauges_need_a_token_that_reads_every_model(guarded, token, status):
    for path in ("/", "/metrics", "/metrics?x=/readyz"):
        code, text = fetch(guarded, path, token)
        assert (code, "evalgauge_" in text) == (status, status == 200)
    assert fetch(guarded, "/readyz", token) == fetch(guarded, "/livez", token) == (200, "OK\n")


def test_the_client_takes_its_token_from_the_variable_and_keeps_it_when_pickled(guarded, model, monkeypatch):
    monkeypatch.setenv("EVALGAUGE_TOKEN", WRITE + "\n")
    client = guarded.client()
    monkeypatch.delenv("EVALGAUGE_TOKEN")
    assert "secret" not in repr(client)
    copy = pickle.loads(pickle.dumps(client))
    copy.register(model, eg.Binary())
    assert copy.record(model, **ROWS).rows == 2
    with pytest.raises(eg.PermissionDenied, match="role write may not call Query"):
        copy.query(model)
    with pytest.raises(eg.Unauthenticated, match="EVALGAUGE_TOKEN"):
        guarded.client().query(model)


@pytest.mark.parametrize(
    "address",
    [
        "far.invalid:1",
        "192.0.2.1:1",
        "localhost.invalid:1",
        "localhost:1,far.invalid:1",
        "dns:///far.invalid:1",
        "dns://192.0.2.1/localhost:1",
        "ipv4:127.0.0.1:1,192.0.2.1:1",
        "localhost:1@far.invalid:1",
    ],
)
def test_a_token_goes_to_another_host_in_the_clear_only_if_allowed(address):
    """A client connects at its first call, and none is made."""
    with pytest.raises(eg.InvalidInput, match="in the clear") as refusal:
        eg.Client(address, token=ADMIN)
    assert "secret" not in str(refusal.value)
    eg.Client(address, token=ADMIN, tls=True)
    eg.Client(address, token=ADMIN, allow_cleartext_token=True)


@pytest.mark.parametrize("token", ["two secret words", "secret\nline", "sécret", 5, b"secret"])
def test_a_token_that_cannot_be_sent_is_refused_without_being_shown(token):
    with pytest.raises(eg.InvalidInput, match="token") as refusal:
        eg.Client("127.0.0.1:1", token=token)
    assert "cret" not in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        ADMIN,
        f"{ADMIN}:admin",
        f"root:{ADMIN}",
        "read:secret",
        f"read:{READ}:",
        f"read:{READ}:a,b",
        f'read:"{READ}"',
        f"read:{READ} admin:{READ}",
        f"read:{READ} # secret",
        "",
        "# secret",
    ],
)
def test_bad_tokens_are_refused_without_being_shown(text):
    with pytest.raises(ValueError, match=r"^the file(, line 1:| holds no token)") as refusal:
        Access(("the file", text))
    assert "secret" not in str(refusal.value)


def test_another_address_needs_tokens_or_client_certificates_or_the_opt_out(tmp_path, certificates):
    """Nothing here listens."""

    def check(**given):
        return Security(SecuritySettings(**{field.name: None for field in fields(SecuritySettings)} | given))

    tls = {"tls_cert": certificates / "server.pem", "tls_key": certificates / "server.key"}
    for host in ("0.0.0.0", "0", "[::]"):
        for given in ({}, tls):
            with pytest.raises(StartupError, match="other machines"):
                check(host=host, **given)
    assert check(host="0.0.0.0", tokens=f"read:{READ}").access.has_tokens
    assert check(host="0.0.0.0", tls_client_ca=certificates / "ca.pem", **tls).tls.is_mutual
    assert not check(host="0.0.0.0", allow_unauthenticated=True).access.has_tokens
    assert "--allow-unauthenticated" in refusal_to_serve(tmp_path / "data", "--host", "0.0.0.0")
    assert not (tmp_path / "data").exists()

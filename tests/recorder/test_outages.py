import pytest
from grpc import StatusCode

import evalgauge as eg
from tests.client.fake_service import serving
from tests.servers import eventually


def test_the_buffer_is_bounded_and_what_it_holds_arrives_after_an_outage(own_server, caplog):
    with own_server.client(timeout=0.5) as client:
        client.register("m", eg.Regression())
        own_server.kill()
        recorder = client.recorder("m", max_rows=100)
        for _ in range(130):
            recorder.add(label=1, prediction=1)
        assert not recorder.flush(0.1)
        eventually(lambda: "100 rows kept to send later" in caplog.text and "30 rows dropped" in caplog.text)
        assert recorder.counts == eg.Counts(sent=0, dropped=30, rejected=0, pending=100)
        own_server.start()
        assert not recorder.flush(60)
        assert recorder.counts == eg.Counts(sent=100, dropped=30, rejected=0, pending=0)
    with own_server.client() as client:
        assert client.query("m").rows == 100


def test_rows_wait_for_their_model_to_be_registered(client, caplog):
    recorder = client.recorder("m")
    recorder.add(label=1, prediction=1)
    assert not recorder.flush(0.1)
    eventually(lambda: "kept to send later" in caplog.text)
    client.register("m", eg.Regression())
    assert recorder.flush()


def test_closing_gives_up_after_its_wait(client, caplog):
    recorder = client.recorder("unregistered", max_rows=10)
    for _ in range(3):
        recorder.add(label=1, score=[0.0] * 128)
    assert recorder.counts.pending == 2  # A wide row takes several places.
    assert not recorder.close(0.1)
    assert recorder.counts == eg.Counts(sent=0, dropped=3, rejected=0, pending=0)
    assert "2 rows dropped at close" in caplog.text


@pytest.mark.parametrize(
    ("code", "failures", "arrives"), [(StatusCode.DEADLINE_EXCEEDED, 6, True), (StatusCode.INTERNAL, 5, False)]
)
def test_a_batch_keeps_its_id_and_only_a_server_fault_ends_its_retries(monkeypatch, code, failures, arrives):
    monkeypatch.setattr("evalgauge._recorder.sender._RETRY_SECONDS", 0)
    with serving() as fake, eg.Client(fake.address) as client:
        fake.script = [lambda context: context.abort(code, "no")] * failures
        recorder = client.recorder("m")
        recorder.add(label=1, prediction=1)
        assert recorder.flush() == arrives
        assert fake.requests == [fake.requests[0]] * (failures + arrives)
        assert fake.requests[0].batch_id

import io
import json

import pytest
from click.testing import CliRunner

import evalgauge as eg
from evalgauge_service.cli import main


class Commands:
    """Runs `evalgauge` in this process, in an empty folder. Words with no space in them can be one string."""

    def __init__(self, env=None):
        self.env = env

    def __call__(self, words, *more, input=None):
        arguments = [*words.split(), *more]
        stdin = io.BufferedReader(io.BytesIO(input.encode() if isinstance(input, str) else input))
        return CliRunner().invoke(main, arguments, stdin, self.env, catch_exceptions=False, prog_name="evalgauge")

    def json(self, words, *more, input=None):
        result = self(words, *more, "--json", input=input)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    def error(self, words, *more, input=None):
        result = self(words, *more, input=input)
        assert result.exit_code == 2, result.output
        assert len(result.stderr.splitlines()) <= 2, result.stderr
        assert "unexpected" not in result.stderr
        return result.stderr


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Commands()


@pytest.fixture
def served(run, server):
    return Commands({"EVALGAUGE_ADDRESS": server.address})


@pytest.fixture
def remote(server, model):
    """A client of the server, on which `model` is registered as binary."""
    with server.client() as client:
        client.register(model, eg.Binary())
        yield client

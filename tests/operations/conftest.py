import subprocess

import pytest

from ..programs import require_program


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """A folder of NAME.pem and NAME.key. "ca" signed "server" and "client"; "stranger" signed itself."""
    folder = tmp_path_factory.mktemp("certificates")
    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName="
    for name, details in {
        "ca": "-addext keyUsage=keyCertSign",
        "stranger": "",
        "server": signed + "DNS:evalgauge.test,IP:127.0.0.1",
        "client": signed + "DNS:client.test",
    }.items():
        key = f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key"
        arguments = f"req -x509 {key} -out {name}.pem -days 2 -subj /CN={name} {details}".split()
        subprocess.run([require_program("openssl"), *arguments], cwd=folder, check=True, capture_output=True)
    return folder

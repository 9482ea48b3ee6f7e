"""The repository's Caddyfile and Compose file. No Docker engine is needed."""

import json
import shutil
import socket
import subprocess

import pytest

from ninthcell.cli import SUBCOMMANDS
from tests.servers import Process, Server, eventually, free_port, fresh_environment, ninthcell
from tests.shared import REPOSITORY


def compose_config(tmp_path, settings):
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose on PATH")
    (tmp_path / "env").write_text(settings)
    command = ["docker-compose", "--env-file", tmp_path / "env", "config", "--format", "json"]
    return subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)


def test_the_compose_file_is_valid_and_exposes_only_caddy(tmp_path):
    done = compose_config(tmp_path, "NINTHCELL_DOMAIN=study.example.org\nPOSTGRES_PASSWORD=abc\n")
    services = json.loads(done.stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["caddy"]
    ours = [service for service in services.values() if "build" in service]
    assert len(ours) == 6
    for service in ours:
        assert service["command"][0] in SUBCOMMANDS
        assert service["environment"]["NINTHCELL_URL"] == "https://study.example.org"


def test_the_compose_file_has_no_default_password(tmp_path):
    done = compose_config(tmp_path, "NINTHCELL_DOMAIN=study.example.org\n")
    assert done.returncode != 0
    assert "Set POSTGRES_PASSWORD" in done.stderr


class Caddy(Process):
    """For `localhost`, Caddy signs its own certificate and asks no outside authority."""

    def __init__(self, folder, port, upstream):
        if not shutil.which("caddy"):
            pytest.skip("needs caddy on PATH")
        self.port = port
        self.authority = folder / "pki" / "authorities" / "local" / "root.crt"
        local = (
            "admin off\nskip_install_trust\nauto_https disable_redirects\ndefault_bind 127.0.0.1"
        )
        options = f"{{\n{local}\nstorage file_system {folder}\n"
        (folder / "Caddyfile").write_text(
            (REPOSITORY / "Caddyfile").read_text().replace("{\n", options, 1)
        )
        environment = {
            "HOME": str(folder),
            "NINTHCELL_DOMAIN": f"localhost:{port}",
            "NINTHCELL_UPSTREAMS": f"127.0.0.1:{upstream}",
        }
        super().__init__([shutil.which("caddy"), "run"], environment, cwd=folder)

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0 and "obtained" in self.output


@pytest.mark.parametrize(
    ("proxies", "verdict"),
    [("127.0.0.1", "is ready for participants"), ("10.0.0.0/8", "NINTHCELL_TRUSTED_PROXIES")],
)
def test_doctor_judges_a_server_behind_caddy(tmp_path, proxies, verdict):
    port = free_port()
    url = f"https://localhost:{port}"
    environment = fresh_environment(
        tmp_path / "data", NINTHCELL_URL=url, NINTHCELL_TRUSTED_PROXIES=proxies
    )
    with Server(environment, "--web-only") as server, Caddy(tmp_path, port, server.port) as caddy:
        trusting = environment | {"SSL_CERT_FILE": str(caddy.authority)}
        done = ninthcell("doctor", environment=trusting, check=False)
        assert verdict in done.stdout + done.stderr
        assert done.returncode == (proxies != "127.0.0.1")
        server.kill()
        assert "status 502" in ninthcell("doctor", environment=trusting, check=False).stderr
        eventually(lambda: "connection refused" in caddy.output)
        assert "/readyz" not in caddy.output

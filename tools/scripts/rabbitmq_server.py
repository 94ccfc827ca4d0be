#!/usr/bin/env python3
"""A private RabbitMQ broker on loopback, for the tests, the benchmark and the examples.

As a command, it starts one, prints its URL, and removes it when it is interrupted.
"""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from private_server import PASSWORD, USER, PrivateServer, free_port, output_of

# The script of the same name on PATH changes to the system's user and directories.
SERVER = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")


class RabbitMQ(PrivateServer):
    """USER may do everything in the virtual host `/`.

    `with_tls` adds a listener on `tls_port`. Its certificate, `server.pem` in `directory`, is for 127.0.0.1 only.
    A client may sign in there as USER with `client.pem` and `client.key`.
    """

    clean_stop = signal.SIGTERM

    def __init__(self, with_tls: bool = False, threads: int = 1, parent: Path | None = None) -> None:
        super().__init__(parent=parent)
        self.with_tls, self.threads = with_tls, threads
        self.tls_port, self.erlang_port, self.epmd_port = free_port(), free_port(), free_port()
        self.cookie = secrets.token_hex(16)
        self.epmd: subprocess.Popen[bytes] | None = None

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        if self.epmd is not None:
            self.epmd.kill()
            self.epmd.wait()

    def create(self) -> None:
        if not SERVER.exists() or not shutil.which("epmd"):
            raise RuntimeError("RabbitMQ is not installed: run tools/install-packages test")
        # Erlang's own format spares the broker the translation of a rabbitmq.conf at each start.
        settings = [f'{{tcp_listeners, [{{"127.0.0.1", {self.port}}}]}}', f'{{default_user, <<"{USER}">>}}',
                    f'{{default_pass, <<"{PASSWORD}">>}}', *(self.set_up_tls() if self.with_tls else [])]
        (self.directory / "rabbitmq.config").write_text(f"[{{rabbit, [{', '.join(settings)}]}}].\n")
        (self.directory / "plugins").write_text("[rabbitmq_auth_mechanism_ssl].\n" if self.with_tls else "[].\n")
        (self.directory / ".erlang.cookie").touch(0o600)
        (self.directory / ".erlang.cookie").write_text(self.cookie)
        # Left to itself, Erlang starts a name server that listens on all addresses and outlives the broker.
        self.epmd = subprocess.Popen(["epmd", "-address", "127.0.0.1", "-port", str(self.epmd_port)],
                                     stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.start()

    def set_up_tls(self) -> list[str]:
        for name, subject in (("server", "broker"), ("client", USER)):
            output_of(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                       "-subj", f"/CN={subject}", "-addext", "subjectAltName=IP:127.0.0.1", "-days", "30",
                       "-keyout", f"{name}.key", "-out", f"{name}.pem"], cwd=self.directory)
        # Erlang trusts no client whose certificate is its own authority, so the server's key signs it.
        output_of(["openssl", "x509", "-in", "client.pem", "-CA", "server.pem", "-CAkey", "server.key", "-clrext",
                   "-days", "30", "-out", "client.pem"], cwd=self.directory)
        return [f'{{ssl_listeners, [{{"127.0.0.1", {self.tls_port}}}]}}',
                f'{{ssl_options, [{{cacertfile, "{self.directory}/server.pem"}}, {{verify, verify_peer}},'
                f' {{certfile, "{self.directory}/server.pem"}}, {{keyfile, "{self.directory}/server.key"}},'
                " {fail_if_no_peer_cert, false}]}",
                "{auth_mechanisms, ['PLAIN', 'EXTERNAL']}", "{ssl_cert_login_from, common_name}"]

    def command(self) -> list[str]:
        environment = {
            "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": self.directory,
            "ERL_EPMD_PORT": self.epmd_port, "ERL_CRASH_DUMP_SECONDS": 0,
            "ERL_FLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
            # By default each scheduler spins for a while before it sleeps, and is bound to a core.
            "RABBITMQ_SERVER_ERL_ARGS": f"+S {self.threads} +SDcpu 1 +SDio 4 +sbwt none +sbwtdcpu none +sbwtdio none",
            "RABBITMQ_SCHEDULER_BIND_TYPE": "u",
            "RABBITMQ_NODENAME": "rabbit@localhost", "RABBITMQ_DIST_PORT": self.erlang_port,
            "RABBITMQ_CONF_ENV_FILE": self.directory / "absent.conf",
            "RABBITMQ_CONFIG_FILE": self.directory / "rabbitmq.config",
            "RABBITMQ_CONFIG_FILES": self.directory / "absent",
            "RABBITMQ_ADVANCED_CONFIG_FILE": self.directory / "absent.config",
            "RABBITMQ_ENABLED_PLUGINS_FILE": self.directory / "plugins",
            "RABBITMQ_MNESIA_BASE": self.directory / "data", "RABBITMQ_LOG_BASE": self.directory, "RABBITMQ_LOGS": "-",
            # The script then becomes the broker, so that signals reach it.
            "RUNNING_UNDER_SYSTEMD": "true"}
        return ["env", "-i", *(f"{name}={value}" for name, value in environment.items()), str(SERVER)]

    def is_ready(self) -> bool:
        try:
            for port in (self.port, self.tls_port) if self.with_tls else (self.port,):
                socket.create_connection(("127.0.0.1", port), 5).close()
        except OSError:
            return False
        return True

    def url(self, port: int | None = None) -> str:
        return f"amqp://{USER}:{PASSWORD}@127.0.0.1:{port or self.port}/%2F"

    def evaluate(self, expression: str) -> str:
        """Evaluates Erlang in the broker. It does what `rabbitmqctl eval` does, without starting a second Erlang."""
        return output_of(["erl_call", "-address", f"127.0.0.1:{self.erlang_port}", "-c", self.cookie, "-e"],
                         expression + ".\n")


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with RabbitMQ() as server, contextlib.suppress(KeyboardInterrupt):
        print(server.url(), flush=True)
        signal.pause()


if __name__ == "__main__":
    main()

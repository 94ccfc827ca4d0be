"""A key pair for timing the PGP processors, which gpg makes in a home directory that lasts only for the call."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

USER = "bench@example.com"


@cache
def _private_key() -> bytes:
    with tempfile.TemporaryDirectory() as home:
        gpg = ["gpg", "--homedir", home, "--batch", "--pinentry-mode", "loopback", "--passphrase", ""]
        try:
            subprocess.run([*gpg, "--quick-generate-key", USER, "future-default"], check=True, capture_output=True)
            return subprocess.run([*gpg, "--export-secret-keys"], check=True, capture_output=True).stdout
        finally:
            subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=True)


def write_keys(directory: Path) -> None:
    """The file holds the public key too."""
    (directory / "keys.gpg").write_bytes(_private_key())

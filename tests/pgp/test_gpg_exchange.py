"""Exchanges messages between the PGP processors and gpg, which has a home directory of its own."""

import json
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

PASSWORD = "correct horse"
DATA = random.Random(1).randbytes(300_000)
PUBLIC = {"Public Key Service": "public"}
PRIVATE = {"Private Key Service": "private"}


class GpgExchangeTest(unittest.TestCase):
    """Sluice has the public keys of ann, joann and old, and the private keys of ann and stranger."""

    @classmethod
    def setUpClass(cls):
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.addClassCleanup(subprocess.run, ["gpgconf", "--homedir", cls.home, "--kill", "gpg-agent"], check=True)
        (cls.home / "gpg-agent.conf").write_text("s2k-count 65536\n")
        cls.gpg("--quick-generate-key", "Joann <joann@example.com>", "future-default")
        cls.gpg("--quick-generate-key", "Stranger <stranger@example.com>", "future-default")
        cls.gpg("--faked-system-time=20200101T000000", "--quick-generate-key", "old@example.com", "future-default",
                "default", "1d")
        cls.gpg("--quick-generate-key", "Ann <ann@example.com>", "rsa2048", "sign,encr")
        listing = cls.gpg("--with-colons", "--list-keys", "<ann@example.com>").decode().splitlines()
        cls.ann = next(line.split(":")[4] for line in listing if line.startswith("pub"))
        public = b"".join(cls.gpg("--armor", "--export", name) for name in ("joann", cls.ann, "old"))
        (cls.home / "public.asc").write_bytes(b"\xef\xbb\xbf" + public.replace(b"\n", b"\r\n"))
        (cls.home / "private.gpg").write_bytes(cls.gpg("--export-secret-keys", cls.ann, "stranger"))

    @classmethod
    def gpg(cls, *arguments, given=b""):
        command = ["gpg", "--homedir", cls.home, "--batch", "--no-auto-key-locate", "--disable-dirmngr",
                   "--pinentry-mode", "loopback", "--passphrase", PASSWORD, "--s2k-count", "65536", *arguments]
        result = subprocess.run(command, input=given, capture_output=True, timeout=60)
        if result.returncode != 0:
            raise AssertionError(result.stderr.decode())
        return result.stdout

    def run_flow(self, steps, inputs, key_password=PASSWORD, name="${filename}", status=0):
        """The contents that reach `success` of the last step and `failure` of any, each by its name."""
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (root / "in").mkdir()
        for filename, content in inputs.items():
            (root / "in" / filename).write_bytes(content)
        processors = {"read": {"type": "GetFile", "properties": {"Input Directory": str(root / "in")}}}
        processors |= {kind: {"type": kind, "properties": properties} for kind, properties in steps.items()}
        processors["name"] = {"type": "UpdateAttribute", "properties": {"filename": name}}
        chain = [*processors, "good"]
        for end in ("good", "bad"):
            processors[end] = {"type": "PutFile", "properties": {"Directory": str(root / end)},
                               "terminate": ["success"]}
        connections = [{"from": one, "on": "success", "to": other} for one, other in zip(chain, chain[1:])]
        connections += [{"from": kind, "on": "failure", "to": "bad"} for kind in steps]
        services = {
            "public": {"type": "StandardPGPPublicKeyService",
                       "properties": {"Keyring File": str(self.home / "public.asc")}},
            "private": {"type": "StandardPGPPrivateKeyService",
                        "properties": {"Keyring File": str(self.home / "private.gpg"), "Key Password": key_password}}}
        flow = {"services": services, "processors": processors, "connections": connections}
        (root / "flow.json").write_text(json.dumps(flow))
        result = subprocess.run([os.environ["SLUICE"], "run", "flow.json", "--once"], cwd=root, capture_output=True,
                                text=True, timeout=120)
        self.log = result.stdout + result.stderr
        self.assertEqual(result.returncode, status, self.log)
        self.assertNotIn(key_password, self.log)
        return [{path.name: path.read_bytes() for path in (root / end).glob("*")} for end in ("good", "bad")]

    def assert_parts(self, steps, good, bad):
        passed, failed = self.run_flow(steps, good | bad)
        self.assertEqual(sorted(passed), sorted(good), self.log)
        self.assertTrue(passed == dict.fromkeys(good, DATA), "the data differs")
        self.assertTrue(failed == bad, "a failed flowfile has changed")

    def encrypted(self, *options):
        return self.gpg("--recipient", self.ann, "--encrypt", *options, given=DATA)

    def test_gpg_decrypts_what_is_encrypted_to_a_key_or_with_a_passphrase(self):
        to_key = PUBLIC | {"Public Key Search": "joann"}
        for properties in (to_key, to_key | {"File Encoding": "ASCII", "Symmetric-Key Algorithm": "AES_128"},
                           {"Passphrase": PASSWORD}):
            with self.subTest(properties):
                inputs = {"large": DATA, "empty": b"", "like a packet": b"\xa3\x01 pounds"}
                messages, _ = self.run_flow({"EncryptContentPGP": properties}, inputs)
                self.assertTrue({name: self.gpg("--decrypt", given=one) for name, one in messages.items()} == inputs)
                self.assertEqual(messages["empty"].startswith(b"-----BEGIN"), "File Encoding" in properties)

    def test_a_search_must_fit_one_valid_key(self):
        searches = ["ann@example.com", self.ann.lower(), "example.com", "old@example.com", "nobody",
                    "oann@example.com", "joann@example.co"]
        messages, failed = self.run_flow({"EncryptContentPGP": PUBLIC | {"Public Key Search": "${filename}"}},
                                         dict.fromkeys(searches, b"x"))
        self.assertEqual(sorted(failed), sorted(searches[2:]))
        for search in searches[:2]:
            self.assertIn(self.ann.encode(), self.gpg("--list-packets", given=messages[search]))

    def test_only_an_intact_encrypted_message_is_decrypted(self):
        plain = self.encrypted("-z0")
        flipped = {f"flipped {at}": plain[:at] + bytes([plain[at] ^ 1]) + plain[at:][1:] for at in (2000, -30, -1)}
        good = {"plain": plain, "armored": self.encrypted("--armor").replace(b"\n", b"\r\n"),
                "bzip2": self.encrypted("--compress-algo", "bzip2"),
                "curve": self.gpg("--recipient", "stranger", "--encrypt", given=DATA),
                "signed by an unknown key": self.encrypted("--sign", "--local-user", "joann"),
                "passphrase": self.gpg("--symmetric", given=DATA)}
        bad = flipped | {
            "cut": plain[:-22], "cut early": plain[:100_000], "empty": b"", "text": b"hello",
            "unprotected": self.encrypted("--rfc2440", "--cipher-algo", "CAST5"),
            "not encrypted": self.gpg("--store", given=DATA),
            "only signed": self.gpg("--sign", "--local-user", self.ann, given=DATA),
            "two messages": plain + plain, "two armored": good["armored"] * 2,
            "other passphrase": self.gpg("--passphrase", "other", "--symmetric", given=DATA),
            "other key": self.gpg("--recipient", "joann", "--encrypt", given=DATA)}
        self.assert_parts({"DecryptContentPGP": PRIVATE | {"Passphrase": PASSWORD}}, good, bad)

    def test_decrypting_can_require_a_signature_by_a_public_key(self):
        self.assert_parts({"DecryptContentPGP": PRIVATE | PUBLIC},
                          {"signed": self.encrypted("--sign", "--local-user", "joann")},
                          {"unsigned": self.encrypted(),
                           "stranger": self.encrypted("--sign", "--local-user", "stranger")})

    def test_only_a_valid_signature_by_a_known_key_is_verified(self):
        def signed(user, *options):
            return self.gpg("--local-user", user, "--sign", *options, given=DATA)
        plain = signed(self.ann, "-z0")
        self.assert_parts(
            {"VerifyContentPGP": PUBLIC},
            {"plain": plain, "armored": signed("joann", "--armor"), "two": signed("stranger", "--local-user", "joann")},
            {"changed": plain[:2000] + bytes([plain[2000] ^ 1]) + plain[2001:], "cut": plain[:-100],
             "stranger": signed("stranger"), "unsigned": self.gpg("--store", given=DATA), "text": b"hello",
             "two messages": plain + plain, "detached": self.gpg("--detach-sign", given=DATA)})

    def assert_nothing_may_follow(self, steps, messages):
        """Each of `messages` is a function from gpg's further options to a message."""
        good, bad = {}, {}
        for name, make in messages.items():
            binary, armored = make(), make("--armor")
            good |= {name: binary, f"{name} armored": armored, f"{name} padded": binary + b"\r\n",
                     f"{name} saved": b"\xef\xbb\xbf" + armored.replace(b"\n", b"\r\n") + b"\r\n"}
            one_block = self.gpg("--enarmor", given=binary * 2).replace(b"ARMORED FILE", b"MESSAGE")
            bad |= {f"{name} twice": binary * 2, f"{name} and a byte": binary + b"x", f"{name} in one block": one_block,
                    f"{name} in two blocks": armored * 2, f"{name} in both forms": armored + binary}
        self.assert_parts(steps, good, bad)
        self.assertIn("more data follows the OpenPGP message", self.log)

    def test_nothing_may_follow_a_signed_message(self):
        def signer(algorithm):
            return lambda *options: self.gpg("-u", "joann", "--sign", "--compress-algo", algorithm, *options,
                                             given=DATA)
        self.assert_nothing_may_follow({"VerifyContentPGP": PUBLIC},
                                       {name: signer(name) for name in ("none", "zip", "zlib", "bzip2")})

    def test_nothing_may_follow_an_encrypted_message(self):
        self.assert_nothing_may_follow({"DecryptContentPGP": PRIVATE}, {"encrypted": self.encrypted})

    def test_a_short_message_is_not_lost_behind_another(self):
        for kind, properties, options in (("VerifyContentPGP", PUBLIC, ["--sign"]),
                                          ("VerifyContentPGP", PUBLIC, ["--sign", "--armor"]),
                                          ("VerifyContentPGP", PUBLIC, ["--clear-sign"]),
                                          ("DecryptContentPGP", PRIVATE, ["-r", self.ann, "--encrypt"])):
            with self.subTest(options):
                message = self.gpg("-u", "joann", *options, given=b"short\n")
                passed, failed = self.run_flow({kind: properties}, {"one": message, "two": message * 2})
                self.assertEqual((list(passed), failed), (["one"], {"two": message * 2}))

    def test_gpg_verifies_a_signed_message_and_a_detached_signature(self):
        sign = PRIVATE | {"Private Key ID": self.ann}
        steps = {"SignContentPGP": sign, "EncryptContentPGP": {"Passphrase": PASSWORD}}
        messages, _ = self.run_flow(steps, {"a": DATA})
        status = self.home / "status"
        self.assertTrue(self.gpg("--status-file", status, "--decrypt", given=messages["a"]) == DATA)
        self.assertIn(f"GOODSIG {self.ann}", status.read_text())

        detached = sign | {"Signing Strategy": "DETACHED", "File Encoding": "ASCII", "Hash Algorithm": "SHA256"}
        signatures, _ = self.run_flow({"SignContentPGP": detached}, {"a": DATA})
        (self.home / "a.asc").write_bytes(signatures["a"])
        self.assertIn(b"GOODSIG", self.gpg("--status-fd", "1", "--verify", self.home / "a.asc", "-", given=DATA))

    def test_the_attributes_describe_the_message(self):
        keys = ["literal.data.filename", "signature.algorithm", "signature.key.id", "signature.hash.algorithm.id",
                "signature.version", "symmetric.key.algorithm.id"]
        message = self.encrypted("--sign", "--local-user", self.ann, "--digest-algo", "SHA384", "--cipher-algo",
                                 "AES192", "--set-filename", "inner.csv")
        passed, _ = self.run_flow({"DecryptContentPGP": PRIVATE | PUBLIC}, {"a": message},
                                  name=" ".join(f"${{pgp.{key}}}" for key in keys))
        self.assertEqual(list(passed), [f"inner.csv SHA384withRSA {self.ann} 9 4 8"])

    def test_a_wrong_key_password_keeps_the_flowfiles_waiting(self):
        ends = self.run_flow({"DecryptContentPGP": PRIVATE}, {"a": self.encrypted()}, key_password="mistaken", status=1)
        self.assertEqual(ends, [{}, {}])
        self.assertIn("Key Password unlocks none of the keys", self.log)

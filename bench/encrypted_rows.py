"""uet with a key, beside Asio over TLS 1.3. Both use OpenSSL's AES-256-GCM."""

import subprocess
import tempfile
from pathlib import Path

from installation import PROGRAMS
from measurement import BANDWIDTH, MESSAGE_RATE
from row import Goal, Row
from runners.asio_tcp import AsioTcp
from runners.uet_perf import UetPerf


class AsioTls(AsioTcp):
    name = "Asio TLS 1.3"
    program = PROGRAMS / "asio_tls_stream"


class KeyedUetPerf(UetPerf):
    def run(self, bed, size, seconds):
        with tempfile.TemporaryDirectory() as directory:
            key_file = Path(directory) / "key"
            subprocess.run([PROGRAMS / "uet", "keygen", key_file], check=True)
            return UetPerf(self.test, key_file=key_file).run(bed, size, seconds)


ENCRYPTED_ROWS = (
    Row("encrypted-rate", "64 B sends, encrypted, ours each acknowledged", 64, MESSAGE_RATE, KeyedUetPerf("rate"),
        peers=(AsioTls(),),
        goals=(Goal(2),)),
    Row("encrypted-1m", "1 MiB messages, encrypted", 1 << 20, BANDWIDTH, KeyedUetPerf("bandwidth"),
        peers=(AsioTls(),),
        goals=(Goal(1),)),
)

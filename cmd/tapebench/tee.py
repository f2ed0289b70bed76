"""A mitmproxy add-on that streams responses and writes each chunk, with its time, to a file."""

import time
from typing import Any

LOG = open("chunks.bin", "wb")  # noqa: SIM115 - open for as long as the proxy runs


def tee(chunk: bytes) -> bytes:
    LOG.write(time.monotonic_ns().to_bytes(8) + len(chunk).to_bytes(4) + chunk)
    return chunk


def responseheaders(flow: Any) -> None:
    flow.response.stream = tee

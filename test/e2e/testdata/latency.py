"""Serves a made-up request every 2 ms for 8 s, and prints the median, p99 and p99.9 of the answers' delays in ms."""

import hashlib
import time


def serve(count: int, period: float) -> list[float]:
    payload: bytes = bytes(256 << 10)
    delays: list[float] = []
    start: float = time.monotonic()
    for i in range(count):
        # A delay runs from when the request was due, so one stall counts against all that queue behind it.
        due: float = start + i * period
        time.sleep(max(0.0, due - time.monotonic()))
        hashlib.md5(payload).digest()
        delays.append(1000 * (time.monotonic() - due))
    return sorted(delays)


measured: list[float] = serve(4000, 0.002)
print(*(measured[int(len(measured) * share)] for share in (0.5, 0.99, 0.999)))

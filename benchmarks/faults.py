"""Kill every part of both set-ups under load, and check that nothing acknowledged is lost.

    python -m benchmarks.faults

Needs the right to mount a small disk, which it fills.
"""

import random
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.installations import Embedded, Scaled
from tests.ordeal import Watcher, endure, small_disk

FAULTS = {
    Embedded: ["web", "workers"] * 4 + ["disk"],
    Scaled: ["web", "scores", "redis", "postgres"] * 5
    + ["web2", "sweep", "flush", "flush", "disk"],
}
IDLE_SECONDS = 180


def main():
    print("| Set-up | Faults | Sittings | Acknowledged, each stored once | Resends |")
    print("|---|---|--:|--:|--:|")
    for kind, faults in FAULTS.items():
        with (
            tempfile.TemporaryDirectory() as scratch,
            tempfile.TemporaryDirectory() as folder,
            small_disk(Path(folder), 2000),
            kind(folder) as installation,
        ):
            crowd = endure(installation, random.sample(faults, len(faults)), scratch)
            listed = ", ".join(f"{fault} × {count}" for fault, count in Counter(faults).items())
            figures = (len(crowd.finished), len(crowd.acknowledged), crowd.retries)
            print(
                f"| {kind.__name__} | {listed} |",
                " | ".join(f"{n:,}" for n in figures),
                "|",
                flush=True,
            )
            if kind is Scaled:
                with Watcher(installation, "ordeal") as watcher:
                    time.sleep(IDLE_SECONDS)
                print(
                    f"\nConnections of a dashboard idle for {IDLE_SECONDS} s: {watcher.connections}"
                )


if __name__ == "__main__":
    main()

"""Rate limits by network address. Only hashes of addresses are kept, and only in memory."""

import time
from collections import Counter, defaultdict
from ipaddress import ip_network

from ninthcell.assessments.domain.sittings.live import LiveWave

# Reloads, resends and refused messages: all that does not move a sitting on.
IDLE_REQUESTS_A_MINUTE = 3000


class ArrivalLimit:
    """Keeps one script from taking a study's places, and leaves room for a classroom."""

    def __init__(self) -> None:
        self._since = time.monotonic()
        self._tokens: dict[tuple[int, int], set[str]] = defaultdict(set)

    def allows(self, address: str, wave: LiveWave, token: str) -> bool:
        if time.monotonic() - self._since > 3600:
            self._since = time.monotonic()
            self._tokens.clear()
        # One subscriber has a whole IPv6 /64 to send from.
        network = str(ip_network(f"{address}/64", strict=False)) if _is_ipv6(address) else address
        arrived = self._tokens[wave.id, hash(network)]
        if len(arrived) < _arrivals_an_hour(wave):
            arrived.add(token)
        return token in arrived


class IdleLimit:
    def __init__(self) -> None:
        self._since = time.monotonic()
        self._counts: Counter[int] = Counter()

    def exceeded(self, address: str) -> bool:
        if time.monotonic() - self._since > 60:
            self._since = time.monotonic()
            self._counts.clear()
        return self._counts[hash(address)] >= IDLE_REQUESTS_A_MINUTE

    def count(self, address: str) -> None:
        self._counts[hash(address)] += 1


def _is_ipv6(address: str) -> bool:
    try:
        return ":" in address and "." not in address and bool(ip_network(address))
    except ValueError:
        return False


def _arrivals_an_hour(wave: LiveWave) -> int:
    recruitment = wave.spec.recruitment
    # A panel's members take part from home; other studies may be run in a lecture hall.
    least = 40 if recruitment.source in ("prolific", "connect") else 100
    automatic = min(max(wave.rules.places // 2, least), 200) if wave.rules.places else 200
    return recruitment.arrivals_per_address or automatic

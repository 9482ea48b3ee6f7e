"""All that a browser can send. Anything else is refused before it reaches the database."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ninthcell.assessments.domain.questions import Value

Hex = Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]
Text = Annotated[str, Meta(max_length=2000)]
Milliseconds = Annotated[float, Meta(ge=0, le=1e12)]
Pixels = Annotated[int, Meta(ge=0, le=100_000)]


class Message(Struct, frozen=True, forbid_unknown_fields=True, tag=str.lower):
    pass


class Enter(Message, frozen=True):
    """Start or resume the sitting that a link names."""

    query: Annotated[dict[Text, Text], Meta(max_length=50)]
    browser_key: Hex
    """Made by the browser and kept there. It is the secret where the link carries none."""
    fit: bool = True
    last_shown: Annotated[int, Meta(ge=0)] | None = None
    """The last step that this browser painted, if it remembers one."""
    late_ms: Milliseconds = 0.0
    """How long after it was due that step was painted, as on a slow network."""
    true_theta: Annotated[float, Meta(ge=-10, le=10)] | None = None
    """Kept for simulated people only."""


class Step(Message, frozen=True):
    """Ends the screen numbered `step`."""

    token: Hex
    secret: Hex
    """With `token`, as given in the reply to `Enter`."""
    step: Annotated[int, Meta(ge=0)]
    nonce: Hex
    """Tells a resend of the message that was accepted from another tab's answer."""


class Consent(Step, frozen=True):
    agree: bool


class Proceed(Step, frozen=True):
    pass


class Replies(Step, frozen=True):
    answers: dict[str, Value]


class Answer(Step, frozen=True):
    outcome: Literal["answered", "timed_out", "technical_fault"]
    position: Annotated[int, Meta(ge=0, le=7)] | None = None
    rt_ms: Milliseconds | None = None
    onset_ms: Milliseconds | None = None
    resumed: bool = False
    window_width: Pixels | None = None
    window_height: Pixels | None = None
    """The least that each was during the trial."""
    input_device: Literal["mouse", "touch", "pen", "keyboard", ""] = ""
    focus_losses: Annotated[int, Meta(ge=0, le=30_000)] = 0
    hidden_ms: Milliseconds = 0.0

    def __post_init__(self) -> None:
        answered = self.outcome == "answered"
        if answered != (self.position is not None) or answered != (self.rt_ms is not None):
            raise ValueError("an answer has a position and a time, and other outcomes have neither")


Incoming = Enter | Consent | Proceed | Replies | Answer


class Reply(Struct):
    status: int
    body: bytes
    changed: bool = False
    """Whether the message moved a sitting on."""


class RefusalError(Exception):
    """Raised before anything has changed."""

    def __init__(self, status: int, reason: str) -> None:
        self.status, self.reason = status, reason

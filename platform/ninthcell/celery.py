"""The Celery application: on Redis if there is one, and otherwise on files in the data folder."""

from pathlib import Path
from time import time_ns
from typing import Any
from uuid import uuid4

from celery import Celery
from django.conf import settings
from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps

_POLL_SECONDS = 0.1


class FolderChannel(filesystem.Channel):
    """Kombu's own channel can read a message or a routing table that is half written."""

    # Routing is fixed, so each process keeps its table in memory.
    supports_fanout = False
    get_table = virtual.Channel.get_table  # type: ignore[assignment]

    def _put(self, queue: str, payload: object, **kwargs: Any) -> None:  # type: ignore[override]
        draft = Path(self.data_folder_out) / f"{time_ns()}_{uuid4()}"
        draft.write_text(dumps(payload))
        draft.rename(f"{draft}.{queue}.msg")


class FolderTransport(filesystem.Transport):
    Channel = FolderChannel


def _broker() -> dict[str, Any]:
    if settings.REDIS_URL:
        options = {"socket_connect_timeout": 2, "socket_timeout": 10, "max_retries": 0}
        return {"broker_url": settings.REDIS_URL, "broker_transport_options": options}
    folder = settings.DATA_FOLDER / "queue"
    folder.mkdir(exist_ok=True)
    folders = dict.fromkeys(("data_folder_in", "data_folder_out", "control_folder"), str(folder))
    return {
        "broker_url": "filesystem://localhost",
        "broker_transport": f"{__name__}:FolderTransport",
        "broker_transport_options": {**folders, "polling_interval": _POLL_SECONDS},
    }


app = Celery("ninthcell", include=["ninthcell.assessments.tasks"])
app.set_default()
app.conf.update(
    **_broker(),
    broker_connection_max_retries=None,
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_prefetch_multiplier=1,
    worker_redirect_stdouts=False,
)

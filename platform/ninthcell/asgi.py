"""The whole web application: participants first, then static files, Django and Channels."""

from channels.auth import AuthMiddlewareStack
from channels.routing import ProtocolTypeRouter, URLRouter
from channels.security.websocket import AllowedHostsOriginValidator
from django.conf import settings
from django.core.asgi import get_asgi_application
from servestatic import ServeStaticASGI

from ninthcell.startup import configure_django

configure_django()

# These import models, which need Django to be set up.
from ninthcell.assessments.dashboard.routing import websocket_urlpatterns  # noqa: E402
from ninthcell.assessments.participant.app import ParticipantApp  # noqa: E402
from ninthcell.assessments.participant.writer import Writer  # noqa: E402
from ninthcell.assessments.tasks import start_scoring  # noqa: E402
from ninthcell.body_limit import limit_bodies  # noqa: E402
from ninthcell.scoring.reports.figures import plotly_script  # noqa: E402

writer = Writer(on_change=start_scoring)

_pages = ServeStaticASGI(limit_bodies(get_asgi_application()), allow_all_origins=False)
_pages.add_files(settings.PACKAGE / "static", settings.STATIC_URL)
_pages.add_file_to_dictionary(f"{settings.STATIC_URL}plotly.min.js", str(plotly_script()))
_sockets = AllowedHostsOriginValidator(AuthMiddlewareStack(URLRouter(websocket_urlpatterns)))

application = ParticipantApp(writer, ProtocolTypeRouter({"http": _pages, "websocket": _sockets}))

"""Django settings. docs/deployment.md lists the variables."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from csp.constants import NONE, SELF

from ninthcell import environment

PACKAGE = Path(__file__).parent
DATA_FOLDER = environment.data_folder()
SECRET_KEY = environment.secret_key()
DEBUG = False

PUBLIC_URL = environment.public_url()
# Where a worker reaches the web server, to rehearse a study.
INTERNAL_URL = os.environ.get("NINTHCELL_INTERNAL_URL") or environment.local_url()
PUBLIC_HOST = urlsplit(PUBLIC_URL).hostname or ""
IS_PUBLIC = PUBLIC_HOST not in environment.LOOPBACK_HOSTS
ALLOWED_HOSTS = [f"[{h}]" if ":" in h else h for h in (PUBLIC_HOST, *environment.LOOPBACK_HOSTS)]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
# Only these may say, in X-Forwarded-For and X-Forwarded-Proto, who is asking and how.
TRUSTED_PROXIES = (
    os.environ.get("NINTHCELL_TRUSTED_PROXIES", "127.0.0.1,::1").replace(",", " ").split()
)
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https://")
SECURE_HSTS_SECONDS = 365 * 86_400 if SESSION_COOKIE_SECURE else 0

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "ninthcell.assessments",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "ninthcell.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [PACKAGE / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "django.template.context_processors.request",
            ],
            "libraries": {
                "shell": "ninthcell.assessments.dashboard.shell",
                "watch": "ninthcell.assessments.dashboard.watch.words",
            },
        },
    }
]
STATIC_URL = "/static/"
LOGIN_URL = "sign-in"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
# Plotly adds an empty <style> element and fills it through the CSSOM.
EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
# It also adds its style sheet for maps as it loads. Refusing that only fills the console.
PLOTLY_MAP_STYLE = "'sha256-+T/hjl2XrgJTzSRmeB5fsPRFBPiVBrjXputZE8EKXwg='"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        "style-src": [SELF, EMPTY_STYLE, PLOTLY_MAP_STYLE],
        "img-src": [SELF, "data:"],
        "connect-src": [SELF],
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}
TIME_ZONE = "UTC"
USE_I18N = False
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

DATABASES: dict[str, Any]
if database_url := os.environ.get("DATABASE_URL"):
    DATABASES = {"default": dj_database_url.parse(database_url)}
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": DATA_FOLDER / "ninthcell.sqlite3",
            # IMMEDIATE: a transaction that reads and then writes cannot fail on the lock halfway.
            # FULL: an acknowledged answer survives a power cut, not only a crash.
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            },
        }
    }

REDIS_URL = os.environ.get("REDIS_URL", "")
CHANNEL_LAYERS: dict[str, Any] = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
if REDIS_URL:
    # redis-py's default timeout equals the layer's 5 s blocking read, which kills idle sockets.
    CHANNEL_LAYERS["default"] = {
        "BACKEND": "channels_redis.core.RedisChannelLayer",
        "CONFIG": {
            "hosts": [{"address": REDIS_URL, "socket_timeout": 30, "socket_connect_timeout": 2}]
        },
    }

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # A refused request's path can hold a sign-in link, so only server errors are logged.
    "loggers": {"django.request": {"level": "ERROR"}, "ninthcell": {"level": "INFO"}},
}

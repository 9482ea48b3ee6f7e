"""The product's settings, on a scratch data folder. DATABASE_URL runs the suite on PostgreSQL."""

import atexit
import os
import shutil
import tempfile

os.environ["NINTHCELL_DATA"] = tempfile.mkdtemp(prefix="ninthcell-test-")
atexit.register(shutil.rmtree, os.environ["NINTHCELL_DATA"], ignore_errors=True)
os.environ.pop("NINTHCELL_URL", None)
os.environ.pop("REDIS_URL", None)
# Playwright runs an event loop in the thread of the tests that use it.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

from ninthcell.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

# A file and not memory, so that a server started by a test shares the test's database.
_database = DATABASES["default"]  # noqa: F405
if "sqlite" in _database["ENGINE"]:
    _database["TEST"] = {"NAME": str(_database["NAME"])}
else:
    _database["TEST"] = {"NAME": f"test_ninthcell_{os.getpid()}"}

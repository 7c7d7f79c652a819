"""`foyer up`: the microsite, the back office and the worker as children of one process."""

import http.client
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from config.database import migrate
from config.file_locks import try_lock
from config.installation import Installation, make_data_dir, open_installation
from config.problems import SetupProblem
from config.processes import GRACE_SECONDS, require_free_port
from config.settings import PREFIX, Settings
from services.urls import is_loopback

log = logging.getLogger(__name__)

CHILDREN = {
    "microsite": ("serve", "microsite"),
    "back office": ("serve", "backoffice"),
    "worker": ("worker",),
}
STARTUP_SECONDS = 120


def require_port(settings: Settings, side: str) -> str:
    """The address that the "site" or "office" is to listen on, once it is known to be free."""
    address: str = getattr(settings, f"{side}_address")
    by_url = is_loopback(getattr(settings, f"{side}_url")) and not getattr(settings, f"{side}_listen")
    require_free_port(address, f"{PREFIX}{side.upper()}_{'URL' if by_url else 'LISTEN'}")
    return address


@contextmanager
def _sole_supervisor(settings: Settings) -> Iterator[None]:
    make_data_dir(settings)
    with (settings.data_dir / "up.lock").open("a") as lock:
        if not try_lock(lock):
            raise SetupProblem(f"Foyer is already running on {settings.data_dir}, so stop that one first.")
        yield


def _spawn(settings: Settings, name: str) -> subprocess.Popen[bytes]:
    inherited = {key: value for key, value in os.environ.items() if not key.upper().startswith(PREFIX)}
    return subprocess.Popen(
        # -P: a stray config.py or models.py in the working folder must not be taken for ours.
        [sys.executable, "-P", "-m", "backoffice", "--supervised", *CHILDREN[name]],
        env=inherited | settings.as_environment(),
        cwd=settings.data_dir,
        stdin=subprocess.PIPE,
        start_new_session=True,
    )


def _is_ready(address: str) -> bool:
    connection = http.client.HTTPConnection(address, timeout=2)
    try:
        connection.request("GET", "/readyz")
        return connection.getresponse().status == http.HTTPStatus.OK
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()


def _wait_until_ready(settings: Settings, children: dict[str, subprocess.Popen[bytes]]) -> None:
    deadline = time.monotonic() + STARTUP_SECONDS
    while not (_is_ready(settings.site_address) and _is_ready(settings.office_address)):
        for name, child in children.items():
            if child.poll() is not None:
                raise SetupProblem(f"The {name} could not start; the lines above say why.")
        if time.monotonic() > deadline:
            raise SetupProblem("The web apps started, but do not report that they are ready.")
        time.sleep(0.1)


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    """Its web workers too, which would otherwise keep the port."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)


def _keep_alive(installation: Installation, children: dict[str, subprocess.Popen[bytes]]) -> None:
    while True:
        time.sleep(1)
        if installation.postgres and not installation.postgres.is_alive():
            log.warning("PostgreSQL stopped, and is being started again.")
            installation.postgres.ensure_running()
        for name, child in children.items():
            if child.poll() is not None:
                log.warning("The %s stopped, and is being started again.", name)
                _kill_group(child)
                children[name] = _spawn(installation.settings, name)


def _stop(children: dict[str, subprocess.Popen[bytes]]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    sys.stderr.write("Stopping...\n")
    for child in children.values():
        child.terminate()
    for child in children.values():
        try:
            child.wait(GRACE_SECONDS + 5)
        except subprocess.TimeoutExpired:
            _kill_group(child)


def supervise(settings: Settings, on_ready: Callable[[Installation], None]) -> None:
    """Migrate, start everything, restart what dies, and stop it all on Ctrl-C or SIGTERM."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), _sole_supervisor(settings):
        if require_port(settings, "site") == require_port(settings, "office"):
            raise SetupProblem("The microsite and the back office need a port each, so set FOYER_OFFICE_LISTEN.")
        with open_installation(settings) as installation:
            migrate(installation.foyer.engine)
            children = {name: _spawn(settings, name) for name in CHILDREN}
            try:
                _wait_until_ready(settings, children)
                on_ready(installation)
                _keep_alive(installation, children)
            finally:
                _stop(children)

"""The central of ble-pair: post-quantum pairing and a protected channel over Bluetooth LE.

Start with `Central`. The transports are in `pqair.bumble` and `pqair.bleak`.
"""

from ._central import Central
from ._connection import MAX_MESSAGE_LEN, Connection, Method
from ._errors import CallerError, Error, PeerError, PlatformError, Reason
from ._prompts import Prompts
from ._store import FileStore, Store
from ._transport import PSM, SERVICE, TO_CENTRAL, TO_PERIPHERAL, Link, Transport

__all__ = [
    "MAX_MESSAGE_LEN",
    "PSM",
    "SERVICE",
    "TO_CENTRAL",
    "TO_PERIPHERAL",
    "CallerError",
    "Central",
    "Connection",
    "Error",
    "FileStore",
    "Link",
    "Method",
    "PeerError",
    "PlatformError",
    "Prompts",
    "Reason",
    "Store",
    "Transport",
]

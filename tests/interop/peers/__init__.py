"""Paimon Java, pypaimon and paimon-rust behind one interface, each in a long-lived process."""

from .client import JavaPeer, Peer, PeerError, PeerMissingError, PypaimonPeer, RustPeer
from .schemas import DATA_EVOLUTION, DELETION_VECTORS
from .values import rows

__all__ = [
    "DATA_EVOLUTION",
    "DELETION_VECTORS",
    "JavaPeer",
    "Peer",
    "PeerError",
    "PeerMissingError",
    "PypaimonPeer",
    "RustPeer",
    "rows",
]

"""How a joint run fails."""

from reticent.core.errors import InputError, ReticentError

#: All that one party tells another about a failure, so that no message can carry data.
FAULTS = {
    "stopped": "stopped with an error of its own. Ask it for the message",
    "gone": "closed its connection before the end. Check that it is running, and start again",
    "silent": "stopped answering. Check its machine and network, or raise ``timeout``",
    "garbled": "sent a message that does not fit the protocol. Check that all run one release",
    "agreement": "holds a different agreement. Compare fingerprints, and share one file again",
    "purpose": "is running another command or release. All must run 'check', or all 'run'",
    "absent": "did not connect. Check that it runs, its address and firewalls, or raise ``wait``",
    "certificate": "showed a certificate that the agreement does not pin. Check its card and key",
    "refused": "refused a party's certificate. Check that all hold the same agreement",
    "cheating": "found that a check on the shares failed: someone cheated, or a message changed",
}


class PeerError(ReticentError):
    """Another party failed. ``fault`` is a key of ``FAULTS``."""

    def __init__(self, party: str, fault: str, witness: str = "", detail: str = "") -> None:
        told = f" (reported by {witness})" if witness and witness != party else ""
        super().__init__(f"{party}{told} {FAULTS[fault]}. No result was written. {detail}".strip())
        self.party, self.fault = party, fault


class CheatingError(ReticentError):
    """A check on authenticated shares failed. It cannot tell who cheated."""


class BoundsError(InputError):
    """A value is outside its declared bounds, or a result could be too large for its shares."""

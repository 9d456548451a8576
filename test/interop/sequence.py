"""PSN arithmetic, and the PSNs that headers give as offsets."""

from codes import PdsType

PSN_SPACE = 1 << 32


def psn_add(psn, count):
    return (psn + count) % PSN_SPACE


def psn_distance(origin, psn):
    """Negative when `psn` lies before `origin`."""
    return psn_add(psn - origin, PSN_SPACE // 2) - PSN_SPACE // 2


def answered_psn(reply):
    """The PSN that an ACK or NACK is about. A Probe's ACK names none."""
    if reply.pds.type == PdsType.NACK:
        return reply.pds.nack_psn
    return None if reply.pds.p else psn_add(reply.pds.cack_psn, reply.pds.ack_psn_offset)


def sacked_beyond_cack(ack):
    offsets = (ack.pds.sack_psn_offset + bit for bit in range(64) if ack.pds.sack_bitmap >> bit & 1)
    return [psn_add(ack.pds.cack_psn, offset) for offset in offsets if offset > 0]

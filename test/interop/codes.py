"""UET code points, as far as the interoperation tests need them."""

from enum import IntEnum


class PdsType(IntEnum):
    RUD_REQUEST = 2
    ROD_REQUEST = 3
    UUD_REQUEST = 6
    ACK = 7
    ACK_CC = 8
    NACK = 10
    CONTROL = 11


class NextHeader(IntEnum):
    NONE = 0
    REQUEST_SMALL = 1
    REQUEST_MEDIUM = 2
    REQUEST_STANDARD = 3
    RESPONSE = 4
    RESPONSE_DATA = 5


class Control(IntEnum):
    NOOP = 0
    ACK_REQUEST = 1
    CLEAR_COMMAND = 2
    CLOSE_COMMAND = 4
    CLOSE_REQUEST = 5
    PROBE = 6


class AckAsks(IntEnum):
    NOTHING = 0
    CLEAR = 1


class Nack(IntEnum):
    NO_PKT_BUFFER = 0x07
    PSN_OOR_WINDOW = 0x0B
    INV_DPDCID = 0x0E
    PDC_HDR_MISMATCH = 0x0F
    PKT_NOT_RCVD = 0x12
    INVALID_SYN = 0x15
    PDC_MODE_MISMATCH = 0x16


class Opcode(IntEnum):
    READ = 0x02
    SEND = 0x05
    RENDEZVOUS_SEND = 0x06
    DEFERRABLE_SEND = 0x08
    TAGGED_SEND = 0x09
    RENDEZVOUS_TSEND = 0x0A
    DEFERRABLE_TSEND = 0x0B
    MSG_ERROR = 0x0F


class ResponseOpcode(IntEnum):
    DEFAULT = 0
    RESPONSE = 1
    WITH_DATA = 2


class ReturnCode(IntEnum):
    OK = 0x01
    NO_MATCH = 0x05
    UNSUPPORTED_OP = 0x06
    BAD_INDEX = 0x19
    BAD_PID = 0x1A
    BAD_JOB_ID = 0x1B
    INITIATOR_ERROR = 0x23


REQUEST_TYPES = (PdsType.RUD_REQUEST, PdsType.ROD_REQUEST)
ACK_TYPES = (PdsType.ACK, PdsType.ACK_CC)
RENDEZVOUS_OPCODES = (Opcode.RENDEZVOUS_SEND, Opcode.RENDEZVOUS_TSEND)
DEFERRABLE_OPCODES = (Opcode.DEFERRABLE_SEND, Opcode.DEFERRABLE_TSEND)
TAGGED_OPCODES = (Opcode.TAGGED_SEND, Opcode.RENDEZVOUS_TSEND, Opcode.DEFERRABLE_TSEND)

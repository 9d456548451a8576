"""Builds capture files byte by byte, and reads what `uet dump` makes of them."""

import ipaddress
import json
import struct

from programs import run

ETHERNET, RAW, COOKED, COOKED2 = 1, 101, 113, 276


def udp(payload, source=50000, destination=4793):
    return struct.pack("!4H", source, destination, 8 + len(payload), 0) + payload


def ipv4(datagram, source="192.0.2.1", destination="192.0.2.2", options=b"", fragment=0x4000, protocol=17):
    size = 20 + len(options)
    addresses = ipaddress.ip_address(source).packed + ipaddress.ip_address(destination).packed
    return (struct.pack("!BBHHHBBH", 0x40 | size // 4, 46 << 2 | 3, size + len(datagram), 0, fragment, 64, protocol, 0) +
            addresses + options + datagram)


def ipv6(datagram, source="2001:db8::1", destination="2001:db8::2", next_header=17):
    addresses = ipaddress.ip_address(source).packed + ipaddress.ip_address(destination).packed
    return struct.pack("!IHBB", 6 << 28, len(datagram), next_header, 64) + addresses + datagram


def framed(link, packet, vlans=()):
    types = [*vlans, 0x0800 if packet[0] >> 4 == 4 else 0x86DD]
    first = struct.pack("!H", types[0])
    rest = b"".join(struct.pack("!HH", 7, each) for each in types[1:]) + packet
    return {ETHERNET: (bytes(12) + first + rest).ljust(60, b"\xee"), COOKED: bytes(14) + first + rest,
            COOKED2: first + bytes(18) + rest, RAW: packet}[link]


def pcap(frames, link=RAW, snap=1 << 18, order="<"):
    records = (struct.pack(order + "4I", 1000, 5, len(each[:snap]), len(each)) + each[:snap] for each in frames)
    return struct.pack(order + "IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, snap, link) + b"".join(records)


def pcapng(frames, link=RAW):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)

    packets = (block(6, struct.pack("<5I", 0, 0, 1000_000_005, len(each), len(each)) + each) for each in frames)
    return (block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)) + block(1, struct.pack("<HHI", link, 0, 0)) +
            b"".join(packets))


def dump(path, *options):
    done = run("uet", "dump", *options, path, "--json")
    if done.returncode != 0:
        raise AssertionError(f"`uet dump` ended with status {done.returncode}: {done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def contents(packets):
    """Each packet's headers and data, in an order that does not depend on where they were captured."""
    about_the_capture = ("frame", "time", "batch.index", "batch.count", "ip.dscp", "ip.ecn")
    return sorted(json.dumps({key: each[key] for key in each if key not in about_the_capture}) for each in packets)

"""`uet dump`, on files built here and on those that an endpoint writes."""

import ipaddress
import os
import random
import struct
import subprocess
import unittest
from pathlib import Path

from captures import COOKED, COOKED2, ETHERNET, RAW, contents, dump, framed, ipv4, ipv6, pcap, pcapng, udp
from programs import Running, command, run, scratch_directory

ACK = bytes.fromhex("3800fffe01020304000a000b")
ETHERNET_MTU, VERBS_MTU = 1408, 4040  # As Payload MTUs.


def send(psn, data, total=None, offset=0):
    """A RUD request with one packet's share of a message."""
    total = len(data) if total is None else total
    flags = (offset + len(data) == total) << 1 | (offset == 0)
    place = struct.pack("!II", len(data), offset) if offset else bytes(8)
    return struct.pack("!HHIHHBB", 0x1180, 0, psn, 1, 2, 5, flags) + bytes(30) + place + struct.pack("!I", total) + data


class DumpTest(unittest.TestCase):
    def setUp(self):
        self.path = scratch_directory(self) / "a capture"

    def dump_of(self, capture, *options):
        self.path.write_bytes(capture)
        return dump(self.path, *options)

    def dump_payload(self, payload, snap=1 << 18):
        return self.dump_of(pcap([ipv4(udp(payload))], snap=snap))


class Framing(DumpTest):
    def test_every_file_format_link_type_and_ip_version_gives_the_same_packet(self):
        hop_by_hop = bytes([17, 0]) + bytes(6)
        packets = [ipv4(udp(ACK)), ipv4(udp(ACK), options=bytes(8)), ipv6(udp(ACK)),
                   ipv6(hop_by_hop + udp(ACK), next_header=0)]
        links = [(RAW, ()), (ETHERNET, ()), (ETHERNET, (0x8100,)), (ETHERNET, (0x88A8, 0x8100)), (COOKED, ()),
                 (COOKED, (0x8100,)), (COOKED2, ())]
        for link, vlans in links:
            frames = [framed(link, packet, vlans) for packet in packets]
            for capture in (pcap(frames, link), pcap(frames, link, order=">"), pcapng(frames, link)):
                found = self.dump_of(capture)
                self.assertEqual([each["src"] for each in found], ["192.0.2.1:50000"] * 2 + ["[2001:db8::1]:50000"] * 2)
                for each in found:
                    self.assertEqual((each["time"], each["pds.cack_psn"], each["pds.ack_psn_offset"], each["data"]),
                                     (1000.000005, 0x01020304, -2, "h:"))
                self.assertEqual((found[0]["ip.dscp"], found[0]["ip.ecn"]), (46, 3))

    def test_other_traffic_is_passed_over_unless_its_port_is_named(self):
        capture = pcap([ipv4(udp(ACK), protocol=6), ipv4(udp(ACK), fragment=100), ipv4(udp(ACK, 53, 54)),
                        ipv4(udp(ACK, 4793, 9)), ipv4(udp(ACK, 1, 5000))])
        for options, frames in (((), [4]), (("--port", 5000), [5]), (("--port", "53,5000", "--port", 9), [3, 4, 5])):
            self.assertEqual([each["frame"] for each in self.dump_of(capture, *options)], frames)
        self.assertIn("3 are UDP on other ports", run("uet", "dump", self.path, "--port", 2).stderr)

    def test_packet_that_is_cut_short_shows_the_headers_that_are_whole(self):
        for held, keys in ((0, set()), (11, set()), (12, {"pds.psn"}), (55, {"pds.psn"}), (60, {"pds.psn", "data"})):
            [found] = self.dump_payload(send(7, b"0123456789"), snap=28 + held)
            self.assertEqual(found.keys() & {"pds.psn", "data"}, keys)
            self.assertIn("cut short", found["note"])
        self.assertEqual((found["data"], found["data_len"]), ("h:30313233", 10))

    def test_text_names_the_codes_and_reads_a_pipe(self):
        done = subprocess.run(command("uet", "dump", "-"), input=pcap([ipv4(udp(send(7, b"\x1b[2J")))]),
                              capture_output=True, env={**os.environ, "TZ": "UTC"}, check=True)
        self.assertEqual(done.stdout.decode(),
                         "1 00:16:40.000005 192.0.2.1:50000 > 192.0.2.2:4793 CE | pds RUD_REQ next_hdr=3 psn=7 spdcid=1 "
                         "dpdcid=2 | ses SEND eom=1 som=1 request_length=4 | 4 bytes\n")

    def test_bad_file_is_named_after_what_could_be_read(self):
        for content, lines, complaint in ((None, 0, "cannot open"), (b"", 0, "is not a pcap"), (b"text" * 9, 0, "is not a pcap"),
                                          (pcap([], link=105), 0, "802.11"), (pcap([ipv4(udp(ACK))] * 2)[:-1], 1, "frame 2")):
            if content is not None:
                self.path.write_bytes(content)
            done = run("uet", "dump", self.path)
            self.assertEqual((done.returncode, len(done.stdout.splitlines())), (1, lines))
            self.assertIn(complaint, done.stderr)
            self.assertIn(str(self.path), done.stderr)

    def test_damaged_frames_give_valid_json(self):
        dice = random.Random(1)
        seeds = [framed(ETHERNET, wrap(udp(payload)), vlans) for wrap in (ipv4, ipv6) for vlans in ((), (0x8100,))
                 for payload in (ACK, send(1, b"abc") * 3 + ACK, (b"\x0c" + bytes(range(40))) * 3)]
        frames = [bytearray(dice.choice(seeds)) for _ in range(3000)]
        for frame in frames:
            for _ in range(3):
                frame[dice.randrange(len(frame))] = dice.randrange(256)
            del frame[dice.randrange(3 * len(frame)):]
        for options in ((), ("--crc",)):
            self.assertGreater(len(self.dump_of(pcap(frames, ETHERNET), *options)), 1000)


class Batches(DumpTest):
    def test_small_messages_and_the_ack_behind_them_are_split(self):
        found = self.dump_payload(send(1, b"abc") + send(2, b"def") + ACK)
        self.assertEqual([(each["data"], each["batch.index"], each["batch.count"]) for each in found],
                         [("h:616263", 1, 3), ("h:646566", 2, 3), ("h:", 3, 3)])

    def test_padded_messages_are_split_and_shown_without_their_padding(self):
        texts = [b"", b"abc", b"\x80\0\0\0\0\0", b"abcde", b"\0"]
        for options, trailers in (((), [b""]), (("--crc",), [b"\1\2\3\4", b"\0\0\0\0", b"\0\0\1\0", b"\x80\0\0\0"])):
            for trailer in trailers:
                for first in range(len(texts)):
                    batch = texts[first:] + texts[:first]
                    payload = b"".join(send(1, text) + b"\x80\0\0\0\0\0"[:6 - len(text)] + trailer for text in batch)
                    found = self.dump_of(pcap([ipv4(udp(payload))]), *options)
                    self.assertEqual([(each["data"], each.get("note")) for each in found],
                                     [("h:" + text.hex(), None) for text in batch])
        [alone] = self.dump_payload(send(1, b"abc") + b"\x80\0")
        self.assertEqual((alone["data"], alone["len"], alone.get("note")), ("h:616263", 61, None))

    def test_long_message_is_split_at_any_payload_mtu(self):
        data = random.Random(2).randbytes(20000)
        for mtu in (256, 1024, len(data) // 16, len(data) // 15 + 1, ETHERNET_MTU, 2048, VERBS_MTU, 4096, 8192):
            offsets = range(0, len(data), mtu)
            packets = [send(at, data[at:at + mtu], len(data), at) for at in offsets]
            found = self.dump_payload(b"".join(packets))
            self.assertEqual([each["pds.psn"] for each in found], list(offsets))
            self.assertEqual("".join(each["data"][2:] for each in found), data.hex())
            [alone] = self.dump_payload(packets[0])
            self.assertNotIn("note", alone)

    def test_messages_cut_into_odd_shares_are_split_at_their_first_boundary(self):
        for size, share in ((3946, 1316), (6269, 1254), (7656, 1276), (16829, 255)):
            packets = [send(at, bytes(min(share, size - at)), size, at) for at in range(0, size, share)]
            packets[-1] += (b"\x80" + bytes(share))[:-size % share]
            found = self.dump_payload(b"".join(packets * 2))
            self.assertEqual([each["len"] for each in found], [56 + share] * 2 * len(packets))

    def test_no_packet_is_invented_where_padding_is_cut_off(self):
        payload = send(1, bytes(30)) + b"\x80\0" + send(2, bytes(32))
        for held in (60, 86, 87, 88):
            [found] = self.dump_payload(payload, snap=28 + held)
            self.assertEqual((found["len"], found["batch.count"]), (176, 1))
            self.assertIn("may be padded or a batch", found["note"])
        self.assertEqual([each["len"] for each in self.dump_payload(payload, snap=28 + 88 + 56)], [88, 88])

    def test_first_packet_of_a_long_message_is_split_from_the_ack_behind_it(self):
        for size, total in ((ETHERNET_MTU, 20000), (8072, 1 << 20)):
            found = self.dump_payload(send(0, random.Random(4).randbytes(size), total) + ACK)
            self.assertEqual([each["data_len"] for each in found], [size, 0])

    def test_data_of_a_lone_first_packet_is_not_taken_for_headers(self):
        dice = random.Random(5)
        sizes = [ETHERNET_MTU, VERBS_MTU, 8192] * 50
        found = self.dump_of(pcap([ipv4(udp(send(0, dice.randbytes(size), 20000))) for size in sizes]))
        self.assertEqual([(each["data_len"], each.get("note")) for each in found], [(size, None) for size in sizes])

    def test_encrypted_batch_is_split_where_its_header_repeats(self):
        dice = random.Random(3)
        for start, source in (("0d000102" "0a0b0c0d", 0x0A0B0C0D), ("09000102", None)):
            packets = [bytes.fromhex(f"{start}0007{counter:012x}") + dice.randbytes(size)
                       for counter, size in ((1 << 40, 100), (9, 100), (10, 30))]
            self.assertEqual([(each["tss.an"], each["tss.sdi"], each.get("tss.ssi"), each["tss.epoch"], each["tss.counter"],
                               each["data_len"]) for each in self.dump_payload(b"".join(packets))],
                             [(1, 0x102, source, 7, 1 << 40, 100), (1, 0x102, source, 7, 9, 100), (1, 0x102, source, 7, 10, 30)])
        self.assertIn("cannot be split", self.dump_payload(packets[0] + bytes(9000))[0]["note"])

    def test_batch_that_cannot_be_split_says_so(self):
        [found] = self.dump_payload(send(1, b"abc") + b"\xff" * 59)
        self.assertIn("cannot be split", found["note"])

    def test_batch_that_is_cut_short_counts_what_is_missing(self):
        found = self.dump_payload(send(1, bytes(100)) * 5, snap=28 + 156 + 60)
        self.assertEqual([each.get("note") for each in found], [None, "cut short; 3 more of this batch not captured"])


class OwnCapture(DumpTest):
    def test_both_ends_capture_the_same_packets_with_good_crcs_on_any_port(self):
        other = self.path.with_name("server")
        with Running("uet", "perf", "--listen", "127.0.0.1:0", "--crc", "--capture", other) as server:
            done = run("uet", "ping", server.address, "-c", 2, "-i", 0, "-W", 20, "--crc", "--capture", self.path)
            self.assertEqual(done.returncode, 0, done.stderr)
            seen_by_server = dump(other, "--crc")  # While it runs: nothing waits in a buffer.
        seen = dump(self.path, "--crc")
        self.assertEqual(self.path.stat().st_mode & 0o077, 0)
        self.assertTrue(all(each["crc_ok"] and "note" not in each for each in seen), seen)
        replies = [each for each in seen if each["src"] == server.address and each.get("probe.command") == 2]
        self.assertGreaterEqual(len(replies), 3)
        self.assertLessEqual(set(contents(replies)), set(contents(seen_by_server)))

        damaged = bytearray(self.path.read_bytes())
        damaged[-1] ^= 1
        self.assertEqual([each["crc_ok"] for each in self.dump_of(damaged, "--crc")][-2:], [True, False])

    def test_capture_file_that_cannot_be_written_is_named(self):
        for path in (self.path / "below", "/dev/full"):
            done = run("uet", "perf", "--listen", "127.0.0.1:0", "--capture", path)
            self.assertEqual(done.returncode, 1)
            self.assertIn(f'cannot write the capture file "{path}"', done.stderr)


class Vectors(DumpTest):
    @unittest.skipUnless(os.environ.get("UET_VECTORS"), "set UET_VECTORS to a file of test vectors")
    def test_every_vector_gives_exactly_its_fields(self):
        vectors = list(map(self.read_vector, Path(os.environ["UET_VECTORS"]).read_text().splitlines()))
        for options in ((), ("--crc",)):
            chosen = [each for each in vectors if ("crc" in each[2]) == bool(options)]
            dumped = self.dump_of(pcap([packet for _, packet, _ in chosen]), *options)
            self.assertTrue(0 < len(chosen) == len(dumped))
            for (name, _, expected), found in zip(chosen, dumped):
                with self.subTest(name):
                    headers = {key for key in found if key.partition(".")[0] in ("pds", "ses", "rndv", "amo")}
                    self.assertEqual({key: found.get(key) for key in headers | expected.keys()}, expected)
                    self.assertTrue(found.get("crc_ok", True))

    @staticmethod
    def read_vector(line):
        """Its name, an IP packet that holds it, and its fields."""
        name, payload, pairs = line.split("\t")
        fields = {key: value if value.startswith("h:") else int(value, 0)
                  for key, value in (pair.split("=") for pair in pairs.split()) if key not in ("origin", "reserved_set")}
        ends = [ipaddress.ip_address(bytes.fromhex(fields.get(key, "h:c0000201")[2:])) for key in ("ip.src", "ip.dst")]
        datagram = udp(bytes.fromhex(payload), fields.get("udp.sport", 1))
        return name, (ipv4 if ends[0].version == 4 else ipv6)(datagram, *ends), fields


if __name__ == "__main__":
    unittest.main()

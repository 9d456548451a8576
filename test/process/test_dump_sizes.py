"""`uet dump` on long messages whose Payload MTU is no power of two."""

import random
import unittest

from captures import ipv4, pcap, udp
from test_dump import ACK, DumpTest, send

ETHERNET_MTU, VERBS_MTU = 1408, 4040


class Sizes(DumpTest):
    def test_batch_is_split(self):
        data = random.Random(4).randbytes(20000)
        for mtu in (256, ETHERNET_MTU, VERBS_MTU):
            offsets = range(0, len(data), mtu)
            found = self.dump_payload(b"".join(send(at, data[at:at + mtu], len(data), at) for at in offsets))
            self.assertEqual([each["pds.psn"] for each in found], list(offsets))
        found = self.dump_payload(send(0, data[:ETHERNET_MTU], len(data)) + ACK)
        self.assertEqual([each["data_len"] for each in found], [ETHERNET_MTU, 0])

    def test_data_of_a_lone_first_packet_is_not_taken_for_headers(self):
        dice = random.Random(5)
        sizes = [ETHERNET_MTU, VERBS_MTU, 8192] * 50
        found = self.dump_of(pcap([ipv4(udp(send(0, dice.randbytes(size), 20000))) for size in sizes]))
        self.assertEqual([(each["data_len"], each.get("note")) for each in found], [(size, None) for size in sizes])


if __name__ == "__main__":
    unittest.main()

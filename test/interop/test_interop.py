"""Checks the echo server against a separately written UET peer."""

import contextlib
import random
import unittest

import ses
from codes import AckAsks, Control, Nack, Opcode, PdsType, ResponseOpcode, ReturnCode
from pdc import unused_identifier
from peer import Peer
from programs import Running
from sequence import PSN_SPACE, psn_add, sacked_beyond_cack
from wire import Header, encode

SERVER_WINDOW = 4096
SERVER_READ_MTU = 8192
SERVER_RENDEZVOUS_THRESHOLD = 4 << 20
MPR_UNIT = 128
CONGESTION_EXPERIENCED = 3
STRAGGLER_SECONDS = 0.02
TAG = 0x0123456789ABCDEF
HEADER_DATA = 0xFEDCBA9876543210

server_address = None
run_resources = contextlib.ExitStack()


@contextlib.contextmanager
def running_echo_server():
    """Yields the server's address. A crash, or a sanitizer's report, fails the run when the server is stopped."""
    with Running("echo_server", "127.0.0.1:0") as server:
        host, port = server.address.split(":")
        yield host, int(port)
        server.stop()
        server.lines(ended_with=0)


def setUpModule():
    global server_address
    server_address = run_resources.enter_context(running_echo_server())


def tearDownModule():
    run_resources.close()


def noise(length):
    return random.Random(length).randbytes(length)


class InteropTest(unittest.TestCase):
    def setUp(self):
        self.connect_to(server_address)

    def connect_to(self, address):
        self.peer = Peer(address)
        # The socket outlives its test, or a later test could get its port and with it the server's late resends.
        run_resources.callback(self.peer.close)
        self.pdc = self.peer.new_pdc()

    def request(self, data, **fields):
        return self.pdc.request(ses.standard_send(data, **fields))

    def establish(self):
        self.assert_round_trip(self.request(b"opening"))

    def assert_ack(self, reply):
        self.assertEqual(reply.pds.type, PdsType.ACK_CC, reply)

    def assert_accepted(self, reply):
        self.assert_ack(reply)
        self.assertEqual((reply.ses.opcode, reply.ses.return_code), (ResponseOpcode.DEFAULT, ReturnCode.OK), reply)

    def assert_refused(self, reply, return_code):
        self.assert_ack(reply)
        self.assertEqual((reply.ses.opcode, reply.ses.return_code), (ResponseOpcode.RESPONSE, return_code), reply)

    def assert_nack(self, reply, code):
        self.assertEqual(reply.pds.type, PdsType.NACK, reply)
        self.assertEqual(reply.pds.nack_code, code, reply)

    def assert_same_bytes(self, actual, expected):
        # assertEqual would print megabytes.
        self.assertEqual(len(actual), len(expected))
        self.assertTrue(actual == expected, "the lengths agree but the bytes differ")

    def assert_echo(self, data):
        echo = self.peer.take_message()
        self.assert_same_bytes(echo.data, data)
        return echo

    def assert_round_trip(self, request):
        self.assert_accepted(self.peer.exchange(request))
        return self.assert_echo(request.data)

    def assert_no_more_echoes(self):
        """A marker's round trip shows that the server has dealt with everything sent before it."""
        self.assert_round_trip(self.peer.new_pdc().request(ses.standard_send(b"marker")))
        self.peer.serve_for(STRAGGLER_SECONDS)
        self.assertEqual(self.peer.messages, [])


class Sends(InteropTest):
    def assert_echo_of_syn_fragments(self, mtu, order, **fields):
        data = noise(mtu * (len(order) - 1) + 100)
        requests = [self.pdc.request(fragment) for fragment in ses.fragments(data, mtu, **fields)]
        for index in order:
            self.peer.send(requests[index])
        acks = [self.peer.take_reply(requests[index]) for index in order]
        for ack in acks:
            self.assert_accepted(ack)
        self.assertEqual(acks[-1].pds.cack_psn, requests[-1].pds.psn)
        return self.assert_echo(data)

    def test_untagged_send_is_acknowledged_and_echoed_untagged(self):
        request = self.request(b"hello")
        ack = self.peer.exchange(request)
        self.assert_accepted(ack)
        self.assertNotEqual(ack.pds.spdcid, 0)
        self.assertEqual((ack.pds.cack_psn, ack.pds.req), (request.pds.psn, AckAsks.NOTHING))
        self.assertEqual((ack.ses.message_id, ack.ses.modified_length), (request.ses.message_id, 5))
        self.assertEqual(self.assert_echo(b"hello").opcode, Opcode.SEND)

    def test_syn_fragments_of_1024_bytes_are_reassembled_in_any_order(self):
        self.assert_echo_of_syn_fragments(1024, order=[2, 4, 0, 3, 1])

    def test_syn_fragments_of_4096_bytes_are_reassembled_last_to_first(self):
        self.assert_echo_of_syn_fragments(4096, order=[5, 4, 3, 2, 1, 0])

    def test_message_may_straddle_the_psn_wrap(self):
        self.pdc = self.peer.new_pdc(start_psn=PSN_SPACE - 2)
        self.assert_echo_of_syn_fragments(1024, order=[3, 0, 4, 2, 1])
        self.assert_round_trip(self.request(b"after the wrap"))

    def test_empty_message_is_echoed(self):
        self.assert_round_trip(self.request(b""))

    def test_tag_and_header_data_are_echoed(self):
        echo = self.assert_round_trip(
            self.request(b"tagged", opcode=Opcode.TAGGED_SEND, match_bits=TAG, header_data=HEADER_DATA))
        self.assertEqual((echo.tag, echo.header_data), (TAG, HEADER_DATA))

    def test_header_data_may_arrive_last(self):
        echo = self.assert_echo_of_syn_fragments(
            1024, order=[1, 2, 0], opcode=Opcode.TAGGED_SEND, match_bits=TAG, header_data=HEADER_DATA)
        self.assertEqual((echo.tag, echo.header_data), (TAG, HEADER_DATA))

    def test_small_header_is_understood(self):
        self.assert_round_trip(self.pdc.request(ses.small_send(b"small")))

    def test_medium_header_carries_tag_and_header_data(self):
        echo = self.assert_round_trip(self.pdc.request(ses.medium_send(b"medium", TAG, HEADER_DATA)))
        self.assertEqual((echo.tag, echo.header_data), (TAG, HEADER_DATA))

    def test_deferrable_send_is_taken_as_a_plain_one(self):
        self.assert_echo_of_syn_fragments(4096, order=[0, 1, 2], opcode=Opcode.DEFERRABLE_SEND,
                                          initiator_restart_token=0xC0FFEE)

    def test_aborted_message_is_not_echoed_and_the_next_is(self):
        first, second, _ = ses.fragments(noise(3000), 1024)
        self.assert_accepted(self.peer.exchange(self.pdc.request(first)))
        reply = self.peer.exchange(self.pdc.request(ses.abort_in_place_of(second)))
        self.assert_round_trip(self.request(b"next"))
        self.assert_no_more_echoes()
        self.assert_refused(reply, ReturnCode.INITIATOR_ERROR)


class Acknowledgements(InteropTest):
    def test_duplicate_is_acknowledged_again_and_echoed_once(self):
        request = self.request(b"once")
        self.assert_round_trip(request)
        self.assert_accepted(self.peer.exchange(request))
        self.assert_accepted(self.peer.exchange(request.with_pds(retx=1)))
        self.assert_no_more_echoes()

    def test_ack_echoes_the_retx_flag(self):
        flags = [self.peer.exchange(self.request(b"x").with_pds(retx=retx)).pds.retx for retx in (0, 1, 0)]
        self.assertEqual(flags, [0, 1, 0])

    def test_ack_echoes_a_congestion_mark(self):
        marks = []
        for tos in (0, CONGESTION_EXPERIENCED, 0):
            self.peer.set_tos(tos)
            marks.append(self.peer.exchange(self.request(b"x")).pds.m)
        self.assertEqual(marks, [0, 1, 0])

    def test_cack_waits_at_a_hole_while_sack_reports_what_lies_beyond(self):
        self.establish()
        missing, second, third = (self.request(b"x") for _ in range(3))
        self.peer.exchange(second)
        ack = self.peer.exchange(third)
        self.assertEqual(ack.pds.cack_psn, self.pdc.start_psn)
        self.assertEqual(sacked_beyond_cack(ack), [second.pds.psn, third.pds.psn])
        self.assertEqual(self.peer.exchange(missing).pds.cack_psn, third.pds.psn)

    def test_last_psn_of_the_advertised_window_is_accepted(self):
        ack = self.peer.exchange(self.request(b"x"))
        self.assertEqual(ack.pds.mpr * MPR_UNIT, SERVER_WINDOW)
        self.pdc.next_psn = psn_add(ack.pds.cack_psn, SERVER_WINDOW)
        self.assert_accepted(self.peer.exchange(self.request(b"at the edge")))


class GuaranteedResponses(InteropTest):
    def setUp(self):
        super().setUp()
        self.establish()
        self.stray = self.request(b"stray", job_id=77)
        self.refusal = self.peer.exchange(self.stray)

    def test_wrong_job_is_refused_with_a_request_to_clear(self):
        self.assert_refused(self.refusal, ReturnCode.BAD_JOB_ID)
        self.assertEqual(self.refusal.pds.req, AckAsks.CLEAR)
        self.assertEqual((self.refusal.ses.message_id, self.refusal.ses.job_id), (self.stray.ses.message_id, 77))
        self.assert_no_more_echoes()

    def test_refusal_holds_cack_back_until_a_clear_command(self):
        self.assertEqual(self.refusal.pds.cack_psn, self.pdc.start_psn)
        self.assertEqual(self.peer.exchange(self.request(b"held")).pds.cack_psn, self.pdc.start_psn)
        self.peer.send(self.pdc.control(Control.CLEAR_COMMAND, payload=self.stray.pds.psn))
        released = self.request(b"released")
        self.assertEqual(self.peer.exchange(released).pds.cack_psn, released.pds.psn)

    def test_clear_psn_in_a_request_releases_the_refusal(self):
        clearing = self.request(b"clearing").with_pds(clear_psn_offset=-1)
        self.assertEqual(self.peer.exchange(clearing).pds.cack_psn, clearing.pds.psn)

    def test_refusal_is_replayed_to_a_duplicate(self):
        self.assert_refused(self.peer.exchange(self.stray.with_pds(retx=1)), ReturnCode.BAD_JOB_ID)

    def test_refusal_is_replayed_to_an_ack_request(self):
        asking = self.pdc.control(Control.ACK_REQUEST, psn=self.stray.pds.psn, payload=self.stray.ses.message_id)
        self.assert_refused(self.peer.exchange(asking), ReturnCode.BAD_JOB_ID)


class Refusals(InteropTest):
    def assert_refusal_spares_the_pdc(self, return_code, **fields):
        self.assert_refused(self.peer.exchange(self.request(b"refused", **fields)), return_code)
        self.assert_round_trip(self.request(b"accepted"))

    def test_wrong_pid_is_refused(self):
        self.assert_refusal_spares_the_pdc(ReturnCode.BAD_PID, pid_on_fep=7)

    def test_wrong_resource_index_is_refused(self):
        self.assert_refusal_spares_the_pdc(ReturnCode.BAD_INDEX, resource_index=7)

    def test_reserved_opcode_is_refused(self):
        self.assert_refusal_spares_the_pdc(ReturnCode.UNSUPPORTED_OP, opcode=0x2F)


class Nacks(InteropTest):
    def assert_nacked_and_not_echoed(self, packet, code):
        nack = self.peer.exchange(packet)
        self.assert_nack(nack, code)
        self.assert_no_more_echoes()
        return nack

    def test_unknown_destination_pdc_draws_inv_dpdcid(self):
        # Only a new server is sure not to be using the identifier.
        with running_echo_server() as address:
            self.connect_to(address)
            request = self.request(b"lost").with_pds(syn=0, dpdcid=0x1234)
            self.assertEqual(self.assert_nacked_and_not_echoed(request, Nack.INV_DPDCID).pds.spdcid, 0)

    def test_wrong_source_pdc_draws_pdc_hdr_mismatch(self):
        self.establish()
        request = self.request(b"misnamed").with_pds(spdcid=unused_identifier())
        self.assertEqual(self.assert_nacked_and_not_echoed(request, Nack.PDC_HDR_MISMATCH).pds.spdcid, 0)

    def test_syn_with_another_start_psn_draws_invalid_syn(self):
        self.establish()
        self.assert_nacked_and_not_echoed(self.request(b"restarted").with_pds(syn=1, psn_offset=0), Nack.INVALID_SYN)

    def test_psn_past_the_window_draws_psn_oor_window(self):
        self.establish()
        self.pdc.next_psn = psn_add(self.pdc.start_psn, SERVER_WINDOW + 1)
        self.assert_nacked_and_not_echoed(self.request(b"too early"), Nack.PSN_OOR_WINDOW)

    def test_ack_request_for_a_missing_packet_draws_pkt_not_rcvd(self):
        self.establish()
        missing = self.request(b"missing")
        asking = self.pdc.control(Control.ACK_REQUEST, psn=missing.pds.psn, payload=missing.ses.message_id)
        self.assert_nack(self.peer.exchange(asking), Nack.PKT_NOT_RCVD)
        self.assert_round_trip(missing.with_pds(retx=1))

    def test_rod_request_on_a_rud_pdc_draws_pdc_mode_mismatch(self):
        self.establish()
        request = self.request(b"ordered").with_pds(type=PdsType.ROD_REQUEST)
        self.assert_nacked_and_not_echoed(request, Nack.PDC_MODE_MISMATCH)


class ControlPackets(InteropTest):
    def test_noop_opens_a_pdc(self):
        ack = self.peer.exchange(self.pdc.control(Control.NOOP))
        self.assert_ack(ack)
        self.assertEqual(ack.pds.cack_psn, self.pdc.start_psn)
        request = self.request(b"no longer opening")
        self.assertEqual(request.pds.syn, 0)
        self.assert_round_trip(request)

    def test_probe_is_answered_with_its_token_and_the_receive_state(self):
        self.establish()
        missing, arrived = self.request(b"missing"), self.request(b"arrived")
        self.peer.exchange(arrived)
        ack = self.peer.exchange(self.pdc.control(Control.PROBE, probe_opaque=0xBEEF, payload=missing.pds.psn))
        self.assert_ack(ack)
        self.assertEqual((ack.pds.probe_opaque, ack.pds.req), (0xBEEF, AckAsks.NOTHING))
        self.assertEqual((ack.pds.cack_psn, sacked_beyond_cack(ack)), (self.pdc.start_psn, [arrived.pds.psn]))

    def test_close_is_acknowledged_and_a_late_syn_delivers_nothing(self):
        syn = self.request(b"once")
        self.assert_round_trip(syn)
        self.assert_ack(self.peer.exchange(self.pdc.control(Control.CLOSE_COMMAND)))
        self.peer.send(syn)
        self.peer.send(syn.with_pds(retx=1))
        self.assert_no_more_echoes()


class ServerAsSender(InteropTest):
    def withhold_echo_of(self, data):
        self.peer.answers_requests = False
        self.assert_accepted(self.peer.exchange(self.request(data)))
        original = self.peer.wait_for("echo", lambda: self.peer.withheld)[0]
        self.assertEqual((original.data, original.pds.retx), (data, 0))
        return original

    def assert_resent_and_delivered_once(self, original):
        self.peer.withheld.clear()
        copy = self.peer.wait_for("resend", lambda: self.peer.withheld)[0]
        self.assertEqual((copy.pds.retx, copy.pds.ar), (1, 1))
        self.assertEqual((copy.pds.spdcid, copy.pds.psn), (original.pds.spdcid, original.pds.psn))
        self.assertEqual(copy.ses, original.ses)
        self.peer.answers_requests = True
        self.peer.answer(copy)
        self.assert_echo(original.data)
        self.assert_no_more_echoes()

    def test_unacknowledged_syn_is_resent(self):
        original = self.withhold_echo_of(b"unheard")
        self.assertEqual(original.pds.syn, 1)
        self.assert_resent_and_delivered_once(original)

    def test_unacknowledged_packet_of_an_open_pdc_is_resent(self):
        self.establish()
        original = self.withhold_echo_of(b"unheard")
        self.assertEqual(original.pds.syn, 0)
        self.assert_resent_and_delivered_once(original)

    def test_nacked_packet_is_resent_under_the_same_psn(self):
        self.establish()
        original = self.withhold_echo_of(b"no room")
        self.peer.nack(original, Nack.NO_PKT_BUFFER)
        self.assert_resent_and_delivered_once(original)

    def test_message_is_sent_anew_after_no_match_and_the_refusal_is_cleared(self):
        original = self.withhold_echo_of(b"no buffer")
        self.peer.answer(original, ReturnCode.NO_MATCH)
        self.peer.answers_requests = True
        self.assert_echo(b"no buffer")  # The old PSN would only draw the stored refusal again.
        self.peer.wait_for("clear", lambda: not self.peer.pdc_of(original).uncleared_psns)
        self.assert_no_more_echoes()


class Rendezvous(InteropTest):
    def offer(self, data, eager_length=0, **fields):
        rendezvous = Header(eager_length=eager_length, ri_generation=3, pid_on_fep=5, resource_index=9,
                            read_offset=0x1_0000_1000, memory_key=0x1122334455667788)
        self.peer.expose(rendezvous, data)
        ack = self.peer.exchange(self.pdc.request(ses.rendezvous_head(data, rendezvous, **fields)))
        self.assert_ack(ack)
        self.assertEqual(ack.ses.return_code, ReturnCode.OK, ack)
        return rendezvous

    def assert_large_echo_is_fetched(self, bytes_per_read):
        data = noise(SERVER_RENDEZVOUS_THRESHOLD + 1000)
        self.offer(data, opcode=Opcode.RENDEZVOUS_TSEND, match_bits=TAG, hd=1, header_data=HEADER_DATA)
        head = self.peer.take_message()
        self.assertEqual((head.opcode, head.tag, head.header_data), (Opcode.RENDEZVOUS_TSEND, TAG, HEADER_DATA))
        self.assertEqual((head.length, head.rendezvous.eager_length), (len(data), 0))

        reading_pdc = self.peer.new_pdc()
        reads = [read for offset in range(0, len(data), bytes_per_read) for read in ses.read_requests(
            head.rendezvous, offset, min(bytes_per_read, len(data) - offset), SERVER_READ_MTU)]
        for read in reads:
            self.peer.send_reliably(reading_pdc, read)
        self.peer.wait_for("end to the read data", lambda: len(self.peer.read_data) >= len(reads))
        pieces = [self.peer.read_data[read.ses.message_id, read.ses.message_offset] for read in reads]
        self.assert_same_bytes(b"".join(pieces), data)

    def test_server_reads_each_byte_of_an_offer_once_from_the_address_given(self):
        data = noise(50_000)
        rendezvous = self.offer(data)
        self.assert_echo(data)
        self.assert_no_more_echoes()
        read_up_to = rendezvous.read_offset
        for offset, length in sorted((read.ses.buffer_offset, read.ses.request_length) for read in self.peer.reads):
            self.assertEqual(offset, read_up_to)
            self.assertNotEqual(length, 0, "only a receive that truncates ends with an empty READ")
            read_up_to += length
        self.assertEqual(read_up_to, rendezvous.read_offset + len(data))
        addresses = {(read.ses.ri_generation, read.ses.pid_on_fep, read.ses.resource_index) for read in self.peer.reads}
        self.assertEqual(addresses, {(rendezvous.ri_generation, rendezvous.pid_on_fep, rendezvous.resource_index)})

    def test_offer_with_an_eager_part_arrives_whole(self):
        data = noise(20_000)
        self.offer(data, eager_length=4096)
        self.assert_echo(data)

    def test_large_echo_is_fetched_with_single_packet_reads(self):
        self.assert_large_echo_is_fetched(bytes_per_read=SERVER_READ_MTU)

    def test_large_echo_is_fetched_with_one_read_of_many_packets(self):
        self.assert_large_echo_is_fetched(bytes_per_read=2 * SERVER_RENDEZVOUS_THRESHOLD)


class MalformedDatagrams(InteropTest):
    def assert_ignored(self, datagrams):
        for datagram in datagrams:
            self.peer.send_bytes(datagram)
        self.assert_no_more_echoes()
        self.assertEqual(self.peer.replies, [])

    def test_unknown_packet_types_get_no_reply(self):
        reserved_types = (0, *range(16, 32))
        self.assert_ignored(bytes([pds_type << 3]) + noise(60 + pds_type) for pds_type in reserved_types)

    def test_unknown_control_type_gets_no_reply(self):
        self.establish()
        self.assert_ignored([encode(self.pdc.control(ctl_type=15))])
        self.assert_round_trip(self.request(b"still open"))

    def test_request_cut_inside_its_headers_gets_no_reply_and_spends_no_psn(self):
        request = self.request(b"whole")
        datagram = encode(request)
        self.assert_ignored(datagram[:length] for length in range(len(datagram) - len(request.data)))
        self.assert_round_trip(request)

    def test_control_packet_cut_short_gets_no_reply(self):
        datagram = encode(self.pdc.control(Control.NOOP))
        self.assert_ignored(datagram[:length] for length in range(len(datagram)))


if __name__ == "__main__":
    unittest.main()

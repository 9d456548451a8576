#include "operations/rig.hpp"

namespace uet::test {
void serve(node& server, handler_id id, handler_function function) { server->serve(id, std::move(function)); }

void serve_later(node& server, handler_id id, handler_coroutine coroutine) { server->serve(id, std::move(coroutine)); }

reply mirror(message request) { return {.arguments = request.arguments(), .payload = std::move(request)}; }

operation<message> call(node& from, const address& to, handler_id id, message request, const call_options& how) {
  return begun<message>([&](auto& done) { from->call(from.handle(to), id, std::move(request), how, done); });
}

operation<> write(node& from, const address& to, const remote_region& target, remote_layout where,
                  std::span<const std::byte> content, const write_options& how) {
  return begun([&](auto& done) { from->write(from.handle(to), target, std::move(where), content, how, done); });
}

operation<> read(node& at, const address& from, const remote_region& source, remote_layout where,
                 std::span<std::byte> into, const wait_options& how) {
  return begun([&](auto& done) { at->read(at.handle(from), source, std::move(where), into, how, done); });
}

operation<std::uint64_t> fetch_add(node& from, const address& on, const remote_region& target, std::uint64_t offset,
                                   std::uint64_t operand, const wait_options& how) {
  return begun<std::uint64_t>(
      [&](auto& done) { from->fetch_add(from.handle(on), target, offset, operand, how, done); });
}

operation<channel> open_channel(node& from, const address& to, channel_id id, const channel_options& how) {
  return begun<channel>([&](auto& done) { from->open_channel(from.handle(to), id, how, done); });
}

operation<channel> accept_channel(node& at, channel_id id, const wait_options& how) {
  return begun<channel>([&](auto& done) { at->accept_channel(id, how, done); });
}

operation<std::uint64_t> put(channel& out, message content, const wait_options& how) {
  return begun<std::uint64_t>([&](auto& done) { out.send(std::move(content), how, done); });
}

operation<std::uint64_t> acked(channel& out, std::uint64_t number, const wait_options& how) {
  return begun<std::uint64_t>([&](auto& done) { out.acked(number, how, done); });
}

operation<std::uint64_t> flush(channel& out, const wait_options& how) {
  return begun<std::uint64_t>([&](auto& done) { out.flush(how, done); });
}

operation<std::uint64_t> close(channel& either, const wait_options& how) {
  return begun<std::uint64_t>([&](auto& done) { either.close(how, done); });
}

operation<message> take(channel& in, const wait_options& how) {
  return begun<message>([&](auto& done) { in.recv(how, done); });
}

}  // namespace uet::test

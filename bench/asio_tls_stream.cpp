// The rate a user gets from Asio's coroutines over TLS 1.3 with AES-256-GCM, writing one message at a time. It reports
// in the JSON keys of `uet perf`.
#include <fmt/core.h>

#include <chrono>
#include <string>
#include <utility>
#include <vector>

// After <utility>, which Asio 1.22 needs but does not include.
#include <asio.hpp>
#include <asio/ssl.hpp>

#include "timing.hpp"

namespace {

using asio::ip::tcp;
using std::chrono::steady_clock;
using fractional_seconds = std::chrono::duration<double>;
using tls_stream = asio::ssl::stream<tcp::socket>;

void require(bool succeeded) {
  if (!succeeded) throw std::system_error{static_cast<int>(ERR_get_error()), asio::error::get_ssl_category()};
}

asio::ssl::context make_context() {
  asio::ssl::context context{asio::ssl::context::tlsv13};
  require(SSL_CTX_set_ciphersuites(context.native_handle(), "TLS_AES_256_GCM_SHA384") == 1);
  return context;
}

/// The client does not check it: the handshake is not what is measured.
void add_throwaway_certificate(asio::ssl::context& context) {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key{EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"),
                                                                EVP_PKEY_free};
  const std::unique_ptr<X509, decltype(&X509_free)> certificate{X509_new(), X509_free};
  require(key && certificate && X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0) != nullptr &&
          X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600) != nullptr &&
          X509_set_pubkey(certificate.get(), key.get()) == 1 && X509_sign(certificate.get(), key.get(), nullptr) > 0 &&
          SSL_CTX_use_cert_and_key(context.native_handle(), certificate.get(), key.get(), nullptr, 1) == 1);
}

asio::awaitable<void> sink_one_client(tcp::endpoint local, std::size_t size) {
  asio::ssl::context context = make_context();
  add_throwaway_certificate(context);
  tcp::acceptor acceptor(co_await asio::this_coro::executor, local);
  tcp::socket socket = co_await acceptor.async_accept(asio::use_awaitable);
  tls_stream stream(std::move(socket), context);
  co_await stream.async_handshake(tls_stream::server, asio::use_awaitable);
  std::vector<std::byte> message(size);
  for (std::error_code error; !error;) {
    co_await asio::async_read(stream, asio::buffer(message), asio::redirect_error(asio::use_awaitable, error));
  }
  co_await stream.async_shutdown(asio::use_awaitable);
}

// Nagle's algorithm stays on, as it lets small messages share packets.
asio::awaitable<void> stream_to(tcp::endpoint server, std::size_t size, fractional_seconds length) {
  asio::ssl::context context = make_context();
  tls_stream stream(co_await asio::this_coro::executor, context);
  co_await stream.next_layer().async_connect(server, asio::use_awaitable);
  co_await stream.async_handshake(tls_stream::client, asio::use_awaitable);
  const std::vector<std::byte> message(size);
  const auto start = steady_clock::now();
  double sent = 0;
  for (; steady_clock::now() - start < length; ++sent) {
    co_await asio::async_write(stream, asio::buffer(message), asio::use_awaitable);
  }
  co_await stream.async_shutdown(asio::use_awaitable);  // It ends once the server has read everything.
  const double rate = sent / fractional_seconds(steady_clock::now() - start).count();
  fmt::print("{{\"ops_per_s\":{},\"bytes_per_s\":{}}}\n", rate, rate * static_cast<double>(size));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  if (args.size() < 5) throw std::invalid_argument{"usage: asio_tls_stream listen|connect IP PORT BYTES SECONDS"};
  const bool is_server = args[0] == "listen";
  const tcp::endpoint server(asio::ip::make_address(args[1]), static_cast<std::uint16_t>(std::stoul(args[2])));
  const std::size_t size = std::stoul(args[3]);
  asio::io_context io(1);
  asio::co_spawn(
      io, is_server ? sink_one_client(server, size) : stream_to(server, size, fractional_seconds(std::stod(args[4]))),
      rethrow);
  io.run();
  return 0;
} catch (const std::exception& failure) {
  fmt::print(stderr, "asio_tls_stream: {}\n", failure.what());
  return 1;
}

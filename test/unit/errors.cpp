#include <set>

#include "base/failure.hpp"
#include "support/errors.hpp"

namespace uet::test {
namespace {

TEST_CASE("errors: each cause has its own text, and matches itself alone") {
  std::set<std::string> texts;
  constexpr int last = static_cast<int>(errc::rejected);
  for (int cause = 1; cause <= last; ++cause) {
    const std::error_code code = perhaps_arrived(failure(static_cast<errc>(cause), "particulars"));
    CHECK(code);
    for (int other = 1; other <= last; ++other) CHECK((code == static_cast<errc>(other)) == (cause == other));
    CHECK(texts.insert(failure(static_cast<errc>(cause)).message()).second);
  }
  CHECK_FALSE(texts.contains("unknown error"));
}

TEST_CASE("errors: causes match their standard and Asio counterparts") {
  CHECK(failure(errc::timed_out, "waiting") == std::errc::timed_out);
  CHECK(failure(errc::message_too_large) == std::errc::message_size);
  CHECK(failure(errc::cancelled) == std::errc::operation_canceled);
  const std::error_code aborted = asio::error::operation_aborted;
  CHECK(aborted == errc::cancelled);
  CHECK(aborted != errc::timed_out);
  CHECK(failure(errc::timed_out) != errc::cancelled);
}

TEST_CASE("errors: a code says whether the data may have arrived") {
  const std::error_code unsent = failure(errc::peer_unreachable, "192.0.2.1:4793");
  CHECK_FALSE(may_have_arrived(unsent));
  CHECK(unsent.message() == "peer unreachable: 192.0.2.1:4793");
  CHECK(may_have_arrived(perhaps_arrived(unsent)));
  CHECK(perhaps_arrived(unsent).message() == unsent.message() + "; may have been delivered");
  CHECK_FALSE(may_have_arrived(perhaps_arrived(failure(errc::job_mismatch))));
  CHECK(may_have_arrived({}));
  CHECK(may_have_arrived(asio::error::operation_aborted));
}

TEST_CASE("errors: an old code keeps its cause, and never shows another's particulars") {
  const std::error_code old = failure(errc::rejected, "first");
  for (int i = 0; i < 5000; ++i) {
    CHECK(failure(errc::timed_out, std::to_string(i)).message() == fmt::format("timed out: {}", i));
  }
  CHECK(old == errc::rejected);
  CHECK(old.message() == failure(errc::rejected).message());
}

TEST_CASE("errors: a storm of one failure does not push out the particulars of others") {
  const std::error_code old = failure(errc::rejected, "first");
  for (int i = 0; i < 5000; ++i) failure(errc::timed_out, "again");
  CHECK(mentions(old.message(), "first"));
}

}  // namespace
}  // namespace uet::test

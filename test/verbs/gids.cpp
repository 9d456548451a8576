#include "support/errors.hpp"
#include "verbs/gid_choice.hpp"

namespace uet::test {
namespace {

using verbs::gid_entry;

gid_entry entry(std::uint32_t index, std::string_view gid, gid_entry::kind type = gid_entry::kind::roce_v2,
                std::string device = "first") {
  return {.device = std::move(device),
          .port = 1,
          .index = index,
          .gid = address::parse(gid).ip,
          .type = type,
          .port_active = true};
}

/// "device:index", or the error.
std::string choice(const std::vector<gid_entry>& table, std::string_view local, const endpoint_options& options = {}) {
  try {
    const gid_entry chosen = verbs::choose_gid(table, address::parse(local).ip, options);
    return fmt::format("{}:{}", chosen.device, chosen.index);
  } catch (const std::system_error& error) {
    return error.what();
  }
}

TEST_CASE("gids: the local address chooses, then any routable RoCEv2 entry, unless the options name one") {
  const std::vector table{entry(0, "::"),
                          entry(0, "fe80::1", gid_entry::kind::roce_v1),
                          entry(1, "fe80::1"),
                          entry(4, "2001:db8::1"),
                          entry(6, "192.0.2.1", gid_entry::kind::roce_v1),
                          entry(7, "192.0.2.1"),
                          entry(3, "192.0.2.2", gid_entry::kind::roce_v2, "second")};
  CHECK(choice(table, "192.0.2.1") == "first:7");
  CHECK(choice(table, "192.0.2.2") == "second:3");
  CHECK(choice(table, "2001:db8::1") == "first:4");
  CHECK(choice(table, "::") == "first:7");
  CHECK(choice({table.begin(), table.begin() + 5}, "198.51.100.1") == "first:4");
  CHECK(choice({entry(0, "fe80::9", gid_entry::kind::infiniband)}, "192.0.2.1") == "first:0");
  CHECK(choice(table, "192.0.2.1", {.verbs_device = "second"}) == "second:3");
  CHECK(choice(table, "192.0.2.1", {.verbs_device = "second:1"}) == "second:3");
  CHECK(choice(table, "192.0.2.1", {.verbs_gid_index = 1}) == "first:1");

  CHECK(mentions(choice({table.begin(), table.begin() + 3}, "::"), "first has no routable RoCEv2 GID; give its"));
  CHECK(mentions(choice(table, "::", {.verbs_gid_index = 2}), "GID index 2 is empty"));
  CHECK(mentions(choice(table, "::", {.verbs_device = "second:2"}), R"(there is no device "second:2")"));
  CHECK(mentions(choice(table, "::", {.verbs_device = "\x1b"}), R"("\x1b")"));
}

}  // namespace
}  // namespace uet::test

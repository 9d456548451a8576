#include <sys/stat.h>

#include "protocol/bed.hpp"
#include "support/scratch_file.hpp"
#include "tss/keys.hpp"

namespace uet::test {
namespace {

const std::string key_digits = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";

std::string complaint_about(const endpoint_options& options) {
  return complaint_of(errc::invalid_option, [&] { sim::network{}.open("192.0.2.1", options); });
}

}  // namespace

// Files like this one exist on users' hosts, so it must go on meaning the same.
TEST_CASE("key file: the stored format") {
  const tss::shared_keys keys = tss::parse_keys(
      "# The first is preferred.\n"
      "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f\n"
      "\n"
      "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f  # being retired\n");
  REQUIRE(keys.size() == 2);
  for (std::size_t i = 0; i < 32; ++i) {
    CHECK(keys[0].bytes[i] == static_cast<std::byte>(i));
    CHECK(keys[1].bytes[i] == static_cast<std::byte>(i == 31 ? 0x7f : 0xff));
  }
  CHECK(tss::format_key(keys[0]) == key_digits + "\n");
}

TEST_CASE("key file: line endings, blanks and the case of the digits make no difference") {
  const std::string upper = "000102030405060708090A0B0C0D0E0F101112131415161718191A1B1C1D1E1F";
  for (const std::string& text :
       {key_digits, key_digits + "\r\n", upper + "\n", "\n \t" + key_digits + " \n\n", "\xef\xbb\xbf" + upper}) {
    CHECK(tss::format_key(tss::parse_keys(text).at(0)) == key_digits + "\n");
  }
}

TEST_CASE("key file: a new one is random and private, and replaces nothing") {
  const fresh_key first;
  const std::string content = first.content();
  CHECK(tss::parse_keys(content).size() == 1);
  CHECK(content != fresh_key{}.content());
  struct stat status{};
  REQUIRE(stat(first.name().c_str(), &status) == 0);
  CHECK((status.st_mode & 0777) == 0600);

  CHECK_THROWS_WITH(create_key_file(first.name()), doctest::Contains{first.name().c_str()});
  CHECK(first.content() == content);
  const scratch_file link;
  const scratch_file target;
  REQUIRE(symlink(target.name().c_str(), link.name().c_str()) == 0);
  CHECK_THROWS(create_key_file(link.name()));
  CHECK(target.content().empty());
}

#if UET_WITH_OPENSSL

TEST_CASE("key file: a bad one is refused by name and cause, without showing what is in it") {
  const std::string line = key_digits + "\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {key_digits.substr(0, 62), "too short: it has 62 hex digits"},
      {line + key_digits + "00", "line 2 is too long"},
      {"0x" + key_digits.substr(2), "line 1 is not hexadecimal"},
      {"# nothing\n", "holds no key"},
      {line + line + line + line + line, "holds 5 keys"},
      {line + std::string(5000, '\n'), "over 4096 bytes"}};
  for (const auto& [content, cause] : cases) {
    const scratch_file file{content};
    const std::string complaint = complaint_about({.key_file = file.name()});
    INFO(complaint);
    CHECK(mentions(complaint, file.name()));
    CHECK(mentions(complaint, cause));
    CHECK(!mentions(complaint, key_digits.substr(4, 8)));
  }
  CHECK(mentions(complaint_about({.key_file = scratch_file{}.name()}), "No such file"));
  CHECK(mentions(complaint_about({.key_file = P_tmpdir}), "Is a directory"));
  CHECK(mentions(complaint_about({.crc = true, .key_file = fresh_key{}.name()}), "crc"));
}

TEST_CASE("key file: an empty name, as an unset variable gives, is an error and not a lack of a key") {
  CHECK(mentions(complaint_about({.key_file = ""}), "key_file \"\""));
}

#else

TEST_CASE("key file: a build without OpenSSL refuses it") {
  CHECK(mentions(complaint_about({.key_file = fresh_key{}.name()}), "no OpenSSL"));
}

#endif

}  // namespace uet::test

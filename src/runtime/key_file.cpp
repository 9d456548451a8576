#include "runtime/key_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/random.h>
#include <unistd.h>

#include <cstdio>
#include <uet/key.hpp>

#include "base/failure.hpp"
#include "link/file.hpp"

namespace uet {
namespace {

constexpr std::size_t max_key_file_size = 4096;

/// Text that is wiped when it goes.
struct secret_text {
  ~secret_text() { explicit_bzero(text.data(), text.size()); }
  std::string text;
};

tss::shared_keys read_key_file(const std::string& name) {
  const link::owned_file file{std::fopen(name.c_str(), "re")};
  if (!file || std::setvbuf(file.get(), nullptr, _IONBF, 0) != 0) {
    throw std::invalid_argument{std::generic_category().message(errno)};
  }
  secret_text content{std::string(max_key_file_size + 1, '\0')};
  const std::size_t size = std::fread(content.text.data(), 1, content.text.size(), file.get());
  if (std::ferror(file.get()) != 0) throw std::invalid_argument{std::generic_category().message(errno)};
  if (size > max_key_file_size) throw std::invalid_argument{fmt::format("it is over {} bytes long", max_key_file_size)};
  return tss::parse_keys({content.text.data(), size});
}

}  // namespace

tss::shared_keys runtime::read_keys(const endpoint_options& options) {
  if (!options.key_file) return {};
  const auto refuse = [&options](std::string_view why) {
    return std::system_error{
        failure(errc::invalid_option, fmt::format("key_file {}: {}", quoted(options.key_file->view()), why))};
  };
  if (UET_WITH_OPENSSL == 0) throw refuse("this build of uet has no OpenSSL, so it cannot encrypt");
  if (options.crc) throw refuse("encryption takes the place of `crc`, which must be off");
  try {
    return read_key_file(std::string{options.key_file->view()});
  } catch (const std::invalid_argument& problem) {
    throw refuse(fmt::format("{} (`uet keygen FILE` makes a key file)", problem.what()));
  }
}

void create_key_file(const file_name& name) {
  const std::string file{name.view()};
  const auto fail = [&file](int cause) {
    return std::system_error{cause, std::generic_category(), "cannot create the key file " + quoted(file)};
  };
  tss::secret key;
  if (getentropy(key.bytes.data(), key.bytes.size()) != 0) throw fail(errno);
  const secret_text line{tss::format_key(key)};

  const int descriptor = ::open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) throw fail(errno);
  errno = ENOSPC;  // What a short write means.
  const bool stored =
      ::write(descriptor, line.text.data(), line.text.size()) == std::ssize(line.text) && ::fsync(descriptor) == 0;
  const int cause = errno;
  ::close(descriptor);
  if (stored) return;
  ::unlink(file.c_str());
  throw fail(cause);
}

}  // namespace uet

#pragma once

#include <array>
#include <concepts>
#include <string_view>

namespace uet {

/// A copy of a file's name, from a string or a std::filesystem::path. Unlike those it is trivially copyable, as options
/// must be, and unlike a view it cannot dangle.
class file_name {
 public:
  template <std::convertible_to<std::string_view> Text>
  file_name(const Text& text) {
    size_ = std::string_view{text}.copy(text_.data(), text_.size());
  }
  template <class Path>
    requires requires(const Path& path) { std::string_view{path.native()}; }
  file_name(const Path& path) : file_name(path.native()) {}

  std::string_view view() const noexcept { return {text_.data(), size_}; }

 private:
  std::array<char, 4096> text_{};  // Linux refuses a name that fills it, so one cut short names no other file.
  std::size_t size_ = 0;
};

/// Writes a new random key, for `endpoint_options::key_file`, to a file that only its owner can read.
/// Throws std::system_error, naming the file, if it exists already or cannot be written.
void create_key_file(const file_name& name);

}  // namespace uet

#pragma once

#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <string>
#include <uet/key.hpp>

namespace uet::test {

/// A file name of this process's own. What is there is removed with it.
class scratch_file {
 public:
  scratch_file() = default;
  explicit scratch_file(std::string_view content) { std::ofstream{name_, std::ios::binary} << content; }
  scratch_file(const scratch_file&) = delete;
  scratch_file& operator=(const scratch_file&) = delete;
  ~scratch_file() { static_cast<void>(std::remove(name_.c_str())); }

  const std::string& name() const { return name_; }
  std::string content() const {
    std::string text;
    std::getline(std::ifstream{name_, std::ios::binary}, text, '\0');
    return text;
  }

 private:
  static inline int count = 0;
  std::string name_ = P_tmpdir "/uet-test-" + std::to_string(getpid()) + "-" + std::to_string(++count);
};

struct fresh_key : scratch_file {
  fresh_key() { create_key_file(name()); }
};

}  // namespace uet::test

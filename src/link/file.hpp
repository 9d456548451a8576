#pragma once

#include <cstdio>
#include <memory>

namespace uet::link {

struct file_closer {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using owned_file = std::unique_ptr<std::FILE, file_closer>;

}  // namespace uet::link

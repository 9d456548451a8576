#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <system_error>

inline double resident_bytes() {
  double mapped_pages = 0;
  double resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> mapped_pages >> resident_pages;
  return resident_pages * getpagesize();
}

inline void allow_descriptors(rlim_t needed) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files = {std::max(files.rlim_cur, needed), std::max(files.rlim_max, needed)};
  if (setrlimit(RLIMIT_NOFILE, &files) != 0) throw std::system_error{errno, std::system_category(), "ulimit -n"};
}

#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace uet::tss {

/// Which of a session's latest counters have been seen. Any older one counts as seen.
class replay_window {
  static constexpr std::uint64_t word_count = 128;

 public:
  /// A packet may be overtaken by at least this many others.
  static constexpr std::uint64_t reach = (word_count - 1) * 64;

  bool fresh(std::uint64_t counter) const {
    const std::uint64_t word = counter / 64;
    if (word > newest_word_) return true;
    return newest_word_ - word < word_count && (words_[word % word_count] >> counter % 64 & 1) == 0;
  }

  /// Only for a fresh counter, whose packet has proven authentic.
  void record(std::uint64_t counter) {
    const std::uint64_t word = counter / 64;
    if (word > newest_word_) {
      const std::uint64_t reused = std::min(word - newest_word_, word_count);
      for (std::uint64_t i = 0; i < reused; ++i) words_[(word - i) % word_count] = 0;
      newest_word_ = word;
    }
    words_[word % word_count] |= std::uint64_t{1} << counter % 64;
  }

 private:
  std::uint64_t newest_word_ = 0;
  std::array<std::uint64_t, word_count> words_{};
};

}  // namespace uet::tss

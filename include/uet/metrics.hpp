#pragma once

#include <map>
#include <string>
#include <string_view>
#include <uet/stats.hpp>
#include <vector>

namespace uet {

/// One number of a snapshot, for programs that export statistics without naming each.
struct metric {
  enum class kind : std::uint8_t {
    counter,
    trouble,      ///< A counter that stands still while all is well. The log reports its growth.
    gauge,        ///< What is held now.
    nanoseconds,  ///< A gauge of time.
  };

  std::string_view name;  ///< That of the member.
  kind type = kind::counter;
  std::uint64_t value = 0;
  std::string_view help;
};

std::vector<metric> metrics_of(const endpoint_stats& stats);
std::vector<metric> metrics_of(const peer_stats& stats);

/// Gathers the statistics of any number of endpoints and peers in the text format of Prometheus.
class prometheus_page {
 public:
  using labels = std::map<std::string, std::string>;

  /// Snapshots of one kind must differ in their labels. Throws errc::invalid_option if not, or for a bad label name.
  prometheus_page& add(const endpoint_stats& stats, const labels& which = {});
  prometheus_page& add(const peer_stats& stats, const labels& which = {});
  std::string text() const;

 private:
  struct family {
    std::string heading;
    std::map<std::string, std::string> value_by_labels;
  };

  prometheus_page& add(std::string_view prefix, const std::vector<metric>& all, const labels& which);

  std::map<std::string, family> families_;
};

}  // namespace uet

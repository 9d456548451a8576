#include <fmt/format.h>

#include <algorithm>
#include <uet/metrics.hpp>

#include "base/failure.hpp"

namespace uet {
namespace {

bool is_label_name(std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto allowed = [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
  };
  return !name.empty() && !is_digit(name.front()) && !name.starts_with("__") && std::ranges::all_of(name, allowed);
}

std::string label_text(const prometheus_page::labels& which) {
  std::string text;
  for (const auto& [name, value] : which) {
    if (!is_label_name(name)) {
      throw std::system_error{failure(errc::invalid_option, quoted(name) + " cannot name a Prometheus label")};
    }
    text += fmt::format("{}{}=\"", text.empty() ? '{' : ',', name);
    for (const char each : value) {
      if (each == '\\' || each == '"' || each == '\n') text += '\\';
      text += each == '\n' ? 'n' : each;
    }
    text += '"';
  }
  return text.empty() ? text : text + '}';
}

}  // namespace

prometheus_page& prometheus_page::add(const endpoint_stats& stats, const labels& which) {
  return add("uet_", metrics_of(stats), which);
}

prometheus_page& prometheus_page::add(const peer_stats& stats, const labels& which) {
  return add("uet_peer_path_", metrics_of(stats), which);
}

prometheus_page& prometheus_page::add(std::string_view prefix, const std::vector<metric>& all, const labels& which) {
  const std::string label_set = label_text(which);
  for (const metric& each : all) {
    const bool counts = each.type == metric::kind::counter || each.type == metric::kind::trouble;
    const bool is_time = each.type == metric::kind::nanoseconds;
    const std::string name =
        fmt::format("{}{}{}{}", prefix, each.name, counts ? "_total" : "", is_time ? "_seconds" : "");
    family& samples = families_[name];
    samples.heading = fmt::format("# HELP {0} {1}.\n# TYPE {0} {2}\n", name, each.help, counts ? "counter" : "gauge");
    std::string value = is_time ? fmt::to_string(static_cast<double>(each.value) / 1e9) : fmt::to_string(each.value);
    if (!samples.value_by_labels.emplace(label_set, std::move(value)).second) {
      throw std::system_error{failure(errc::invalid_option, "two snapshots on one page need different labels")};
    }
  }
  return *this;
}

std::string prometheus_page::text() const {
  std::string page;
  for (const auto& [name, samples] : families_) {
    page += samples.heading;
    for (const auto& [label_set, value] : samples.value_by_labels)
      page += fmt::format("{}{} {}\n", name, label_set, value);
  }
  return page;
}

}  // namespace uet

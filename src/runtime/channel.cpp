#include <uet/detail/start.hpp>

#include "runtime/driver.hpp"

namespace uet {

struct channel_access {
  /// Where the core is to put the end of the channel that `done` will give.
  static detail::channel_end& slot_in(detail::completion<channel>& done, runtime::driver& driver) {
    channel& result = std::get<0>(done.results);
    result.driver_ = driver.shared_from_this();
    return result.end_;
  }
};

channel& channel::operator=(channel&& other) noexcept {
  channel replaced{std::move(other)};
  driver_.swap(replaced.driver_);
  end_.swap(replaced.end_);
  return *this;
}

channel::~channel() {
  if (end_) driver_->with_engine(std::nullopt, [this](core::engine& /*core*/) { end_->drop(); });
}

peer channel::peer() const { return driver_->engine().handle_for(end_->peer().where()); }

std::uint64_t channel::offer(const detail::payload& data) {
  std::uint64_t number = 0;
  driver_->with_engine(std::nullopt,
                       [&](core::engine& core) { number = core.takes_sends() ? end_->try_send(data) : 0; });
  return number;
}

namespace detail {
namespace {

using core::engine;
using runtime::driver;

template <class Start>
void start_on_channel(driver& runner, time_limit timeout, pending& done, Start start) {
  runner.with_engine(timeout, [&](engine& core) {
    if (core.has_room_for(done)) start();
  });
}

}  // namespace

void start_open_channel(driver& driver, const peer& to, channel_id id, const channel_options& options,
                        completion<channel>& done) {
  driver.with_engine(options.timeout, [&](engine& core) {
    core.open_channel(to, id, options, channel_access::slot_in(done, driver), done);
  });
}

void start_accept_channel(driver& driver, channel_id id, time_limit timeout, completion<channel>& done) {
  driver.with_engine(
      timeout, [&](engine& core) { core.accept_channel(id, timeout, channel_access::slot_in(done, driver), done); });
}

void start_channel_send(driver& driver, const channel_end& end, payload&& data, time_limit timeout,
                        completion<std::uint64_t>& done) {
  start_on_channel(driver, timeout, done, [&] {
    driver.engine().takes_sends() ? end->send(std::move(data), timeout, done) : end->refuse(done, errc::closed);
  });
}

void start_channel_acked(driver& driver, const channel_end& end, std::optional<std::uint64_t> count, time_limit timeout,
                         completion<std::uint64_t>& done) {
  start_on_channel(driver, timeout, done, [&] { end->acked(count, timeout, done); });
}

void start_channel_close(driver& driver, const channel_end& end, time_limit timeout, completion<std::uint64_t>& done) {
  start_on_channel(driver, timeout, done, [&] { end->close(timeout, done); });
}

void start_channel_recv(driver& driver, const channel_end& end, time_limit timeout, completion<message>& done) {
  start_on_channel(driver, timeout, done, [&] { end->recv(timeout, done); });
}

void start_channel_recv_many(driver& driver, const channel_end& end, std::span<message> into, time_limit timeout,
                             completion<std::size_t>& done) {
  start_on_channel(driver, timeout, done, [&] { end->recv_many(into, timeout, done); });
}

}  // namespace detail
}  // namespace uet

#include <uet/detail/serving.hpp>

#include "runtime/driver.hpp"

namespace uet::detail {
namespace {

template <class Action>
void redeem(std::shared_ptr<runtime::driver>& driver, Action action) {
  if (const auto owed = std::exchange(driver, nullptr); owed && !owed->engine().closed()) {
    owed->with_engine(std::nullopt, [&](core::engine& core) { action(core.dispatcher()); });
  }
}

std::string text_of(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "it threw something that is not a std::exception";
  }
}

}  // namespace

call_ticket::~call_ticket() {
  redeem(driver_, [this](calls::dispatcher& calls) { calls.fail(number_, "it was destroyed before it finished"); });
}

void call_ticket::answer(reply&& result) {
  redeem(driver_, [&](calls::dispatcher& calls) { calls.answer(number_, std::move(result)); });
}

void call_ticket::fail(const std::exception_ptr& thrown) {
  redeem(driver_, [&](calls::dispatcher& calls) { calls.fail(number_, text_of(thrown)); });
}

void set_handler(runtime::driver& driver, handler_id id, call_handler handler) {
  calls::dispatcher::handler with_ticket;
  if (handler) {
    with_ticket = [&driver, handler = std::move(handler)](message request, std::uint64_t ticket) {
      handler(std::move(request), {driver.shared_from_this(), ticket});
    };
  }
  driver.engine().dispatcher().set_handler(id, std::move(with_ticket));
}

}  // namespace uet::detail

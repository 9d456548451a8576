#include <uet/remote_memory.hpp>

#include "runtime/driver.hpp"

namespace uet {

region::region(std::shared_ptr<runtime::driver> driver, std::span<std::byte> bytes, message owner, access rights)
    : driver_(std::move(driver)), bytes_(bytes), owner_(std::move(owner)) {
  if (driver_->engine().closed()) throw std::system_error{failure(errc::closed)};
  descriptor_ = {driver_->engine().regions().add(bytes, rights), bytes.size(), rights};
}

region& region::operator=(region&& other) noexcept {
  region taken{std::move(other)};
  revoke();
  driver_ = std::move(taken.driver_);
  descriptor_ = taken.descriptor_;
  bytes_ = taken.bytes_;
  owner_ = std::move(taken.owner_);
  return *this;
}

void region::revoke() noexcept {
  if (driver_) std::exchange(driver_, nullptr)->engine().regions().revoke(descriptor_.key);
}

}  // namespace uet

#include <pmix.h>

#include <cstdlib>
#include <uet/pmix.hpp>

#include "base/failure.hpp"
#include "pmix/local_address.hpp"

namespace uet::pmix {
namespace {

constexpr const char* address_key = "uet.address";

class pmix_category final : public std::error_category {
 public:
  const char* name() const noexcept override { return "pmix"; }
  std::string message(int status) const override { return PMIx_Error_string(status); }
};

void require_success(pmix_status_t status, const std::string& step) {
  static const pmix_category category;
  if (status != PMIX_SUCCESS) throw std::system_error{status, category, step};
}

struct value_releaser {
  void operator()(pmix_value_t* value) const { PMIX_VALUE_RELEASE(value); }
};

}  // namespace

/// The connection to the launcher's PMIx server.
class job::launcher {
 public:
  launcher() {
    // Left to itself, PMIx would make each process a job of one, and all would seem to work.
    if (std::getenv("PMIX_RANK") == nullptr) {
      throw std::system_error{
          failure(errc::backend_unavailable, "no PMIx launcher; start this with `mpirun` or `srun --mpi=pmix`")};
    }
    require_success(PMIx_Init(&self_, nullptr, 0), "cannot reach the launcher");
  }
  launcher(const launcher&) = delete;
  launcher& operator=(const launcher&) = delete;
  ~launcher() { PMIx_Finalize(nullptr, 0); }

  pmix_rank_t rank() const { return self_.rank; }
  std::uint32_t size() const { return get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32)->data.uint32; }
  bool on_one_host() const { return get(PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE, PMIX_UINT32)->data.uint32 == size(); }

  static void exchange(std::string own_address) {
    pmix_value_t value{};
    value.type = PMIX_STRING;
    value.data.string = own_address.data();
    require_success(PMIx_Put(PMIX_GLOBAL, address_key, &value), "cannot publish this rank's address");
    require_success(PMIx_Commit(), "cannot publish this rank's address");
    pmix_info_t collect{};
    PMIx_Info_load(&collect, PMIX_COLLECT_DATA, nullptr, PMIX_BOOL);  // No value means true.
    require_success(PMIx_Fence(nullptr, 0, &collect, 1), "cannot exchange addresses with the other ranks");
  }
  std::string address_of(pmix_rank_t other) const { return get(other, address_key, PMIX_STRING)->data.string; }

 private:
  std::unique_ptr<pmix_value_t, value_releaser> get(pmix_rank_t whose, const char* key, pmix_data_type_t type) const {
    pmix_proc_t process = self_;
    process.rank = whose;
    pmix_value_t* found = nullptr;
    const pmix_status_t status = PMIx_Get(&process, key, nullptr, 0, &found);
    std::unique_ptr<pmix_value_t, value_releaser> value{found};
    require_success(status == PMIX_SUCCESS && value->type != type ? PMIX_ERR_TYPE_MISMATCH : status,
                    std::string{"cannot get "} + key + " from the launcher");
    return value;
  }

  pmix_proc_t self_{};
};

// The endpoint is bound to one address, so that its packets come from the very address that the others are given.
job::job(const asio::any_io_executor& executor, const job_options& options)
    : launcher_(std::make_unique<launcher>()),
      endpoint_(executor, local_address(options.network, launcher_->on_one_host()).to_string(), options.endpoint) {
  launcher::exchange(endpoint_.local_address().to_string());
  for (pmix_rank_t each = 0, count = launcher_->size(); each < count; ++each) {
    peers_.push_back(endpoint_.peer_at(launcher_->address_of(each)));
    ranks_.emplace(peers_.back(), each);
  }
}

job::~job() = default;

std::size_t job::rank() const noexcept { return launcher_->rank(); }

std::optional<std::size_t> job::rank_of(const uet::peer& whom) const {
  const auto found = ranks_.find(whom);
  return found != ranks_.end() ? std::optional{found->second} : std::nullopt;
}

}  // namespace uet::pmix

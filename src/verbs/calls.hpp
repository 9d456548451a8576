#pragma once

#include <infiniband/verbs.h>

#include <memory>
#include <string>
#include <system_error>

namespace uet::verbs {

/// The functions of libibverbs that we use, so that a test can produce the faults that a device will not. Posting,
/// polling and arming go through the context's own table of operations, which such a test fills in too.
struct calls {
  decltype(&::ibv_get_device_list) get_device_list = ::ibv_get_device_list;
  decltype(&::ibv_free_device_list) free_device_list = ::ibv_free_device_list;
  decltype(&::ibv_open_device) open_device = ::ibv_open_device;
  decltype(&::ibv_close_device) close_device = ::ibv_close_device;
  decltype(&::ibv_query_device) query_device = ::ibv_query_device;
  decltype(&::___ibv_query_port) query_port = ::___ibv_query_port;
  decltype(&::ibv_query_gid_table) query_gid_table = ::ibv_query_gid_table;
  decltype(&::ibv_get_async_event) get_async_event = ::ibv_get_async_event;
  decltype(&::ibv_ack_async_event) ack_async_event = ::ibv_ack_async_event;
  decltype(&::ibv_is_fork_initialized) is_fork_initialized = ::ibv_is_fork_initialized;
  decltype(&::ibv_alloc_pd) alloc_pd = ::ibv_alloc_pd;
  decltype(&::ibv_dealloc_pd) dealloc_pd = ::ibv_dealloc_pd;
  decltype(&::ibv_reg_mr) reg_mr = ::ibv_reg_mr;
  decltype(&::ibv_dereg_mr) dereg_mr = ::ibv_dereg_mr;
  decltype(&::ibv_create_comp_channel) create_comp_channel = ::ibv_create_comp_channel;
  decltype(&::ibv_destroy_comp_channel) destroy_comp_channel = ::ibv_destroy_comp_channel;
  decltype(&::ibv_create_cq) create_cq = ::ibv_create_cq;
  decltype(&::ibv_destroy_cq) destroy_cq = ::ibv_destroy_cq;
  decltype(&::ibv_get_cq_event) get_cq_event = ::ibv_get_cq_event;
  decltype(&::ibv_ack_cq_events) ack_cq_events = ::ibv_ack_cq_events;
  decltype(&::ibv_create_qp) create_qp = ::ibv_create_qp;
  decltype(&::ibv_modify_qp) modify_qp = ::ibv_modify_qp;
  decltype(&::ibv_destroy_qp) destroy_qp = ::ibv_destroy_qp;
  decltype(&::ibv_create_ah) create_ah = ::ibv_create_ah;
  decltype(&::ibv_destroy_ah) destroy_ah = ::ibv_destroy_ah;
};

template <class Object>
using owned = std::unique_ptr<Object, int (*)(Object*)>;

/// Throws errc::backend_unavailable, naming the step, the cause, and what to do about it.
[[noreturn]] void fail(const std::string& explanation);
[[noreturn]] void fail(std::string_view step, int error, std::string remedy = {});
/// What `fail` was told.
std::string explanation_in(const std::system_error& error);

/// Takes charge of what a call returned, or throws what `errno` says of it.
template <class Object>
owned<Object> own(Object* made, int (*destroy)(Object*), const char* step) {
  if (const int error = errno; made == nullptr) fail(step, error);
  return {made, destroy};
}

}  // namespace uet::verbs

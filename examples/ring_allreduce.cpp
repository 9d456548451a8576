// Sums a vector over every rank of a job, and checks the result: mpirun -n 8 ring_allreduce [COUNT [NETWORK]]
#include <span>
#include <uet/pmix.hpp>
#include <vector>

#include "common.hpp"

namespace {

// The vector is cut into one part for each rank. Each part goes round the ring once gathering its sum, and once more
// spreading it, so a rank sends less than twice the vector however large the job.
asio::awaitable<void> all_reduce(uet::pmix::job& job, std::span<std::uint64_t> values) {
  const std::size_t ranks = job.size();
  const uet::peer next = job.peer((job.rank() + 1) % ranks);
  const uet::peer previous = job.peer((job.rank() + ranks - 1) % ranks);
  const auto part = [&](std::size_t step) {
    const std::size_t index = (job.rank() + 2 * ranks - step) % ranks;
    const std::size_t begin = values.size() * index / ranks;
    return values.subspan(begin, values.size() * (index + 1) / ranks - begin);
  };

  std::vector<std::uint64_t> arrived;
  for (std::size_t step = 0; step < 2 * (ranks - 1); ++step) {
    // Every rank sends first. Waiting for that would deadlock once a part is too large to be taken in unasked.
    job.endpoint().send(next, uet::message{part(step)}, {.tag = step}, [](std::error_code error) {
      if (error) throw std::system_error{error};
    });
    const std::span<std::uint64_t> own = part(step + 1);
    arrived.resize(own.size());
    co_await job.endpoint().recv(arrived, {.tag = step, .from = previous});
    const bool gathering = step < ranks - 1;
    for (std::size_t i = 0; i < own.size(); ++i) own[i] = gathering ? own[i] + arrived[i] : arrived[i];
  }
}

asio::awaitable<void> take_part(uet::pmix::job& job, std::size_t count) {
  std::vector<std::uint64_t> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = (job.rank() + 1) * (i + 1);
  co_await all_reduce(job, values);
  co_await job.endpoint().close();

  const std::uint64_t sum_of_ranks = job.size() * (job.size() + 1) / 2;
  for (std::size_t i = 0; i < count; ++i) {
    if (values[i] != sum_of_ranks * (i + 1)) throw std::runtime_error{"sum " + std::to_string(i) + " is wrong"};
  }
  std::cout << "rank " << job.rank() << " of " << job.size() << " at " << job.peer(job.rank()).to_string() << ": "
            << count << " sums are right, the last is " << values.back() << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  const std::size_t count = argc > 1 ? positive_number(argv[1]) : 1'000'000;
  if (argc > 3 || count == 0) {
    std::cerr << "usage: mpirun -n RANKS ring_allreduce [COUNT [INTERFACE or SUBNET]]\n";
    return 2;
  }
  asio::io_context io;
  uet::pmix::job job(io, {.network = argc > 2 ? argv[2] : ""});
  spawn(io.get_executor(), take_part(job, count));
  io.run();
} catch (const std::exception& error) {
  std::cerr << "ring_allreduce: " << error.what() << '\n';
  return 1;
}

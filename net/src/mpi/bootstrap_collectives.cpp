#include "mpi/bootstrap_collectives.hpp"

#include <algorithm>
#include <cstdint>
#include <thread>

#include "host/futex.hpp"
#include "mpi/nap.hpp"

namespace orrery::net::mpi {

void BootstrapCollectives::await(const std::function<bool()>& done) const {
  // Each call to MPI may move an operation on by one step only.
  constexpr int looks_a_nap = 4;
  HostClock::time_point busy = HostClock::now();
  for (int looks = 1; !done(); ++looks) {
    if (chore_()) {
      busy = HostClock::now();
    } else if (looks % looks_a_nap == 0) {
      std::this_thread::sleep_for(nap_after(HostClock::now() - busy));
    }
  }
}

void BootstrapCollectives::finish(Request request) const {
  await([&] { return communicator_.is_done(request); });
}

std::optional<std::string> BootstrapCollectives::broadcast(int root,
                                                           std::optional<std::string> text) const {
  std::int64_t size = text ? std::ssize(*text) : -1;
  finish(communicator_.broadcast(root, std::as_writable_bytes(std::span(&size, 1))));
  if (size < 0) return std::nullopt;
  if (communicator_.rank() != root) text.emplace(size, '\0');
  if (size > 0) finish(communicator_.broadcast(root, std::as_writable_bytes(std::span(*text))));
  return text;
}

std::optional<std::string> BootstrapCollectives::first_of(
    const std::optional<std::string>& text) const {
  const std::vector<char> has = all_gather(static_cast<char>(text.has_value()));
  const auto first = std::ranges::find(has, char{1});
  if (first == has.end()) return std::nullopt;
  return broadcast(static_cast<int>(first - has.begin()), text);
}

}  // namespace orrery::net::mpi

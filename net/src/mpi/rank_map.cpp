#include "mpi/rank_map.hpp"

#include <fmt/format.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <span>
#include <stdexcept>
#include <unordered_set>

#include "host/control_groups.hpp"

namespace orrery::net::mpi {
namespace {

/// The segment sizes and the notes, among which is the linker's build id, of the program and of
/// whichever shared object Orrery has been linked into.
std::string program_marks() {
  const auto add = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
    std::string& marks = *static_cast<std::string*>(data);
    const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
    const auto here = reinterpret_cast<std::uintptr_t>(&program_marks) - object->dlpi_addr;
    const bool is_ours = std::ranges::any_of(
        segments, [&](const auto& segment) { return here - segment.p_vaddr < segment.p_memsz; });
    if (!marks.empty() && !is_ours) return 0;
    for (const auto& segment : segments) {
      marks += fmt::format("{} ", segment.p_memsz);
      if (segment.p_type != PT_NOTE) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
      marks.append(reinterpret_cast<const char*>(object->dlpi_addr + segment.p_vaddr),
                   segment.p_memsz);
    }
    return 0;
  };
  std::string marks;
  dl_iterate_phdr(add, &marks);
  return marks;
}

}  // namespace

Identity Identity::of_this_process(bool allows_threads) {
  namespace fs = std::filesystem;
  Identity identity{.process = getpid(), .allows_threads = allows_threads};
  gethostname(identity.host_name.data(), identity.host_name.size() - 1);
  fs::read_symlink("/proc/self/exe")
      .string()
      .copy(identity.program_name.data(), identity.program_name.size() - 1);
  sched_getaffinity(0, sizeof identity.cores, &identity.cores);

  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  const std::hash<std::string> hash;
  identity.kernel = hash(boot);
  // A segment is opened through /proc, which takes the same process ids and the same rights.
  identity.host = hash(fmt::format("{} {} {} {} {}", boot, identity.host_name.data(), geteuid(),
                                   fs::read_symlink("/proc/self/ns/pid").string(),
                                   fs::read_symlink("/proc/self/ns/user").string()));
  identity.program = hash(program_marks());
  return identity;
}

RankMap::RankMap(std::vector<Identity> everyone, int rank)
    : everyone_(std::move(everyone)), rank_(rank), places_(everyone_.size(), -1) {
  std::unordered_set<std::size_t> hosts;
  const Identity& first = everyone_.front();
  for (int other = 0; other < size(); ++other) {
    const Identity& identity = everyone_[other];
    if (identity.program != first.program) {
      throw std::invalid_argument(fmt::format(
          "rank 0 runs {} on {}, but rank {} runs a different binary, {} on {}; every rank must "
          "run the same build of the same program",
          first.program_name.data(), first.host_name.data(), other, identity.program_name.data(),
          identity.host_name.data()));
    }
    if (hosts.insert(identity.host).second) leaders_.push_back(other);
    if (identity.host != everyone_[rank].host) continue;
    places_[other] = static_cast<int>(neighbours_.size());
    neighbours_.push_back(other);
  }
}

int RankMap::ranks_on_this_machine() const {
  return static_cast<int>(
      std::ranges::count(everyone_, everyone_[rank_].kernel, &Identity::kernel));
}

// A launcher often binds each rank to one core, so no rank's own affinity gives the answer.
detail::Cores RankMap::cores() const {
  cpu_set_t cores{};
  for (const Identity& identity : everyone_) {
    if (identity.kernel == everyone_[rank_].kernel) CPU_OR(&cores, &cores, &identity.cores);
  }
  return {CPU_COUNT(&cores), ControlGroups().cores()};
}

bool RankMap::may_spin() const {
  const auto [allowed, quota] = cores();
  return ranks_on_this_machine() <= allowed && std::ssize(neighbours_) <= quota;
}

bool RankMap::all_allow_threads() const {
  return std::ranges::all_of(everyone_, &Identity::allows_threads);
}

}  // namespace orrery::net::mpi

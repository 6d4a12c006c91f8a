#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>

namespace orrery::net::mpi {

/// Held during every call to MPI, which is started for one thread at a time.
inline std::recursive_mutex library_mutex;

/// Messages are in order within a lane.
enum class Lane { data, failure_detection };

enum class SendMode {
  when_copied,  ///< A send is done when its bytes may be used again.
  when_taken    ///< It is done only when its destination has begun to receive it, too.
};

/// An operation under way. Its memory is MPI's until it is done.
struct Request {
  std::uint64_t handle = 0;
};

/// A message that has come, and that only its holder can receive.
struct Notice {
  int source = 0;
  std::size_t size = 0;
  std::uint64_t handle = 0;
};

/// The little of MPI that Orrery uses, in terms that are the same for every MPI. Nothing blocks,
/// because MPI spins while it does. An error ends the job.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Whether a thread of our own may call it.
  virtual bool allows_threads() const = 0;

  virtual Request send(int destination, Lane lane, std::span<const std::byte> bytes,
                       SendMode mode) = 0;
  virtual std::optional<Notice> probe(Lane lane) = 0;
  virtual Request receive(const Notice& notice, std::byte* bytes) = 0;

  virtual Request all_gather(std::span<const std::byte> own, std::byte* all) = 0;
  virtual Request broadcast(int root, std::span<std::byte> bytes) = 0;

  /// May be asked again after it has said yes.
  virtual bool is_done(Request& request) = 0;
};

}  // namespace orrery::net::mpi

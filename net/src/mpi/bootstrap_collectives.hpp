#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "mpi/communicator.hpp"

namespace orrery::net::mpi {

/// The steps that all ranks take together, asleep while they wait for one another.
class BootstrapCollectives {
 public:
  /// Work that goes on meanwhile. It says whether there was any, which puts off sleep.
  using Chore = std::function<bool()>;

  BootstrapCollectives(Communicator& communicator, Chore chore)
      : communicator_(communicator), chore_(std::move(chore)) {}

  void await(const std::function<bool()>& done) const;

  template <class T>
    requires std::is_trivially_copyable_v<T>
  std::vector<T> all_gather(const T& own) const {
    std::vector<T> all(communicator_.size());
    finish(communicator_.all_gather(std::as_bytes(std::span(&own, 1)),
                                    std::as_writable_bytes(std::span(all)).data()));
    return all;
  }

  void barrier() const { all_gather(char{}); }

  /// Gives every rank the text that `root` has, if it has any.
  std::optional<std::string> broadcast(int root, std::optional<std::string> text) const;
  /// The text of the first rank that has one. No rank returns before all have called it.
  std::optional<std::string> first_of(const std::optional<std::string>& text) const;

 private:
  void finish(Request request) const;

  Communicator& communicator_;
  Chore chore_;
};

}  // namespace orrery::net::mpi

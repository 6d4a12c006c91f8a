#pragma once

#include <orrery/detail/checkpoint/array_part.hpp>

#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace orrery {

/// A checkpoint could not be saved, or was refused. The text names the file and the cause.
class CheckpointError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Checkpoint;

/// What knows its own state: its `add_to(checkpoint, name)` adds arrays, variables, settings and
/// other such parts, under names that start with `name`. Timelines, domains and lattices are such.
template <class T, class... Options>
concept CheckpointPart =
    (sizeof...(Options) == 0 && requires(T& part, Checkpoint& checkpoint, const std::string& name) {
      part.add_to(checkpoint, name);
    }) || requires(T& part, Checkpoint& checkpoint, const std::string& name) {
      part.template add_to<Options...>(checkpoint, name);
    };

/// The state of a simulation, in named parts, which can be saved and then restored by another run
/// on any node count and transport.
///
/// A run makes its arrays and lattices as usual, adds them, and calls `save` or `restore`. Both
/// wait for `quiescence()` first. Every node has to see the directory. Adding a name twice throws
/// `std::invalid_argument`.
class Checkpoint {
 public:
  /// A checkpoint is restored only under the `program` name that it was saved with.
  explicit Checkpoint(std::string program) : program_(std::move(program)) {}

  /// The elements, and which of them have ended. A `Ref` or an `Array` in their state has to be
  /// empty or refer to an array of this checkpoint, and is restored to refer to that of the new
  /// run.
  template <Serializable T>
  void add(std::string name, const Array<T>& array) {
    add_part(std::move(name), std::make_shared<detail::checkpoint::ArrayPart>(
                                  array.handle(), detail::checkpoint::Codec::of<T>()));
  }

  /// `Options` go to its `add_to`. Whatever that adds has to outlive every `save` and `restore`.
  template <class... Options, class T>
    requires CheckpointPart<std::remove_reference_t<T>, Options...>
  void add(const std::string& name, T&& part) {
    if constexpr (sizeof...(Options) == 0) {
      part.add_to(*this, name);
    } else {
      part.template add_to<Options...>(*this, name);
    }
  }

  /// A variable of the caller's, which has to outlive every `save` and `restore`.
  template <class T>
    requires(!std::is_const_v<T>)
  void add_variable(std::string name, T& variable) {
    add_part(std::move(name),
             detail::checkpoint::variable_part(&variable, detail::checkpoint::Codec::of<T>()));
  }

  /// A setting on which the state depends. `restore` refuses a checkpoint in which it differs.
  void require(std::string name, std::string value);
  /// The same for a setting that a program has gained since some of its checkpoints were saved.
  void require_if_saved(std::string name, std::string value);

  /// Each node writes its shard. The checkpoint that `directory` holds is replaced at one stroke,
  /// once all of the new one is on disk. If this throws a `CheckpointError`, the old one stays.
  /// From the first `save` to the end of the runtime, no other job can save there.
  Task<> save(const std::filesystem::path& directory) const;

  /// Gives every part that has been added its saved state, and passes over any others. An array
  /// grows to its saved size; a timeline must not have run yet.
  ///
  /// Throws a `CheckpointError` for a checkpoint that is missing, damaged or of another run, and
  /// has changed nothing then, unless the cause is a value that does not fit the program's types.
  Task<> restore(const std::filesystem::path& directory) const;

  /// For a library whose state is spread over the nodes in a way of its own.
  void add_part(std::string name, std::shared_ptr<detail::checkpoint::Part> part);

 private:
  std::string program_;
  std::vector<detail::checkpoint::NamedPart> parts_;
};

/// Whether a `save` to `directory` has ever been completed. It does not look for damage.
bool has_checkpoint(const std::filesystem::path& directory);

}  // namespace orrery

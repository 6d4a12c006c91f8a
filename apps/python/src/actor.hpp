#pragma once

// The one C++ actor that stands for all of Python's, whose handlers would otherwise have to be
// registered before they exist.

#include <orrery/array.hpp>

#include <cstring>
#include <optional>

#include "payload.hpp"
#include "tasks.hpp"

namespace python {

// The payload of a call is a method's name or a function, the arguments, and those with keywords.

struct Send {
  Payload call;
};

struct Ask {
  Payload call;
};

class Actor {
 public:
  Actor(const Callable& type, const Payload& arguments);

  Task<> on(Send message);
  Task<Payload> on(Ask message) { return answer(std::move(message.call), {}, scope_); }

  // For all the elements of an array.
  Task<> visit(const Payload& call) { return on(Send{call}); }
  Task<Payload> measure(const Payload& call) { return answer(call, {}, scope_); }

  /// `first`, if there is one, goes ahead of the call's arguments.
  Task<Payload> answer(Payload call, Object first, Scope& scope);

  template <class Archive>
  void serialize(Archive& archive) {
    if constexpr (Archive::is_loading::value) {
      State state;
      archive(state.pickle, state.refs, state.arrays);
      restore(state);
    } else {
      // A migration asks twice, and has to get the same.
      if (!saved_) saved_ = std::make_unique<State>(state());
      archive(saved_->pickle, saved_->refs, saved_->arrays);
    }
  }

 private:
  /// A checkpoint has to see the handles, to give them their meaning in another run.
  struct State {
    std::string pickle;
    std::vector<orrery::Ref<Actor>> refs;
    std::vector<orrery::Array<Actor>> arrays;
  };

  nb::object invoke(Payload call, const Object& first);
  State state() const;
  void restore(const State& state);

  Object instance_;
  Scope scope_;
  std::unique_ptr<State> saved_;  ///< Null after any call.
};

/// Python holds a `Ref`, an `Array` or a `Group` as bytes, after the token of its job.
template <std::copyable Handle>
  requires std::is_trivially_copyable_v<Handle>
nb::bytes packed(const Handle& handle) {
  const std::uint64_t token = job_token();
  std::array<char, sizeof token + sizeof handle> bytes{};
  std::memcpy(bytes.data(), &token, sizeof token);
  std::memcpy(bytes.data() + sizeof token, &handle, sizeof handle);
  return nb::bytes(bytes.data(), bytes.size());
}

/// Throws unless they are of this job, and of this size. Gives what follows the token.
const char* contents_of(nb::handle bytes, std::size_t size);

template <std::copyable Handle>
  requires std::is_trivially_copyable_v<Handle>
Handle unpacked(nb::handle bytes) {
  Handle handle;
  std::memcpy(static_cast<void*>(&handle), contents_of(bytes, sizeof handle), sizeof handle);
  return handle;
}

}  // namespace python

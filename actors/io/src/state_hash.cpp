#include <orrery/io/state_hash.hpp>

#include <fmt/format.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

namespace orrery::io {

struct StateHash::State : XXH3_state_t {};

StateHash::StateHash() : state_(std::make_unique<State>()) { XXH3_64bits_reset(state_.get()); }
StateHash::StateHash(StateHash&&) noexcept = default;
StateHash& StateHash::operator=(StateHash&&) noexcept = default;
StateHash::~StateHash() = default;

void StateHash::add(std::span<const std::byte> bytes) {
  XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
}

std::string StateHash::text() const {
  return fmt::format("{:016x}", XXH3_64bits_digest(state_.get()));
}

}  // namespace orrery::io

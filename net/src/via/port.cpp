#include <orrery/net/port.hpp>

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

#include "via/port_engine.hpp"

namespace orrery::net {

Region::Region(std::shared_ptr<detail::Registration> registration)
    : registration_(std::move(registration)) {}

Region& Region::operator=(Region&& other) noexcept {
  Region taken(std::move(other));
  std::swap(registration_, taken.registration_);
  return *this;
}

Region::~Region() {
  if (registration_ && registration_->is_live()) registration_->registry->withdraw(*registration_);
}

std::span<std::byte> Region::bytes() const {
  return registration_ ? registration_->memory : std::span<std::byte>();
}

RemoteRegion Region::remote() const {
  return registration_ ? registration_->remote : RemoteRegion();
}

Slice Region::slice(std::size_t offset, std::size_t size) const {
  if (offset > bytes().size() || size > bytes().size() - offset) {
    throw std::out_of_range(fmt::format("{} bytes at offset {} leave a region of {} bytes", size,
                                        offset, bytes().size()));
  }
  Slice slice;
  slice.registration_ = registration_;
  slice.offset_ = offset;
  slice.size_ = size;
  return slice;
}

std::optional<Completion> CompletionQueue::pop() {
  if (completions_.empty()) return std::nullopt;
  const Completion oldest = completions_.front();
  completions_.pop_front();
  return oldest;
}

Port::Port(Endpoint& endpoint) : engine_(std::make_unique<detail::PortEngine>(endpoint)) {}

Port::~Port() {
  try {
    engine_->send_everything();
  } catch (const JobFailed&) {  // NOLINT(bugprone-empty-catch): nobody is left to receive it.
  }
}

Region Port::allocate(std::size_t size, Rights rights) {
  return Region(engine_->registry().allocate(size, rights));
}

Region Port::register_memory(std::span<std::byte> memory, Rights rights) {
  return Region(engine_->registry().register_memory(memory, rights));
}

void Port::post_send(int destination, const Descriptor& descriptor) {
  engine_->post_send(destination, descriptor);
}

void Port::post_receive(int source, const Descriptor& descriptor) {
  engine_->post_receive(source, descriptor);
}

void Port::post_write(const RemoteRegion& region, std::uint64_t offset,
                      const Descriptor& descriptor) {
  engine_->post_remote(Operation::write, region, offset, descriptor);
}

void Port::post_read(const RemoteRegion& region, std::uint64_t offset,
                     const Descriptor& descriptor) {
  engine_->post_remote(Operation::read, region, offset, descriptor);
}

void Port::poll() { engine_->poll(); }

Completion Port::wait(CompletionQueue& queue) {
  for (bool idle = false;; idle = engine_->poll() == 0) {
    if (const auto completion = queue.pop()) return *completion;
    if (idle) engine_->endpoint().wait();
  }
}

}  // namespace orrery::net

#pragma once

// What any handler or task can ask of the node that it runs on.

#include <orrery/net/buffer.hpp>
#include <orrery/net/endpoint.hpp>
#include <orrery/task.hpp>

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <typeinfo>

namespace orrery {

using net::Buffer;

/// A length of time. Any `std::chrono` duration converts to it.
using Duration = std::chrono::duration<double>;

int this_node();
int node_count();

/// The command-line arguments that the runtime did not take, without the program's name.
std::span<const std::string> arguments();

/// The time since the runtime started. On the switch it is virtual.
Duration now();

/// On the switch, lets `duration` of virtual time pass on this node. Elsewhere it does nothing.
void charge(Duration duration);

/// Ends when no message is in flight and no handler, timer or outside work can send another.
Task<> quiescence();

namespace detail {
net::Endpoint& current_endpoint();
net::RawBuffer allocate_buffer(std::size_t count, std::size_t element_size);

std::shared_ptr<void>& node_local(const std::type_info& type);

/// This node's one `T`, which is made when it is first asked for and ends with the node.
template <std::default_initializable T>
T& node_local() {
  std::shared_ptr<void>& own = node_local(typeid(T));
  if (!own) own = std::make_shared<T>();
  return *static_cast<T*>(own.get());
}
}  // namespace detail

/// `count` uninitialised elements that move to another node of this host without being copied.
template <net::BufferElement T>
Buffer<T> make_buffer(std::size_t count) {
  return Buffer<T>(detail::allocate_buffer(count, sizeof(T)));
}

}  // namespace orrery

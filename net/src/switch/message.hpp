#pragma once

#include <boost/intrusive/slist.hpp>

#include <cstddef>
#include <memory>

#include "switch/agenda.hpp"

namespace orrery::net::emulation {

/// Lets an object wait in one `Queue` at a time.
using Queued =
    boost::intrusive::slist_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>>;

/// First in, first out. It neither owns nor allocates.
template <class T>
using Queue = boost::intrusive::slist<T, boost::intrusive::cache_last<true>,
                                      boost::intrusive::constant_time_size<false>>;

struct Message : Queued {
  int source = 0;
  int destination = 0;
  std::size_t size = 0;
  std::unique_ptr<std::byte[]> bytes;
  /// When it is sent, which may be ahead of the agenda's clock; later, when it is delivered.
  Time time{};
  Event event;
};

}  // namespace orrery::net::emulation

#pragma once

// The parts of a checkpoint, without their types.

#include <orrery/detail/checkpoint/archive.hpp>

#include <memory>
#include <string>
#include <vector>

namespace orrery::detail::checkpoint {

/// Saves an object, and gives another its state.
struct Codec {
  CodePointer<void (*)(const void* object, Encoder& encoder)> save;
  CodePointer<void (*)(void* object, Decoder& decoder)> restore;

  template <class T>
  static Codec of() {
    return {
        CodePointer(
            +[](const void* object, Encoder& encoder) { encoder(*static_cast<const T*>(object)); }),
        CodePointer(+[](void* object, Decoder& decoder) { decoder(*static_cast<T*>(object)); })};
  }
};

/// Translates the payloads of one type of event.
struct EventCodec {
  HandlerId handler = 0;
  CodePointer<void (*)(Bytes payload, Encoder& encoder)> save;
  CodePointer<std::vector<std::byte> (*)(Decoder& decoder)> restore;

  template <class T, class M>
  static EventCodec of() {
    return {event_handler<T, M>,
            CodePointer(+[](Bytes payload, Encoder& encoder) { encoder(decode<M>(payload)); }),
            CodePointer(+[](Decoder& decoder) { return encoded(decoder.read<M>()); })};
  }
};

class Part;

struct NamedPart {
  std::string name;
  std::shared_ptr<Part> part;
};

std::shared_ptr<Part> variable_part(void* variable, const Codec& codec);
std::shared_ptr<Part> array_part(const ArrayHandle& array, const Codec& codec);
std::shared_ptr<Part> timeline_part(const UntypedTimeline& timeline, const Codec& codec,
                                    std::vector<EventCodec> events);
std::shared_ptr<Part> lattice_part(const lattice::Handle& lattice, const lattice::Format& cell,
                                   const lattice::Format& terrain);

}  // namespace orrery::detail::checkpoint

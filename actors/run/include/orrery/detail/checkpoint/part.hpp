#pragma once

// The parts of a checkpoint, without their types. A library whose state is not an array derives its
// own.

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

/// What the records of a chunk are. Each kind of part numbers its own.
enum class Table : std::uint8_t {};

/// A chunk ends with the record that takes it past this. It is what a node has in memory at a time.
inline constexpr std::size_t chunk_bytes = std::size_t{1} << 20U;

/// Takes the records of one node.
class RecordWriter {
 public:
  virtual ~RecordWriter() = default;

  /// Adds a record, whose fields `write` gives the encoder.
  template <std::invocable<Encoder&> Write>
  void add(std::uint32_t section, Table table, Write write) {
    Encoder& encoder = encoder_for(section, table);
    encoder.begin_record();
    write(encoder);
    encoder.end_record();
  }

 private:
  virtual Encoder& encoder_for(std::uint32_t section, Table table) = 0;
};

/// Some records of one table, which are valid until the task that restores them ends.
struct Records {
  Table table{};
  std::string_view bytes;
  std::span<const KnownArray> known;
};

/// What each node does for one part.
struct NodeWork {
  /// A `Work` travels to every node. There it has to `save(writer)` what that node holds, and to
  /// `restore(records)` by sending them on to whichever nodes now own them.
  template <class Work>
    requires requires(const Work& work, RecordWriter& writer, const Records& records) {
      { work.save(writer) } -> std::same_as<Task<>>;
      { work.restore(records) } -> std::same_as<Task<>>;
    }
  static NodeWork of(std::uint32_t section, const Work& work) {
    return {section, encoded(work), CodePointer(&save_as<Work>), CodePointer(&restore_as<Work>)};
  }

  std::uint32_t section = 0;
  std::vector<std::byte> bytes;
  CodePointer<Task<> (*)(Bytes work, RecordWriter& writer)> save;
  CodePointer<Task<> (*)(Bytes work, Records records)> restore;

 private:
  template <class Work>
  static Task<> save_as(Bytes encoding, RecordWriter& writer) {
    const auto work = decode<Work>(encoding);
    co_await work.save(writer);
  }

  template <class Work>
  static Task<> restore_as(Bytes encoding, Records records) {
    const auto work = decode<Work>(encoding);
    co_await work.restore(records);
  }
};

/// The parts of a checkpoint that are spread over the nodes.
struct Plan {
  std::vector<KnownArray> known;
  std::vector<NodeWork> work;
};

/// One part of a checkpoint, as the caller's node sees it.
class Part {
 public:
  virtual ~Part() = default;

  virtual std::string_view kind() const = 0;
  /// Whether a checkpoint that lacks it can be restored.
  virtual bool is_optional() const { return false; }
  /// Adds what the nodes have to do for this part. `name` outlives the task.
  virtual Task<> enlist(Plan& /*plan*/, std::uint32_t /*section*/, std::string_view /*name*/) {
    return {};
  }

  /// Writes one value: the section's description.
  virtual Task<> describe(Encoder& encoder) = 0;

  // These are given that value. Each is called for all parts before the next is for any.

  /// Throws unless the saved part fits this one. It changes nothing.
  virtual void check(Decoder /*description*/) const {}
  virtual Task<> make_room(Decoder /*description*/) { return {}; }
  virtual Task<> restore(Decoder /*description*/) { return {}; }
};

struct NamedPart {
  std::string name;
  std::shared_ptr<Part> part;
};

std::shared_ptr<Part> variable_part(void* variable, const Codec& codec);

}  // namespace orrery::detail::checkpoint

// An array in a checkpoint. Every record starts with the index of its element.

#include <orrery/detail/checkpoint/array_part.hpp>
#include <orrery/keyed.hpp>

#include <fmt/format.h>

#include <map>

namespace orrery::detail::checkpoint {
namespace {

constexpr Table elements_table{0};
constexpr Table ended_table{1};
constexpr Table extras_table{2};

/// Throws unless the element is here, and between handlers.
void* resting_element(HostId array, std::uint32_t index) {
  void* const element = shard_of(array).element(index);
  if (element == nullptr) throw std::runtime_error("it has ended");
  if (is_busy({array, index, this_node()})) {
    throw std::runtime_error("it is waiting in the middle of a handler");
  }
  return element;
}

struct Elements {
  std::uint32_t section = 0;
  std::string name;
  ArrayHandle array;
  Codec codec;
  ExtrasSource source;

  Task<> save(RecordWriter& writer) const;
  Task<> restore(const Records& records) const;

  /// Null for a plain array.
  std::unique_ptr<ElementExtras> open_extras() const {
    return source.open.get() != nullptr ? source.open.get()(source.bytes) : nullptr;
  }

  void for_element(std::uint32_t index, const std::invocable auto& step) const {
    try {
      step();
    } catch (const std::exception& error) {
      throw std::runtime_error(fmt::format("{}[{}]: {}", name, index, error.what()));
    }
  }
};

/// Gives the records of one table to the elements of the node that it is sent to.
struct Adopt {
  using Kind = Call;

  Elements elements;
  std::vector<KnownArray> known;
  Table table{};
  std::string records;

  void apply_to(ShardActor& actor) const {
    const std::unique_ptr<ElementExtras> extras = elements.open_extras();
    for (Decoder decoder(records, known); !decoder.done();) {
      decoder.begin_record();
      elements.for_element(Decoder(decoder).read<std::uint32_t>(), [&] {
        if (table == extras_table) {
          extras->restore_record(decoder);
        } else {
          restore_element(actor.shard, extras.get(), decoder);
        }
        decoder.end_record();
      });
    }
  }

  void restore_element(ArrayShard& shard, ElementExtras* extras, Decoder& decoder) const {
    const auto index = decoder.read<std::uint32_t>();
    if (table == ended_table) {
      if (shard.element(index) == nullptr) return;
      return RefAccess::make<AnyRef>(elements.array.address_of(index)).stop();
    }
    void* const element = resting_element(elements.array.id, index);
    if (extras != nullptr) extras->restore_fields(index, decoder);
    elements.codec.restore.get()(element, decoder);
  }
};

Task<> Elements::save(RecordWriter& writer) const {
  if (const std::optional<UnreceivedValue> posted = unreceived_value(array.id)) {
    throw std::runtime_error(fmt::format(
        "{}[{}]: it has yet to receive the {} that was posted to it with the key ({}, {}, {}), "
        "which a later run would wait for in vain. Receive it before saving, or send it as a "
        "message",
        name, posted->index, name_of(*handler_table()[posted->handler].message),
        posted->key.operation, posted->key.source, posted->key.step));
  }
  const auto add = [&](Table table, std::uint32_t index, const auto& write) {
    writer.add(section, table,
               [&](Encoder& encoder) { for_element(index, [&] { write(encoder); }); });
  };
  ArrayShard& shard = shard_of(array.id);
  const std::unique_ptr<ElementExtras> extras = open_extras();
  for (const std::uint32_t index : shard.residents()) {
    add(elements_table, index, [&](Encoder& encoder) {
      encoder(index);
      if (extras) extras->save_fields(index, encoder);
      codec.save.get()(resting_element(array.id, index), encoder);
    });
  }
  if (extras) {
    extras->save_records([&](std::uint32_t index, const ElementExtras::Write& write) {
      add(extras_table, index, write);
    });
  }
  for (std::size_t slot = 0; slot < shard.slots(); ++slot) {
    if (shard.at(slot) != nullptr || shard.is_away(slot)) continue;
    const std::uint32_t index = shard.address_at(slot).index;
    add(ended_table, index, [&](Encoder& encoder) { encoder(index); });
  }
  return {};
}

Task<> Elements::restore(const Records& records) const {
  const bool are_extras = records.table == extras_table && source.open.get() != nullptr;
  if (records.table != elements_table && records.table != ended_table && !are_extras) {
    throw std::runtime_error(name + ": it has records of another kind of part");
  }
  std::vector<std::string_view> each;
  std::vector<Index> indices;
  for (Decoder decoder(records.bytes); !decoder.done();) {
    Decoder fields(each.emplace_back(decoder.skip()));
    fields.begin_record();
    array.check_index(indices.emplace_back(fields.read<Index>()));
  }
  Task<std::vector<int>> asking = nodes_of(array.id, std::move(indices));
  const std::vector<int> nodes = co_await asking;
  std::map<int, std::string> by_node;
  for (std::size_t i = 0; i < each.size(); ++i) by_node[nodes[i]] += each[i];
  std::vector<Task<>> adopted;
  adopted.reserve(by_node.size());
  for (auto& [node, own] : by_node) {
    const Adopt adopt{
        *this, {records.known.begin(), records.known.end()}, records.table, std::move(own)};
    adopted.push_back(shard_on(array.id, node).ask(adopt));
  }
  co_await when_all(std::move(adopted));
}

Index size_in(Decoder description) {
  description.begin_record();
  return description.read<Index>();
}

}  // namespace

Task<> ArrayPart::enlist(Plan& plan, std::uint32_t section, std::string_view name) {
  plan.known.push_back({section, array_});
  plan.work.push_back(
      NodeWork::of(section, Elements{section, std::string(name), array_, codec_, extras()}));
  return {};
}

Task<> ArrayPart::describe(Encoder& encoder) {
  encoder(std::tuple(size()));
  return {};
}

void ArrayPart::check(Decoder description) const {
  const Index saved = size_in(description);
  if (saved >= size()) return;
  throw std::runtime_error(fmt::format("it was saved with {} elements, not {}", saved, size()));
}

Task<> ArrayPart::make_room(Decoder description) {
  const Index missing = size_in(description) - size();
  if (missing > 0) co_await extend_shards(array_.id, missing);
}

}  // namespace orrery::detail::checkpoint

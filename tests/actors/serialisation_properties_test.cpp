// Any value comes back from a message, and from a checkpoint, with the bits that it had.

#include <orrery/detail/checkpoint/archive.hpp>
#include <orrery/detail/codec.hpp>

#include <bit>
#include <map>

#include "support/properties.hpp"

namespace {

using namespace orrery::detail;
using checkpoint::Decoder;
using test::from_to;
using test::require_always;

template <class Real, class Word>
struct Exact {
  Real value = 0;

  bool operator==(const Exact& other) const {
    return std::bit_cast<Word>(value) == std::bit_cast<Word>(other.value);
  }
};

/// It has padding, and travels as it lies in memory.
struct Numbers {
  bool truth = false;
  char letter = 0;
  std::int16_t small = 0;
  std::int64_t large = 0;
  Exact<float, std::uint32_t> single;
  Exact<double, std::uint64_t> real;
  std::uint64_t natural = 0;

  bool operator==(const Numbers&) const = default;
};

struct Tree {
  std::variant<std::monostate, Numbers, std::string, std::vector<bool>> leaf;
  std::optional<std::int32_t> maybe;
  std::vector<Numbers> rows;
  std::map<std::string, std::array<std::uint16_t, 2>> named;
  std::vector<Tree> children;

  bool operator==(const Tree&) const = default;
};

/// Often beside a power of two, where an encoding changes its length.
std::uint64_t any_word() {
  const std::uint64_t near = (std::uint64_t{1} << from_to(0, 63)) + from_to(-1, 1);
  const auto word = *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>());
  return *rc::gen::element(near, ~near, word, from_to(0, 25));
}

Numbers any_numbers() {
  return {from_to(0, 1) == 1,
          static_cast<char>(any_word()),
          static_cast<std::int16_t>(any_word()),
          static_cast<std::int64_t>(any_word()),
          {std::bit_cast<float>(static_cast<std::uint32_t>(any_word()))},
          {std::bit_cast<double>(any_word())},
          any_word()};
}

std::string any_text() {
  return *rc::gen::arbitrary<std::string>() + std::string(*rc::gen::element(0, 1, 256), '\0');
}

Tree any_tree(int depth = 2) {
  Tree tree;
  const int kind = from_to(0, 3);
  if (kind == 1) tree.leaf = any_numbers();
  if (kind == 2) tree.leaf = any_text();
  if (kind == 3) tree.leaf = *rc::gen::arbitrary<std::vector<bool>>();
  if (from_to(0, 1) == 1) tree.maybe = static_cast<std::int32_t>(any_word());
  tree.rows.resize(from_to(0, 3));
  for (Numbers& row : tree.rows) row = any_numbers();
  for (int left = from_to(0, 2); left > 0; --left) {
    tree.named[any_text()].at(left - 1) = static_cast<std::uint16_t>(any_word());
  }
  tree.children.resize(from_to(0, depth));
  for (Tree& child : tree.children) child = any_tree(depth - 1);
  return tree;
}

std::string saved(const auto& value) {
  checkpoint::Encoder encoder;
  encoder(value);
  return encoder.bytes();
}

}  // namespace

TEST_CASE("any message is as long as it was measured, and is decoded as it was") {
  require_always([] {
    const Numbers numbers = any_numbers();
    RC_ASSERT(decode<Numbers>(encoded(numbers)) == numbers);

    const Tree tree = any_tree();
    std::vector<std::byte> bytes(encode(tree, nullptr));
    RC_ASSERT(encode(tree, bytes.data()) == bytes.size());
    RC_ASSERT(decode<Tree>(bytes) == tree);
  });
}

TEST_CASE("any saved value is restored over another, or is passed over whole") {
  require_always([] {
    const Tree tree = any_tree();
    const std::string bytes = saved(tree) + saved(tree);
    Decoder decoder(bytes);
    RC_ASSERT(decoder.skip().size() == bytes.size() / 2);
    Tree restored = any_tree();
    decoder(restored);
    RC_ASSERT(restored == tree);
    RC_ASSERT(decoder.done());
  });
}

TEST_CASE("a saved value that is cut anywhere is refused") {
  require_always([] {
    std::string bytes = saved(any_tree());
    bytes.resize(from_to(0, static_cast<int>(bytes.size()) - 1));
    RC_ASSERT_THROWS_AS(Decoder(bytes).read<Tree>(), std::runtime_error);
    RC_ASSERT_THROWS_AS(Decoder(bytes).skip(), std::runtime_error);
  });
}

TEST_CASE("a saved integer is restored into another type exactly if it fits") {
  require_always([] {
    const auto number = static_cast<std::int64_t>(any_word());
    const std::string bytes = saved(number);
    const auto check = [&]<class T>(T /*type*/) {
      if (std::in_range<T>(number)) {
        RC_ASSERT(std::cmp_equal(Decoder(bytes).read<T>(), number));
      } else {
        RC_ASSERT_THROWS_AS(Decoder(bytes).read<T>(), std::runtime_error);
      }
    };
    check(std::int16_t{});
    check(std::int32_t{});
    check(std::uint32_t{});
    check(std::uint64_t{});
  });
}

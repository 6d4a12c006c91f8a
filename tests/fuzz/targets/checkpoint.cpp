// The input is a manifest without its checksum, which a fuzzer would never guess.

#include <map>
#include <set>

#include "checkpoint/shard_file.hpp"
#include "fuzz/targets.hpp"

namespace fuzz {
namespace {

using namespace orrery::detail::checkpoint;

struct Numbers {
  bool truth = false;
  char letter = 0;
  std::int16_t small = 0;
  std::uint64_t large = 0;
  float single = 0;
  std::complex<double> complex;
};

using Value = std::variant<Numbers, std::vector<std::int64_t>, std::optional<std::string>,
                           std::map<std::string, std::vector<bool>>, std::array<std::set<int>, 2>>;

template <class T>
std::string encoding_of(const T& value) {
  Encoder encoder;
  encoder(value);
  return encoder.bytes();
}

template <class T>
void check_round_trip(const T& value) {
  const std::string bytes = encoding_of(value);
  expect(Decoder(bytes).skip() == bytes, "a value is passed over whole");
  expect(encoding_of(Decoder(bytes).read<T>()) == bytes, "a value comes back as it was");
}

void try_value(std::string_view bytes) {
  Value value;
  try {
    value = Decoder(bytes).read<Value>();
  } catch (const std::runtime_error&) {
    return;
  }
  check_round_trip(value);
}

void try_share(const ShardIndex& share) {
  try {
    ShardFileReader reader(scratch().path(), share);
    for (const Chunk& chunk : share.chunks) reader.read(chunk);
  } catch (const std::runtime_error& error) {
    refused(error, "share-");
  }
}

}  // namespace

bool checkpoint(std::string_view input) {
  scratch().write("manifest", std::string(input) + checksum_of(input));
  scratch().write("share-0", "\x9f\x01\xff");
  Manifest manifest;
  try {
    manifest = read_manifest(scratch().path());
  } catch (const std::runtime_error& error) {
    return refused(error, "manifest");
  }
  check_round_trip(manifest);
  for (const Section& section : manifest.sections) try_value(section.description.bytes);
  for (const ShardIndex& share : manifest.shards) try_share(share);
  return true;
}

}  // namespace fuzz

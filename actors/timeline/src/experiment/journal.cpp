// A journal is a sequence of a checkpoint's values: each result, and then a hash of its bytes.

#include "journal.hpp"

#include <orrery/checkpoint.hpp>
#include <orrery/io/input_file.hpp>
#include <orrery/io/output_file.hpp>

#include "text_hash.hpp"

namespace orrery::detail {

namespace fs = std::filesystem;

namespace {

constexpr const char* file_name = "replications";

}  // namespace

std::string Journal::read(const fs::path& directory, const std::function<void(TrialResult)>& take) {
  const fs::path path = directory / file_name;
  if (!fs::exists(path)) return {};
  const std::string content = io::InputFile(path).read_up_to(SIZE_MAX);

  std::string sound;
  for (checkpoint::Decoder decoder(content); !decoder.done();) {
    TrialResult result;
    try {
      const std::string_view record = decoder.skip();
      const std::string_view hash = decoder.skip();
      if (checkpoint::Decoder(hash).read<std::uint64_t>() != hash_of_text(record)) break;
      result = checkpoint::Decoder(record).read<TrialResult>();
      sound.append(record).append(hash);
    } catch (const std::runtime_error&) {
      break;
    }
    take(std::move(result));
  }
  return sound;
}

Journal::Journal(const fs::path& directory, std::string_view earlier)
    : path_(directory / file_name) {
  io::write_file(path_, earlier);
  file_.open(path_, std::ios::binary | std::ios::app);
}

void Journal::add(const TrialResult& result) {
  checkpoint::Encoder encoder;
  encoder(result);
  encoder(hash_of_text(encoder.bytes()));
  if (file_ << encoder.bytes() << std::flush) return;
  throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
}

}  // namespace orrery::detail
